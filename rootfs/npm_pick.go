package rootfs

import (
	"cmp"
	"strings"

	"deps.dev/util/semver"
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

// pick returns the version that npm would install, which may not be listed. Of a
// range it takes the latest, or else the highest, and a deprecated one only if it
// must. Unlike npm it does not look at engines, since the runtime is chosen later.
func (p packument) pick(wanted string) string {
	if version := exactVersion(wanted); version != "" {
		return version
	}
	allowed, err := semver.NPM.ParseConstraint(wanted)
	if err != nil {
		return p.Tags[wanted]
	}
	latest := p.Tags["latest"]
	if r := p.Versions[latest]; r != nil && !r.isDeprecated() && (wanted == anyVersion || allowed.Match(latest)) {
		return latest
	}
	var best string
	for version, r := range p.Versions {
		switch rival := p.Versions[best]; {
		case r == nil || !allowed.Match(version):
		case rival == nil, rival.isDeprecated() && !r.isDeprecated():
			best = version
		case rival.isDeprecated() == r.isDeprecated() && cmp.Or(semver.NPM.Compare(version, best), strings.Compare(version, best)) > 0:
			best = version
		}
	}
	if best == "" && wanted == anyVersion {
		return latest
	}
	return best
}

func (r *release) isDeprecated() bool {
	return r.Deprecated != nil && r.Deprecated != "" && r.Deprecated != false
}
