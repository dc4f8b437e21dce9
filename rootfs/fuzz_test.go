package rootfs

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"testing/fstest"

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

// pip reads each requirement as one line, and none as an option.
func FuzzRequirements(f *testing.F) {
	f.Add("-i https://h.test\na[b] (>=1) ; python_version < '4' # why\nc==1 \\\n --hash=sha256:00\n-e ./lib\n-r requirements.txt\nd @ git+https://h.test/d\n-e .")
	f.Add("a @ file:///etc/a.whl")
	f.Add("a; os_name != ''\f--no-binary :all:")
	f.Add("a;\\")
	f.Fuzz(func(t *testing.T, text string) {
		files := fstest.MapFS{requirementsFile: {Data: []byte(text)}, "lib/setup.py": {}}
		r, err := readRequirements(files, pyproject{})
		if err != nil {
			return
		}
		for _, line := range r.lines {
			isPath := line[0] == '/' || line[0] == '.'
			if line[0] == '-' || strings.ContainsAny(line, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029") || strings.HasSuffix(line, `\`) ||
				isPath && (!r.local || !strings.HasPrefix(line, packageDir)) {
				t.Errorf("pip is given %q", line)
			}
		}
	})
}

// Whatever a listing says, npm is sent to the proxy for each tarball, and the proxy to the user's registry.
func FuzzNPMListing(f *testing.F) {
	f.Add([]byte(`{"name":"a","versions":{"1.0.0":{"dist":{"tarball":"https://r.test/x/a/-/a.tgz","integrity":"sha512-AA=="},"dependencies":{"b":"https://h.test/b.tgz"}}}}`))
	f.Add([]byte(`{"versions":{"../1":{"dist":{}},"2":{"dist":{"tarball":"https://r.test@h.test/a/a.tgz"}},"3":null}}`))
	registry := &url.URL{Scheme: "https", Host: "r.test", Path: "/"}
	settings := &npmSettings{registries: map[string]*url.URL{"": registry}}
	f.Fuzz(func(t *testing.T, body []byte) {
		listing, err := settings.parseListing("a", body)
		if err != nil {
			return
		}
		var page struct {
			Versions map[string]struct{ Dist struct{ Tarball string } }
		}
		if err := json.Unmarshal(listing.Page, &page); err != nil {
			t.Fatal(err)
		}
		for version, record := range page.Versions {
			local, proxied := strings.CutPrefix(record.Dist.Tarball, proxyURL)
			if from := listing.Files[local].URL; !proxied || !strings.HasPrefix(from, registry.String()) {
				t.Errorf("%q is at %q, which comes from %q", version, record.Dist.Tarball, from)
			}
		}
	})
}
