package ref

import (
	"strings"

	"deps.dev/util/semver"

	"proofcell/internal/lazy"
)

// Pinned reports whether r asks for anything but the release that its source gives by default.
func (r Ref) Pinned() bool { return r.Pin != "" && r.Pin != rowOf(string(r.Kind)).unpinned }

// npm takes a version with fewer than three numbers for a range.
var npmVersion = lazy.Regexp(`^\d+\.\d+\.\d+`)

// Version returns the one version that the pin names, or nil for a range, a word or a digest.
func (r Ref) Version() *semver.Version {
	text := strings.TrimLeft(r.Pin, "=v ")
	if r.Kind == NPM && !npmVersion().MatchString(text) {
		return nil
	}
	return r.Kind.ParseVersion(text)
}

// Versions returns the rules by which versions and ranges of this kind are read.
func (k Kind) Versions() semver.System { return rowOf(string(k)).versions }

// ParseVersion reads a version by the rules of this kind. It returns nil for a text that is none.
func (k Kind) ParseVersion(text string) *semver.Version {
	const shortCommit = 7 // digits, which may all be decimal
	if k != PyPI && len(text) >= shortCommit && !strings.Contains(text, ".") {
		return nil
	}
	version, err := k.Versions().Parse(text)
	if err != nil || version.IsWildcard() {
		return nil
	}
	return version
}

// Release returns a package's reference with the version that was audited in
// place of any tag or range. Other references are unchanged.
func Release(text, version string) string {
	if !KindOf(text).IsPackage() || version == "" {
		return text
	}
	r, _ := Parse(text) // which sets Pin in any case
	return r.WithPin(version)
}
