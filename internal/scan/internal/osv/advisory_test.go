package osv

import (
	"encoding/json"
	"strings"
	"testing"

	"proofcell/internal/finding"
)

func TestRanges(t *testing.T) {
	for _, c := range []struct {
		order           order
		events          string // [ introduces, ) fixes, ] is the last affected, | limits
		inside, outside string
	}{
		{NPM, "[0 )4.17.21", "0.0.0-0 4.9.0 4.17.21-rc.1", "4.17.21 4.17.21+b 10.0.0 junk"},
		{NPM, "[2.0.0 )2.1.0 [1.0.0 )1.5.0", "1.0.0 2.0.9", "0.9.0 1.0.0-a 1.5.0 1.9.0 2.1.0"},
		{NPM, "[1.0.0 [2.0.0 )2.0.0 )3.0.0", "1.0.0 2.0.0", "3.0.0"},
		{NPM, "]1.0.0 [1.0.0", "1.0.0", "0.9.0 1.0.1"},
		{NPM, "[0", "1.0.0 junk", ""},
		{NPM, "[0 |2.0.0", "1.0.0", "2.0.0"},
		{PyPI, "[1.0a1 )1.10", "1.0rc1 1.9.post2 1.10.dev1 1.10rc1", "1.0.dev1 1.10.0 1.10.post1 1!0.1"},
		{PyPI, "[0 ]2.0", "2.0.0 2.0+cpu", "2.0.post1"},
		{Go, "[0 )0.0.0-20220314234659-1baeb1ce4c0b", "v0.0.0-20210101000000-abcdefabcdef", "v0.1.0"},
		{Go, "[1.21.0-0 )1.21.5", "v1.21.0-rc.2 v1.21.4", "v1.20.9 v1.21.5 v2.0.0+incompatible"},
	} {
		var events []event
		for word := range strings.FieldsSeq(c.events) {
			v := word[1:]
			events = append(events, map[byte]event{'[': {Introduced: v}, ')': {Fixed: v}, ']': {LastAffected: v}, '|': {Limit: v}}[word[0]])
		}
		r := record{Ranges: [][]event{events}}
		for want, versions := range map[bool]string{true: c.inside, false: c.outside} {
			for version := range strings.FieldsSeq(versions) {
				if got, _ := r.affects(c.order, version); got != want {
					t.Errorf("%s %s in %s: %v", c.order, version, c.events, got)
				}
			}
		}
	}
	listed := record{Versions: []string{"1.0"}}
	for version, want := range map[string]bool{"1.0.0": true, "1.0.1": false, "": false} {
		if got, _ := listed.affects(PyPI, version); got != want {
			t.Errorf("%q against the listed 1.0: %v", version, got)
		}
	}
}

func TestLastKnownVersionEndsAnOpenRange(t *testing.T) {
	for _, c := range []struct{ end, known, inside, outside string }{
		{"", "< 0.19.3", "0.19.2", "0.19.3"},
		{"", "<= 0.19.3", "0.19.3", "0.19.4"},
		{`,{"fixed":"2.0.0"}`, "<= 1.0.0", "1.5.0", "2.0.0"},
		{"", "< junk", "9.0.0", "0.0.1"},
	} {
		var e entry
		if err := json.Unmarshal([]byte(`{"affected":[{"package":{"ecosystem":"npm","name":"a"},"ranges":[{"type":"SEMVER","events":[{"introduced":"0.1.0"}`+
			c.end+`]}],"database_specific":{"last_known_affected_version_range":"`+c.known+`"}}]}`), &e); err != nil {
			t.Fatal(err)
		}
		inside, _ := e.records(NPM)[0].affects(NPM, c.inside)
		if outside, _ := e.records(NPM)[0].affects(NPM, c.outside); !inside || outside {
			t.Errorf("%+v: got %v and %v", c, inside, outside)
		}
	}
}

func TestLevel(t *testing.T) {
	vector := func(v string) string { return `{"severity":[{"score":"` + v + `"}]}` }
	for text, want := range map[string]finding.Severity{
		vector("CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"):                    finding.Critical,
		vector("CVSS:3.0/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H"):                    finding.High,
		vector("CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:L/VI:N/VA:N/SC:N/SI:N/SA:N"): finding.Medium,
		vector("AV:N/AC:L/Au:N/C:C/I:C/A:C"):                                      finding.High,
		vector("CVSS:3.1/junk"):                                                   "",
		vector(""):                                                                "",
		`{"database_specific":{"severity":"MODERATE"}}`:                           finding.Medium,
		`{"database_specific":{"severity":{"a":1}}}`:                              "",
	} {
		var r rating
		if err := json.Unmarshal([]byte(text), &r); err != nil || r.level() != want {
			t.Errorf("%s: got %q and %v, want %q", text, r.level(), err, want)
		}
	}
}
