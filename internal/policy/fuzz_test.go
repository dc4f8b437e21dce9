package policy

import (
	"bytes"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"proofcell/internal/finding"
	"proofcell/internal/scan"
	"proofcell/internal/textfile"
)

// A policy that is taken holds only valid entries, and is the same with Windows' line ends.
func FuzzPolicy(f *testing.F) {
	for _, seed := range []string{sample, "```yaml\nflags: {a: &x [1], b: *x}\ndeny-licenses: MIT, ISC\n```\n---\n", "accept: &a [*a]", "flags:\n\ta: b: c"} {
		f.Add([]byte(seed))
	}
	id := regexp.MustCompile(`^PC-[0-9a-f]{12}$`)
	parsed := func(saved []byte) (*Policy, error) {
		p := &Policy{accepted: map[string]finding.Acceptance{}}
		return p, p.parse(saved)
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		p, err := parsed(saved)
		if err != nil {
			return
		}
		for i, flag := range p.flags {
			if flag.Name == "policy" || len(flag.Values) == 0 || slices.IndexFunc(p.flags, func(f Flag) bool { return f.Name == flag.Name }) != i {
				t.Errorf("it has the flag %+v", flag)
			}
		}
		if err := scan.CheckDenyList(p.denied); err != nil {
			t.Error(err)
		}
		for key, a := range p.accepted {
			if _, err := time.Parse(time.DateOnly, a.Expires); err != nil || a.Reason == "" || !id.MatchString(key) {
				t.Errorf("it accepts %q as %+v", key, a)
			}
		}
		text, _ := textfile.Decode(saved) // as parse has done
		if again, err := parsed(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))); err != nil || !reflect.DeepEqual(again, p) {
			t.Errorf("with CRLF it is %+v, not %+v: %v", again, p, err)
		}
	})
}
