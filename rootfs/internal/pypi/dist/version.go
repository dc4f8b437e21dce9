// Package dist reads what Python's package indexes serve: listings, file names and versions.
package dist

import (
	"cmp"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"proofcell/internal/lazy"
)

// parseVersion returns nil for a text that is no version by PEP 440.
func parseVersion(text string) *semver.Version {
	const maxVersion = 256 // every comparison with it takes as long
	if len(text) > maxVersion {
		return nil
	}
	v, err := semver.PyPI.Parse(strings.ToLower(text))
	if err != nil || v.IsWildcard() {
		return nil
	}
	return v
}

// compare orders versions. The library takes a pre-release's post-release 0 for the pre-release itself.
func compare(v, w *semver.Version) int {
	if order := v.Compare(w); order != 0 {
		return order
	}
	return strings.Count(v.Canon(false), ".post") - strings.Count(w.Canon(false), ".post")
}

// upTo returns v without the part that starts with mark, such as ".post", and all that follows that.
func upTo(v *semver.Version, mark string) *semver.Version {
	text, _, _ := strings.Cut(v.Canon(false), mark)
	return cmp.Or(parseVersion(text), v)
}

// isPrerelease also holds for a development release, which the library does not count as one.
func isPrerelease(v *semver.Version) bool {
	return v.IsPrerelease() || strings.Contains(upTo(v, "+").Canon(false), ".dev")
}

// releasePart matches the epoch and the plain numbers of a version.
var releasePart = lazy.Regexp(`(\d+!)?\d+(\.\d+)*`)

// A Specifier selects versions, and all if it is empty. The library's own constraints
// would not do: they leave out local versions, later epochs and some post-releases.
type Specifier []clause

type clause struct {
	operator string
	operand  string // as it was written
	version  *semver.Version
}

// ParseSpecifier reads a version, or clauses such as ">=1.2,<2".
func ParseSpecifier(text string) (Specifier, bool) {
	var s Specifier
	for part := range strings.SplitSeq(strings.ReplaceAll(text, " ", ""), ",") {
		operand := strings.TrimLeft(part, "<>=!~")
		operator := cmp.Or(strings.TrimSuffix(part, operand), "==")
		version := parseVersion(strings.TrimSuffix(operand, ".*"))
		if version == nil || !slices.Contains([]string{"==", "!=", "<", "<=", ">", ">=", "~="}, operator) {
			return nil, false
		}
		s = append(s, clause{operator, operand, version})
	}
	return s, true
}

// String returns s as a requirement has it.
func (s Specifier) String() string {
	var texts []string
	for _, c := range s {
		texts = append(texts, c.operator+c.operand)
	}
	return strings.Join(texts, ",")
}

// IsPinned reports whether s selects one version only.
func (s Specifier) IsPinned() bool {
	return len(s) == 1 && s[0].operator == "==" && !strings.HasSuffix(s[0].operand, ".*")
}

// NamesPrerelease reports whether s does. Installers differ in whether that lets in later pre-releases.
func (s Specifier) NamesPrerelease() bool {
	return slices.ContainsFunc(s, func(c clause) bool { return isPrerelease(c.version) })
}

func (s Specifier) selects(v *semver.Version) bool {
	return !slices.ContainsFunc(s, func(c clause) bool { return !c.selects(v) })
}

func (c clause) selects(v *semver.Version) bool {
	if !strings.Contains(c.operand, "+") {
		v = upTo(v, "+")
	}
	order := compare(v, c.version)
	release := releasePart().FindString(v.String())
	written := releasePart().FindString(c.operand)
	switch c.operator {
	case "<=":
		return order <= 0
	case ">=":
		return order >= 0
	case "<": // and no pre-release of the bound
		return order < 0 && (isPrerelease(c.version) || !isPrerelease(v) || semver.PyPI.Compare(release, written) != 0)
	case ">": // and no post-release of the bound
		return order > 0 && compare(upTo(v, ".post"), c.version) != 0
	case "~=":
		return order >= 0 && inSeries(release, "~="+written)
	}
	equal := order == 0 || strings.HasSuffix(c.operand, ".*") && inSeries(release, "=="+written+".*")
	return equal == (c.operator == "==")
}

func inSeries(release, series string) bool {
	constraint, err := semver.PyPI.ParseConstraint(series)
	return err == nil && constraint.Match(release)
}

// Release returns the files of the highest version that s selects. As for uv and pip,
// a pre-release counts only if nothing else fits, and a yanked file only if s is pinned.
func Release(files []File, s Specifier) []File {
	var best *semver.Version
	var found []File
	for _, f := range files {
		v := parseVersion(f.Version())
		if v == nil || !s.selects(v) || f.Yanked && !s.IsPinned() {
			continue
		}
		switch {
		case best == nil || isPreferred(v, best):
			best = v
			found = []File{f}
		case compare(v, best) == 0:
			found = append(found, f)
		}
	}
	return found
}

func isPreferred(v, other *semver.Version) bool {
	if isPrerelease(v) != isPrerelease(other) {
		return !isPrerelease(v)
	}
	return compare(v, other) > 0
}
