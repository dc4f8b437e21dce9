package npm

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"deps.dev/util/semver"

	npm "proofcell/rootfs/internal/npm/client"
)

// anyVersion is what a bare name asks for.
const anyVersion = "*"

// A packument is a registry's listing of a package.
type packument struct {
	Tags     map[string]string `json:"dist-tags"`
	Versions map[string]*release
	Time     map[string]any
}

// exactVersion returns the one version that wanted names, as in "=v1.2.3", or "".
func exactVersion(wanted string) string {
	version := strings.TrimLeft(wanted, "=v")
	core, _, _ := strings.Cut(strings.Replace(version, "+", "-", 1), "-")
	if v, err := semver.NPM.Parse(version); err != nil || v.IsWildcard() || strings.Count(core, ".") != 2 {
		return ""
	}
	return version
}

func isRange(wanted string) bool {
	_, err := semver.NPM.ParseConstraint(wanted)
	return err == nil
}

// A pickRule is what npm goes by, beyond the version that is asked for.
type pickRule struct {
	before time.Time // if set, later versions do not count
	tag    string    // that npm tries first, if it is not "latest"
	// engines has the versions of node and npm, if the launcher's are known.
	engines map[string]string
}

// pick returns the version that npm would install, which may not be listed. Of a range it takes the
// latest, or else the highest; one that is deprecated or for other engines only if it must.
func (p packument) pick(wanted string, rule pickRule) string {
	if version := exactVersion(wanted); version != "" {
		return version
	}
	inTime := func(version string) bool {
		return rule.before.IsZero() || !npm.Published(p.Time, version).After(rule.before)
	}
	allowed, err := semver.NPM.ParseConstraint(wanted)
	if err != nil {
		tagged := p.Tags[wanted]
		if inTime(tagged) || exactVersion(tagged) == "" {
			return tagged
		}
		return p.pick("<="+tagged, rule)
	}

	const bestFit = 3
	fit := func(version string) (score int) {
		if p.Versions[version].runsOn(rule.engines) {
			score += 2
		}
		if !p.Versions[version].isDeprecated() {
			score++
		}
		return score
	}
	latest := p.Tags[cmp.Or(rule.tag, "latest")]
	latestCounts := p.Versions[latest] != nil && inTime(latest) && (wanted == anyVersion || allowed.Match(latest))
	if latestCounts && fit(latest) == bestFit {
		return latest
	}
	var candidates []string
	for version, r := range p.Versions {
		if r != nil && inTime(version) && allowed.Match(version) {
			candidates = append(candidates, version)
		}
	}
	switch {
	case len(candidates) > 0:
		return slices.MaxFunc(candidates, func(a, b string) int {
			return cmp.Or(fit(a)-fit(b), semver.NPM.Compare(a, b), strings.Compare(a, b))
		})
	case latestCounts:
		return latest
	}
	return ""
}

func (r *release) runsOn(engines map[string]string) bool {
	wanted, _ := r.Engines.(map[string]any)
	for engine, version := range engines {
		versions, _ := wanted[engine].(string)
		allowed, err := semver.NPM.ParseConstraint(versions)
		if versions != "" && (err != nil || !allowed.Match(version)) {
			return false
		}
	}
	return true
}

func (r *release) isDeprecated() bool {
	return r.Deprecated != nil && r.Deprecated != "" && r.Deprecated != false
}
