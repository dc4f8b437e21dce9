package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"gopkg.in/yaml.v3"

	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
)

// The lock files that other code has to tell apart.
const (
	Shrinkwrap    = "npm-shrinkwrap.json"
	BunLock       = "bun.lock"
	BunBinaryLock = "bun.lockb"

	npmLock  = "package-lock.json"
	pnpmLock = "pnpm-lock.yaml"
	yarnLock = "yarn.lock"
)

// lockFiles are those of each client.
var lockFiles = map[string][]string{
	launcher.NPM:  {Shrinkwrap, npmLock},
	launcher.PNPM: {pnpmLock},
	launcher.Yarn: {yarnLock},
	launcher.Bun:  {BunLock, BunBinaryLock},
}

// LockFiles returns the names of every client's lock files.
func LockFiles() []string {
	names := slices.Concat(slices.Collect(maps.Values(lockFiles))...)
	slices.Sort(names)
	return names
}

// LockFiles returns the names of the lock files that the client reads.
func (c Client) LockFiles() []string {
	// npm takes versions from Yarn's where it has none of its own, and Bun from that of any client.
	switch c.Name {
	case launcher.NPM:
		return append(slices.Clone(lockFiles[c.Name]), yarnLock)
	case launcher.Bun:
		return LockFiles()
	}
	return lockFiles[c.Name]
}

// TarballPath is where, under a registry, a version's tarball is by convention.
func TarballPath(name, version string) string {
	return fmt.Sprintf("/%s/-/%s-%s.tgz", name, path.Base(name), version)
}

// A Relocator points lock files at the proxy in place of their authors' registries. It moves an address only if that
// cannot change what is installed: the entry has a hash, or the registry is one that the proxy stands for.
// Any other address stays, and the client asks for that host.
type Relocator struct {
	Proxy string
	// Serves reports whether the proxy's copy of a package is the one at an address.
	Serves func(name, address string) bool
	// Hashed gets the path at the proxy of each tarball whose hash a lock file fixes.
	Hashed map[string]bool
}

// Relocate returns a lock file for use in a cell. What it cannot read it leaves as it is, for the client to judge.
func (r Relocator) Relocate(name string, text []byte) []byte {
	switch {
	case name == npmLock || name == Shrinkwrap:
		return r.relocateNPM(text)
	case name == pnpmLock:
		return r.relocatePNPM(text)
	case name == BunLock:
		return r.relocateBun(text)
	case name == yarnLock && berryLockVersion().Match(text):
		return r.relocateBerry(text)
	case name == yarnLock:
		return r.relocateClassic(text)
	}
	return text
}

const packageName = `((?:@[\w.~-]+/)?[\w.~-]+)`

var (
	conventionalTarball = lazy.Regexp(`/` + packageName + `/(?:-|download)/(?:@[\w.~-]+/)?([\w.~+-]+)\.tgz$`)
	downloadTarball     = lazy.Regexp(`/download/` + packageName + `/(\d[\w.+-]*)(?:/[0-9a-f]+)?$`)
)

// releaseAt returns the package and version whose tarball is at an address, if that has the shape of a registry's.
func releaseAt(address string) (name, version string, ok bool) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", "", false
	}
	if match := conventionalTarball().FindStringSubmatch(u.Path); match != nil {
		version, ok = strings.CutPrefix(match[2], path.Base(match[1])+"-")
		return match[1], version, ok
	}
	if match := downloadTarball().FindStringSubmatch(u.Path); match != nil {
		return match[1], match[2], true
	}
	return "", "", false
}

// moved returns where a client in a cell is to fetch a locked tarball.
func (r Relocator) moved(address string, hashed bool) string {
	name, version, ok := releaseAt(address)
	if !ok || !hashed && !r.Serves(name, address) {
		return address
	}
	r.note(name, version, hashed)
	return r.Proxy + TarballPath(name, version)
}

// note records whether an entry fixes a tarball's hash. One entry without a hash outweighs all others.
func (r Relocator) note(name, version string, hashed bool) {
	tarball := TarballPath(name, version)
	earlier, seen := r.Hashed[tarball]
	r.Hashed[tarball] = hashed && (earlier || !seen)
}

var integrityHash = lazy.Regexp(`^(sha1|sha256|sha384|sha512)-[A-Za-z0-9+/]{27,}=*$`)

// fixesContent reports whether only one file can have an integrity. With two hashes of one kind, two files can.
func fixesContent(integrity string) bool {
	kinds := map[string]bool{}
	for entry := range strings.FieldsSeq(integrity) {
		match := integrityHash().FindStringSubmatch(entry)
		if match == nil || kinds[match[1]] {
			return false
		}
		kinds[match[1]] = true
	}
	return len(kinds) > 0
}

func (r Relocator) relocateNPM(text []byte) []byte {
	var lock any
	if json.Unmarshal(text, &lock) != nil {
		return text
	}
	var visit func(value any)
	visit = func(value any) {
		entry, _ := value.(map[string]any)
		for _, child := range entry {
			visit(child)
		}
		address, _ := entry["resolved"].(string)
		if !strings.HasPrefix(address, "http") {
			return
		}
		integrity, _ := entry["integrity"].(string)
		hashed := fixesContent(integrity)
		if _, _, isRelease := releaseAt(address); isRelease || !hashed {
			entry["resolved"] = r.moved(address, hashed)
		} else {
			delete(entry, "resolved") // npm then looks up the entry's version, and checks its hash
		}
	}
	visit(lock)
	relocated, _ := json.Marshal(lock) // of what was just parsed, which cannot fail
	return relocated
}

