// Package client knows how npm, pnpm, Yarn and Bun install a project: which of them it is for, what their settings
// and lock files say, and how each is run in a cell. It reads no file of the host and starts no program.
package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"deps.dev/util/semver"
	"gopkg.in/yaml.v3"

	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
)

// AnyVersion is what a bare name asks for.
const AnyVersion = "*"

// A Client is a package client, at the versions that suit a project.
type Client struct {
	Name     string // one of the clients in package launcher
	Versions string // a version or a range
	// Classic says that it is Yarn 1, which shares little but its name with later versions.
	Classic bool
	// Script is the project's own copy of Yarn, if its settings name one. It is code of the target.
	Script string
}

// IsBerry reports whether the client is Yarn 2 or later.
func (c Client) IsBerry() bool { return c.Name == launcher.Yarn && !c.Classic }

// Accepts reports whether a version of the client will do.
func (c Client) Accepts(version string) bool {
	allowed, err := semver.NPM.ParseConstraint(c.Versions)
	return err == nil && allowed.Match(version)
}

// MayBe reports whether any version that will do is in a range.
func (c Client) MayBe(versions string) bool {
	own, ownErr := semver.NPM.ParseConstraint(c.Versions)
	other, otherErr := semver.NPM.ParseConstraint(versions)
	if ownErr != nil || otherErr != nil {
		return false
	}
	shared := own.Set()
	return shared.Intersect(other.Set()) == nil && !shared.Empty()
}

// Named returns a client at any version, as a script would call it.
func Named(name string) Client {
	if name == launcher.Yarn {
		return Client{Name: name, Versions: "1", Classic: true}
	}
	return Client{Name: name, Versions: AnyVersion}
}

// Launching returns the client of a launcher such as `pnpm dlx`.
func Launching(name string) (Client, error) {
	switch name {
	case launcher.Yarn:
		return Client{Name: name, Versions: ">=2"}, nil // Yarn 1 has no dlx
	case "", launcher.NPM, launcher.PNPM, launcher.Bun:
		return Named(cmp.Or(name, launcher.NPM)), nil
	}
	return Client{}, fmt.Errorf("%.40q is not npm, pnpm, yarn or bun", name)
}

// A Project is the top folder of a Node project. The zero value is an empty one.
type Project struct {
	// Texts are its package.json, its lock files and its files of settings, by name.
	Texts map[string][]byte
	// IsFile reports whether it has a file.
	IsFile func(name string) bool
}

func (p Project) has(name string) bool { return p.IsFile != nil && p.IsFile(name) }

// A manifest is what a package.json says about the client that installs it.
type manifest struct {
	PackageManager string
	DevEngines     struct{ PackageManager json.RawMessage }

	PNPM, Resolutions, Overrides json.RawMessage
}

func (p Project) manifest() (m manifest) {
	_ = json.Unmarshal(p.Texts["package.json"], &m) // a field of the wrong type says nothing
	return m
}

// Clients returns the clients that a project may be for: one, unless it has the lock files of several.
func (p Project) Clients() ([]Client, error) {
	pinned, err := p.manifest().pinnedClient()
	if err != nil {
		return nil, err
	}
	names := p.lockOwners()
	if pinned.Name != "" {
		names = []string{pinned.Name}
	} else if len(names) == 0 {
		names = []string{p.unlockedClient()}
	}

	var clients []Client
	for _, name := range names {
		client := Client{Name: name, Versions: pinned.Versions}
		switch name {
		case launcher.Yarn:
			client, err = p.yarn(pinned.Versions)
		case launcher.PNPM:
			client.Versions = cmp.Or(client.Versions, p.pnpmVersions())
		case launcher.Bun:
			// This one was the first to write its lock file as text.
			client.Versions = cmp.Or(client.Versions, ">=1.1.39")
		default:
			client.Versions = cmp.Or(client.Versions, AnyVersion)
		}
		if err != nil {
			return nil, err
		}
		clients = append(clients, client)
	}
	return clients, nil
}

// pinnedClient returns the client that packageManager or devEngines names, if any.
func (m manifest) pinnedClient() (Client, error) {
	name, versions, _ := strings.Cut(m.PackageManager, "@")
	if name == "" {
		var engines []struct{ Name, Version string }
		if json.Unmarshal(m.DevEngines.PackageManager, &engines) != nil {
			_ = json.Unmarshal(fmt.Appendf(nil, "[%s]", m.DevEngines.PackageManager), &engines)
		}
		if len(engines) == 0 {
			return Client{}, nil
		}
		name = engines[0].Name
		versions = engines[0].Version
	}
	versions, _, _ = strings.Cut(versions, "+") // a hash follows
	if versions == "latest" {
		versions = ""
	}
	_, badRange := semver.NPM.ParseConstraint(versions)
	if _, known := lockFiles[name]; !known || badRange != nil {
		return Client{}, fmt.Errorf("its package manager %.80q is no version of npm, pnpm, Yarn or Bun", name+"@"+versions)
	}
	return Client{Name: name, Versions: versions}, nil
}

