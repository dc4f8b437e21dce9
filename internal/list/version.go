package list

import (
	"cmp"
	"fmt"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/internal/ref"
)

// A wanted is what a row says of the release to audit, outside its target.
type wanted struct {
	version  string
	revision string // a tag, branch or commit, which only a repository or an image has
	// unsure names a column that is not read, is not empty, and may hold the version.
	unsure string
}

var (
	versionWord   = lazy.Regexp(`(?i)vers(i[oó]n|ie\b|ão)`)
	othersVersion = lazy.Regexp(`(?i)latest|newest|node|python|runtime|protocol|schema|spec|sdk|\bapi|conversion`)
	// looksLikeVersion leaves out a plain number and an IP address, which are common as arguments.
	looksLikeVersion = lazy.Regexp(`^((v|@|==)\d+(\.\d+)+|[~^]?\d+\.\d+\.\d+)([-+a-z][\w.+-]*)?$`)
	dateOrDecimal    = lazy.Regexp(`^\d+([-/]\d+[-/]\d+([ T].*)?|,\d+)$`)
	commitOrDigest   = lazy.Regexp(`^(sha256:)?[0-9a-f]{7,64}$`)
)

// unsureColumn returns the name of a column that is not read and may hold a row's version, or "".
func unsureColumn(header []string, l layout, filled func(column int) bool) string {
	for i, name := range header {
		read, ok := l["version"]
		if (!ok || read != i) && versionWord().MatchString(name) && !othersVersion().MatchString(name) && filled(i) {
			return name
		}
	}
	return ""
}

// checkNoVersion fails if the first word that follows a target, with nothing to say what it is, looks like its version.
func checkNoVersion(words []string, remedy string) error {
	if len(words) > 1 && words[0] == "--version" {
		words = words[1:]
	}
	if len(words) > 0 && looksLikeVersion().MatchString(words[0]) {
		return fmt.Errorf("%.40q may be the target's version or its argument: write TARGET@VERSION, or %s", words[0], remedy)
	}
	return nil
}

// pin returns the target, pinned to the release that its row wants.
func (r *reader) pin(target string, w wanted) (string, error) {
	if w == (wanted{}) {
		return target, nil
	}
	if kindOf(target) == ref.Local {
		r.note("a version is not read for a folder or file, which is audited as it is")
		return target, nil
	}
	address, err := ref.Parse(target)
	if err != nil {
		return "", err
	}
	version := trim(w.version)
	if !address.Kind.IsPackage() {
		version = cmp.Or(trim(w.revision), version)
	} else if w.revision != "" {
		r.note("a tag, branch or commit is not read for a package: its column is \"version\"")
	}
	switch {
	case version == "" && w.unsure != "" && !address.Pinned():
		return "", fmt.Errorf("the column %.60q may hold its version: "+
			"if so name it \"version\", and if not leave that word out", w.unsure)
	case version == "" || version == "*" || strings.EqualFold(version, "latest"):
		return target, nil
	case address.Kind.IsPackage():
		return pinPackage(target, address, version)
	}
	return pinRevision(target, address, version)
}

func conflict(address ref.Ref, version string) error {
	return fmt.Errorf("its target asks for %.60q and its version is %.60q: leave out the one that is wrong", address.Pin, version)
}

// pinPackage takes the narrower of the two, if the target has a version or range of its own.
func pinPackage(target string, address ref.Ref, version string) (string, error) {
	if dateOrDecimal().MatchString(version) {
		return "", fmt.Errorf("its version is %.40q, as if a spreadsheet took it for a date or a number: "+
			"format the column as text", version)
	}
	version = strings.TrimPrefix(version, "@")
	if len(version) > 1 && strings.ContainsAny(version[:1], "vV") && strings.ContainsAny(version[1:2], "0123456789") {
		version = version[1:]
	}
	pinned := address.WithPin(version)
	column, err := ref.Parse(pinned)
	switch {
	case err != nil || column.Server != address.Server:
		return "", fmt.Errorf("its version, %.60q, is no version, tag or range of such a package", version)
	case !address.Pinned():
		return pinned, nil
	case address.Pin == column.Pin || admits(column, address):
		return target, nil
	case admits(address, column):
		return pinned, nil
	}
	return "", conflict(address, version)
}

// admits reports whether exact pins one version of a package, and wider pins the same or a range that has it.
func admits(wider, exact ref.Ref) bool {
	version := exact.Version()
	if version == nil {
		return false
	}
	if only := wider.Version(); only != nil {
		return only.Compare(version) == 0
	}
	constraint, err := wider.Kind.Versions().ParseConstraint(wider.Pin)
	return err == nil && constraint.MatchVersion(version)
}

// pinRevision pins a repository or an image. A commit or a digest in the target is more exact than any version beside it.
func pinRevision(target string, address ref.Ref, revision string) (string, error) {
	if address.Pinned() {
		same := strings.TrimPrefix(address.Pin, "v") == strings.TrimPrefix(revision, "v")
		if commitOrDigest().MatchString(address.Pin) {
			abbreviates := strings.HasPrefix(address.Pin, revision) || strings.HasPrefix(revision, address.Pin)
			same = abbreviates || !commitOrDigest().MatchString(revision)
		}
		if !same {
			return "", conflict(address, revision)
		}
		return target, nil
	}
	pinned := address.WithPin(revision)
	column, err := ref.Parse(pinned)
	if err != nil || column.Server != address.Server || column.Pin != revision {
		return "", fmt.Errorf("its version, %.60q, is no tag, branch, commit or digest", revision)
	}
	return pinned, nil
}
