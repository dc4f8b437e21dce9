package upstream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"deps.dev/util/semver"
)

// A page is a registry's listing of a package, with each version's record left as it is.
type page struct {
	Name     string                     `json:"name"`
	Tags     map[string]any             `json:"dist-tags,omitempty"`
	Times    map[string]any             `json:"time,omitempty"`
	Versions map[string]json.RawMessage `json:"versions"`
}

// published returns the time that a listing gives for a version, or zero if it has none.
func published(times map[string]any, version string) time.Time {
	when, _ := time.Parse(time.RFC3339, fmt.Sprint(times[version]))
	return when
}

// dropAfter leaves out the versions published after a time. A tag on one moves to the highest release below it.
func (p *page) dropAfter(limit time.Time) {
	maps.DeleteFunc(p.Versions, func(version string, _ json.RawMessage) bool {
		return published(p.Times, version).After(limit)
	})
	newestFirst := slices.SortedFunc(maps.Keys(p.Versions), func(a, b string) int {
		return cmp.Or(semver.NPM.Compare(b, a), strings.Compare(b, a))
	})
	for tag, value := range p.Tags {
		tagged := fmt.Sprint(value)
		if p.Versions[tagged] != nil {
			continue
		}
		delete(p.Tags, tag)
		below := slices.IndexFunc(newestFirst, func(version string) bool {
			return !strings.Contains(version, "-") && semver.NPM.Compare(version, tagged) < 0
		})
		if below >= 0 {
			p.Tags[tag] = newestFirst[below]
		}
	}
}

// dropDependencies makes every version one that depends on nothing.
func (p *page) dropDependencies() {
	for version, record := range p.Versions {
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(record, &fields) // the proxy wrote it
		maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return strings.Contains(name, "ependencies") })
		p.Versions[version], _ = json.Marshal(fields) // of what was just parsed, which cannot fail
	}
}
