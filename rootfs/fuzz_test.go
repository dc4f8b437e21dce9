package rootfs

import (
	"fmt"
	"strings"
	"testing"

	"proofcell/internal/fault"
)

// A reference is refused as input or has a place, a package's name stands for itself, and no password is shown.
func FuzzTarget(f *testing.F) {
	for _, seed := range []string{
		"npm:@a/b@^1.2", "pypi:A_b[c,d]>=1,<2", "git+https://h.test/a.git#v1:b/../c", "git+file:///a", "oci:h.test:5000/a:1", "oci:./a.tar:1", "a-1.whl", "h.test/a#-b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, ref string) {
		if target, err := ParseTarget("git+https://me:hunter2@" + ref); strings.Contains(fmt.Sprint(target, err), "hunter2") && !strings.Contains(ref, "hunter2") {
			t.Errorf("it shows the password: %v, %v", target, err)
		}
		_, err := ParseTarget(ref)
		place, placeErr := PlaceOf(ref)
		switch {
		case err != nil && !fault.IsInput(err), placeErr != nil && (err == nil || !fault.IsInput(placeErr)):
			t.Errorf("it gives the errors %v and %v", err, placeErr)
		case err != nil:
		case strings.HasPrefix(ref, "npm:") || strings.HasPrefix(ref, "pypi:"):
			if again, err := PlaceOf(place.Name); err != nil || again != (Place{Name: place.Name}) || strings.Contains(place.Name, "/.") {
				t.Errorf("%+v names %+v: %v", place, again, err)
			}
		case (place.Host == "") == (place.Path == ""):
			t.Errorf("no operator's rule would see %+v", place)
		}
	})
}