var pnpmKey = lazy.Regexp(`^/?` + packageName + `[@/](\d[\w.+-]*?)(?:[_(].*)?$`)

func (r Relocator) relocatePNPM(text []byte) []byte {
	type lock struct {
		Packages map[string]struct {
			Resolution struct{ Integrity, Tarball string }
		}
	}
	// An address is moved only if every entry that has it has a hash.
	hashedAt := map[string]bool{}
	// From pnpm 11 on, a first document locks pnpm itself and its plugins.
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document lock
		if documents.Decode(&document) != nil {
			break
		}
		for key, entry := range document.Packages {
			hashed := fixesContent(entry.Resolution.Integrity)
			match := pnpmKey().FindStringSubmatch(key)
			if match == nil {
				continue // a repository, a path or an address that a manifest gives
			}
			if address := entry.Resolution.Tarball; address == "" {
				r.note(match[1], match[2], hashed)
			} else {
				earlier, seen := hashedAt[address]
				hashedAt[address] = hashed && (earlier || !seen)
			}
		}
	}
	return pnpmTarball().ReplaceAllFunc(text, func(field []byte) []byte {
		address := strings.Trim(strings.TrimPrefix(string(field), "tarball: "), `'"`)
		hashed, isRelease := hashedAt[address]
		if !isRelease {
			return field
		}
		return fmt.Appendf(nil, "tarball: %q", r.moved(address, hashed))
	})
}

var pnpmTarball = lazy.Regexp(`tarball: ['"]?https?://[^\s,}'"]+['"]?`)

func (r Relocator) relocateBun(text []byte) []byte {
	var lock struct {
		Packages map[string][]any `json:"packages"`
	}
	standard, err := hujson.Standardize(slices.Clone(text))
	if err != nil || json.Unmarshal(standard, &lock) != nil {
		return text
	}
	var patch []map[string]string
	for key, entry := range lock.Packages {
		// A registry's package is its name and version, its address or "", its dependencies and its hash.
		if len(entry) != 4 {
			continue
		}
		release, _ := entry[0].(string)
		address, isRelease := entry[1].(string)
		integrity, _ := entry[3].(string)
		at := strings.LastIndex(release, "@")
		if !isRelease || at <= 0 {
			continue
		}
		hashed := fixesContent(integrity)
		r.note(release[:at], release[at+1:], hashed)
		if address != "" && (hashed || r.Serves(release[:at], address)) {
			pointer := "/packages/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key) + "/1"
			patch = append(patch, map[string]string{"op": "replace", "path": pointer, "value": ""})
		}
	}
	operations, _ := json.Marshal(patch) // of texts, which cannot fail
	document, err := hujson.Parse(text)
	if err != nil || len(patch) == 0 || document.Patch(operations) != nil {
		return text
	}
	return document.Pack()
}

// These match an entry of Yarn 1, and fields of it as Yarn writes them.
var (
	classicEntry     = lazy.Regexp(`(?m)^[^\s#].*\n(?:[ \t#].*\n?|\r?\n)*`)
	classicResolved  = lazy.Regexp(`(?m)^  resolved "?(https?://[^\s"#]+)(#[^\s"]*)?"?\r?$`)
	classicIntegrity = lazy.Regexp(`(?m)^  integrity "?([^"\r\n]*)"?\r?$`)
	classicHashField = lazy.Regexp(`(?m)^  "?integrity\b`)
	sha1Fragment     = lazy.Regexp(`^#[0-9a-f]{40}$`)
)

func (r Relocator) relocateClassic(text []byte) []byte {
	return classicEntry().ReplaceAllFunc(text, func(entry []byte) []byte {
		resolved := classicResolved().FindSubmatch(entry)
		if resolved == nil {
			return entry
		}
		var hashed bool
		switch len(classicHashField().FindAll(entry, 2)) {
		case 0:
			hashed = sha1Fragment().Match(resolved[2])
		case 1:
			hashed = fixesContent(firstGroup(classicIntegrity().FindSubmatch(entry)))
		}
		moved := bytes.Replace(resolved[0], resolved[1], []byte(r.moved(string(resolved[1]), hashed)), 1)
		return bytes.Replace(entry, resolved[0], moved, 1)
	})
}

var berryArchive = lazy.Regexp(`::__archiveUrl=[^"&#\s]+"`)

// relocateBerry trusts no checksum: they are of Yarn's own archives, and it skips those of another format.
func (r Relocator) relocateBerry(text []byte) []byte {
	return berryArchive().ReplaceAllFunc(text, func(parameter []byte) []byte {
		_, encoded, _ := strings.Cut(strings.TrimSuffix(string(parameter), `"`), "=")
		address, _ := url.QueryUnescape(encoded) // a malformed one is "", and stays
		if r.moved(address, false) == address {
			return parameter
		}
		return []byte(`"`)
	})
}
