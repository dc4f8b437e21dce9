package osv

import (
	"strings"
	"testing"
)

// A range holds the versions between its ends, in whichever order an advisory lists them.
func FuzzRange(f *testing.F) {
	f.Add("1.0.0", "2.0.0", "2.0.0-rc.1")
	f.Add("0", "1.0.post1", "1.0+local")
	f.Add("v0.0.0-20210101000000-abcdef123456", "1.2.3", "1.2.3+incompatible")
	f.Add("1.0.0", "*", "")
	f.Fuzz(func(t *testing.T, from, to, version string) {
		for _, ecosystem := range Ecosystems() {
			o, release := order(ecosystem), version
			if o == PyPI {
				release, _, _ = strings.Cut(version, "+")
			}
			low, high, v := o.parse(from), o.parse(to), o.parse(release)
			readable := (from == "0" || low != nil) && high != nil && v != nil
			if readable && from != "0" && low.Compare(high) >= 0 {
				continue
			}
			for _, end := range []event{{Fixed: to}, {LastAffected: to}} {
				want := readable && (from == "0" || v.Compare(low) >= 0) && (v.Compare(high) < 0 || v.Compare(high) == 0 && end.Fixed == "")
				for _, events := range [][]event{{{Introduced: from}, end}, {end, {Introduced: from}}} {
					r := record{Ranges: [][]event{events}}
					if got, fixed := r.affects(o, version); got != want || got && fixed != end.Fixed {
						t.Errorf("%s: %+v affects %q: %t, fixed in %q", ecosystem, events, version, got, fixed)
					}
				}
			}
		}
	})
}
