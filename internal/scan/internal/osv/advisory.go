// Package osv imports advisories in the OSV format into one indexed file per
// ecosystem, and finds those that affect a version of a package.
package osv

import (
	"slices"
	"strings"
	"time"

	"deps.dev/util/semver"

	"proofcell/internal/finding"
)

// The ecosystems, as OSV spells them.
const (
	NPM  = "npm"
	PyPI = "PyPI"
	Go   = "Go"
)

// Ecosystems lists those that are imported.
func Ecosystems() []string { return []string{NPM, PyPI, Go} }

// CanonicalName returns the one spelling under which an ecosystem knows a package.
func CanonicalName(ecosystem, name string) string {
	if ecosystem != PyPI {
		return name
	}
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' }), "-")
}

// A record is what one advisory says about one package.
type record struct {
	Package   string           `json:"p"`
	ID        string           `json:"i"`
	Aliases   []string         `json:"a,omitempty"`
	Summary   string           `json:"s,omitempty"`
	Severity  finding.Severity `json:"y,omitempty"`
	Modified  time.Time        `json:"m"`
	Withdrawn bool             `json:"w,omitempty"`
	Versions  []string         `json:"v,omitempty"`
	Ranges    [][]event        `json:"r,omitempty"`
}

// An event has one of its fields.
type event struct {
	Introduced   string `json:"introduced,omitempty"`
	Fixed        string `json:"fixed,omitempty"`
	LastAffected string `json:"last_affected,omitempty"`
	Limit        string `json:"limit,omitempty"`
}

func (e event) version() string { return e.Introduced + e.Fixed + e.LastAffected + e.Limit }

// An order compares the versions of one ecosystem.
type order string

func (o order) parse(version string) *semver.Version {
	const maxLength = 256
	system := semver.NPM
	switch o {
	case PyPI:
		system = semver.PyPI
	case Go:
		system, version = semver.Go, "v"+strings.TrimPrefix(version, "v")
	}
	if len(version) > maxLength {
		return nil
	}
	parsed, err := system.Parse(version)
	if err != nil || parsed.IsWildcard() {
		return nil
	}
	return parsed
}

// affects reports whether the record covers a version, and which later one is fixed, if any.
func (r *record) affects(o order, version string) (affected bool, fixed string) {
	if o == PyPI {
		version, _, _ = strings.Cut(version, "+") // a local build has the flaws of its release
	}
	v := o.parse(version)
	for _, events := range r.Ranges {
		if affected, fixed := inRange(o, events, v); affected {
			return true, fixed
		}
	}
	return slices.ContainsFunc(r.Versions, func(listed string) bool {
		other := o.parse(listed)
		return listed == version || v != nil && other != nil && v.Compare(other) == 0
	}), ""
}

// inRange is the evaluation in OSV's specification. A version that cannot be
// read, which is nil, lies only in a range that has no bounds.
func inRange(o order, events []event, v *semver.Version) (affected bool, fixed string) {
	type bound struct {
		event
		at *semver.Version
	}
	var bounds []bound
	limited, belowLimit := false, false
	for _, e := range events {
		at := o.parse(e.version())
		switch {
		case e.Introduced == "0":
			affected = true
		case e.Limit == "*":
			belowLimit = true
		case at == nil || v == nil:
			return false, ""
		case e.Limit != "":
			limited, belowLimit = true, belowLimit || v.Compare(at) < 0
		default:
			bounds = append(bounds, bound{e, at})
		}
	}
	// At one version, a fix ends the range before, and last_affected the range that starts there.
	rank := func(b bound) int { return min(1, len(b.LastAffected)) - min(1, len(b.Fixed)) }
	slices.SortStableFunc(bounds, func(a, b bound) int {
		if c := a.at.Compare(b.at); c != 0 {
			return c
		}
		return rank(a) - rank(b)
	})
	for _, b := range bounds {
		c := v.Compare(b.at)
		if c < 0 || c == 0 && b.LastAffected != "" {
			fixed = b.Fixed
			break
		}
		affected = b.Introduced != ""
	}
	return affected && (!limited || belowLimit), fixed
}
