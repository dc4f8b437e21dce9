package rootfs

import (
	"fmt"
	"strings"
	"testing"

	"proofcell/internal/ref"

	"proofcell/internal/fault"
)

// A reference is refused as input or has a place, a package's name stands for itself, and no password is shown.
func FuzzTarget(f *testing.F) {
	for _, seed := range []string{
		"npm:@a/b@^1.2", "pypi:A_b[c,d]>=1,<2", "git+https://h.test/a.git#v1:b/../c", "git+file:///a", "oci:h.test:5000/a:1", "oci:./a.tar:1", "a-1.whl", "h.test/a#-b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if target, err := ParseTarget("git+https://me:hunter2@" + text); strings.Contains(fmt.Sprint(target, err), "hunter2") && !strings.Contains(text, "hunter2") {
			t.Errorf("it shows the password: %v, %v", target, err)
		}
		_, err := ParseTarget(text)
		place, placeErr := ref.Parse(text)
		switch {
		case err != nil && !fault.IsInput(err), placeErr != nil && (err == nil || !fault.IsInput(placeErr)):
			t.Errorf("it gives the errors %v and %v", err, placeErr)
		case err != nil:
		case strings.HasPrefix(text, "npm:") || strings.HasPrefix(text, "pypi:"):
			again, err := ref.Parse(place.Server)
			isLocated := again.Path != "" || again.Host != "" || again.Login
			if err != nil || again.Server != place.Server || isLocated || strings.Contains(place.Server, "/.") {
				t.Errorf("%+v names %+v: %v", place, again, err)
			}
		case (place.Host == "") == (place.Path == ""):
			t.Errorf("no operator's rule would see %+v", place)
		}
	})
}