// lockOwners returns the clients whose lock files the project has.
func (p Project) lockOwners() []string {
	var names []string
	for name, files := range lockFiles {
		if slices.ContainsFunc(files, p.has) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	// Bun writes a yarn.lock on request, as a readable copy of its own.
	if slices.Contains(names, launcher.Bun) && strings.Contains(string(p.Texts[yarnLock]), "\n# bun ./bun.lockb") {
		names = slices.DeleteFunc(names, func(name string) bool { return name == launcher.Yarn })
	}
	return names
}

// unlockedClient returns the client whose settings a project has.
func (p Project) unlockedClient() string {
	m := p.manifest()
	switch {
	case m.PNPM != nil || p.has(PNPMWorkspace) || slices.ContainsFunc(pnpmHooks, p.has):
		return launcher.PNPM
	case p.has(bunfig):
		return launcher.Bun
	case p.has(berryRC), m.Resolutions != nil && m.Overrides == nil:
		return launcher.Yarn
	}
	return launcher.NPM
}

var (
	pnpmLockVersion  = lazy.Regexp(`(?m)^lockfileVersion: *['"]?(\d+(?:\.\d+)?)`)
	berryLockVersion = lazy.Regexp(`(?m)^"?__metadata"?:\s+version: *(\d+)`)
	yarnRelease      = lazy.Regexp(`^yarn-(\d+\.\d+\.\d+)`)
)

// pnpmVersions returns those that read all of a project. Others pass over its lock file or its overrides.
func (p Project) pnpmVersions() string {
	format := firstGroup(pnpmLockVersion().FindSubmatch(p.Texts[pnpmLock]))
	switch format {
	case "5.1", "5.2":
		return "5"
	case "5.3":
		return "6"
	case "5.4":
		return "7"
	case "6.0", "6.1":
		return "8"
	}
	versions := ">=9"
	var workspace map[string]yaml.Node
	_ = yaml.Unmarshal(p.Texts[PNPMWorkspace], &workspace) // ProjectConfig reports a broken file
	for key := range workspace {
		if key != "packages" {
			versions = ">=10.5"
		}
	}
	// From 11 on, settings are read from the workspace's file alone.
	if p.manifest().PNPM != nil || len(fromNPMRC(launcher.PNPM, p.npmrc()).npmrc) > 0 {
		versions += " <11"
	}
	return versions
}

// yarn returns the Yarn of a project, given the versions that its manifest asks for.
func (p Project) yarn(pinned string) (Client, error) {
	var berry struct {
		YarnPath string `yaml:"yarnPath"`
	}
	_ = yaml.Unmarshal(p.Texts[berryRC], &berry) // ProjectConfig reports a broken file
	client := Client{Name: launcher.Yarn, Versions: pinned}
	if script := cmp.Or(berry.YarnPath, parseYarnRC(p.Texts[classicRC])["yarn-path"]); script != "" {
		client.Script = path.Clean(script)
		if !fs.ValidPath(client.Script) || !p.has(client.Script) {
			return Client{}, fmt.Errorf("its settings name the Yarn at %.80q, which is no file of the target", script)
		}
		release := firstGroup(yarnRelease().FindSubmatch([]byte(path.Base(script))))
		client.Versions = cmp.Or(release, pinned)
	}

	if client.Versions == "" {
		switch format := firstGroup(berryLockVersion().FindSubmatch(p.Texts[yarnLock])); {
		case format == "4":
			client.Versions = "2"
		case format == "5" || format == "6":
			client.Versions = "3"
		case format != "", p.has(berryRC) && len(p.Texts[yarnLock]) == 0:
			client.Versions = ">=4"
		default:
			client.Versions = "1"
		}
	}
	major, _, _ := strings.Cut(strings.TrimLeft(client.Versions, "^~>=v "), ".")
	client.Classic = major == "1"
	return client, nil
}

func firstGroup(match [][]byte) string {
	if match == nil {
		return ""
	}
	return string(match[1])
}

// installMarks are the files by which each client knows a node_modules that it made.
var installMarks = []struct{ file, client string }{
	{"node_modules/.modules.yaml", launcher.PNPM},
	{"node_modules/.yarn-integrity", launcher.Yarn},
	{"node_modules/.yarn-state.yml", launcher.Yarn},
	{"node_modules/.package-lock.json", launcher.NPM},
}

// InstalledBy returns the clients that left their mark on a project's node_modules.
func (p Project) InstalledBy() []string {
	var names []string
	for _, mark := range installMarks {
		if p.has(mark.file) {
			names = append(names, mark.client)
		}
	}
	return names
}

// Package returns the package whose listing has the client's versions.
func (c Client) Package() string {
	if c.IsBerry() {
		return "@yarnpkg/cli-dist"
	}
	return c.Name
}

// NativePackage returns the package that holds a version of the client as an executable for Linux, and the file in it.
// Both are "" for a client that is written in JavaScript. The processor is named as in Go.
func (c Client) NativePackage(version, processor string, hasAVX2 bool) (name, file string) {
	onARM := processor == "arm64"
	switch {
	case c.Name == launcher.Bun && onARM:
		return "@oven/bun-linux-aarch64", "bin/bun"
	case c.Name == launcher.Bun && !hasAVX2:
		return "@oven/bun-linux-x64-baseline", "bin/bun"
	case c.Name == launcher.Bun:
		return "@oven/bun-linux-x64", "bin/bun"
	case c.Name != launcher.PNPM || semver.NPM.Compare(version, "12.0.0-0") < 0:
		return "", ""
	case onARM:
		return "@pnpm/exe.linux-arm64", "pnpm"
	}
	return "@pnpm/exe.linux-x64", "pnpm"
}
