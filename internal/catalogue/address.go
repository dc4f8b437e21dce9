package catalogue

import (
	"strings"

	"deps.dev/util/semver"

	"proofcell/internal/lazy"
)

// An Address is a target, taken apart into its server and what it asks of that server.
type Address struct {
	Server string // as from [ServerName]
	Extras string // of a PyPI package, as in "[cli]"
	// Pin is the version, range, tag, branch, commit or digest, as it was written.
	Pin string
}

// ParseAddress takes a target apart. Its errors are input faults.
func ParseAddress(target string) (Address, error) {
	server, err := ServerName(target)
	return addressOf(server, target), err
}

// Address is that of the target that the result was asked for.
func (r *Result) Address() Address { return addressOf(r.Server, r.Ref) }

var (
	pypiTarget = lazy.Regexp(`^[\w.-]*(\[[^\]]*\])?@?(.*)$`)
	// npm takes a version with fewer than three numbers for a range.
	npmVersion = lazy.Regexp(`^\d+\.\d+\.\d+`)
)

// addressOf reads only the target's text, which it takes to be valid.
func addressOf(server, target string) Address {
	a := Address{Server: server}
	kind, rest, _ := strings.Cut(target, ":")
	switch {
	case kind == "npm":
		_, a.Pin, _ = strings.Cut(strings.TrimPrefix(rest, "@"), "@")
	case kind == "pypi":
		if match := pypiTarget().FindStringSubmatch(rest); match != nil {
			a.Extras = strings.ReplaceAll(match[1], " ", "")
			a.Pin = match[2]
		}
	case kind == "oci":
		name := rest[strings.LastIndex(rest, "/")+1:]
		if _, digest, pinned := strings.Cut(name, "@"); pinned {
			a.Pin = digest
		} else {
			_, a.Pin, _ = strings.Cut(name, ":")
		}
	case strings.HasPrefix(kind, "git+"):
		_, fragment, _ := strings.Cut(rest, "#")
		a.Pin, _, _ = strings.Cut(fragment, ":")
	}
	return a
}

// IsRepository reports whether the server is in a git repository.
func (a Address) IsRepository() bool { return strings.HasPrefix(a.Server, "git+") }

// IsPackage reports whether the server is an npm or PyPI package, whose registry gives each release its version.
func (a Address) IsPackage() bool {
	return strings.HasPrefix(a.Server, "npm:") || strings.HasPrefix(a.Server, "pypi:")
}

// Pinned reports whether the address asks for anything but the release that its source gives by default.
func (a Address) Pinned() bool {
	if a.IsRepository() {
		return a.Pin != "" && a.Pin != "HEAD"
	}
	return a.Pin != "" && a.Pin != "latest"
}

// Version returns the one version that the pin names, or nil for a range, a word or a digest.
func (a Address) Version() *semver.Version {
	text := strings.TrimLeft(a.Pin, "=v ")
	if strings.HasPrefix(a.Server, "npm:") && !npmVersion().MatchString(text) {
		return nil
	}
	return a.parseVersion(text)
}

// parseVersion reads a version by the rules of the server's ecosystem. It returns nil for a text that is none.
func (a Address) parseVersion(text string) *semver.Version {
	const shortCommit = 7 // digits, which may all be decimal
	system := semver.NPM
	if strings.HasPrefix(a.Server, "pypi:") {
		system = semver.PyPI
	} else if len(text) >= shortCommit && !strings.Contains(text, ".") {
		return nil
	}
	version, err := system.Parse(text)
	if err != nil || version.IsWildcard() {
		return nil
	}
	return version
}
