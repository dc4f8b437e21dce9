package dist

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"deps.dev/util/semver"
)

// A listed file has a plain name and an https address, and a release is files of one version that was asked for.
func FuzzListing(f *testing.F) {
	f.Add([]byte(`<a href="../a-1.0-1-cp39-abi3-manylinux_x86_64.whl#sha256=00" data-requires-python="&lt;4">a</a><a href=a-2rc1.zip data-yanked>`), ">=1,!=1.5.*")
	f.Add([]byte(`{"files":[{"url":"//b.test/a-1.tar.gz","yanked":"why","provenance":"p"},{"url":"file:///a-1.zip"},{"url":"%2e%2e%5ca-1.0.zip"}]}`), "1")
	f.Fuzz(func(t *testing.T, body []byte, wanted string) {
		files := ParseListing(body, &url.URL{Scheme: "https", Host: "a.test", Path: "/simple/a/"})
		for _, file := range files {
			if file.URL.Scheme != "https" || !filepath.IsLocal(file.Name) || strings.ContainsAny(file.Name, "/\\ \n\x00") {
				t.Errorf("it lists %+v", file)
			}
		}
		s, _ := ParseSpecifier(wanted)
		release := Release(files, s)
		for _, file := range release {
			first, _ := parseVersion(release[0].Version())
			if v, ok := parseVersion(file.Version()); !ok || v.compare(first) != 0 || !s.selects(v) || file.Yanked && !s.IsPinned() {
				t.Errorf("%q selects %s with %s", wanted, file.Name, release[0].Name)
			}
		}
	})
}

// Versions are ordered as another implementation of PEP 440 orders them.
func FuzzVersions(f *testing.F) {
	for _, seed := range [][2]string{{"1.0.dev1", "1.0a1"}, {"1rc2", "1c1"}, {"1!0.1", "v2.0-1"}, {"1.0", "1.0.0"}, {"1b.dev", "1.b0"}} {
		f.Add(seed[0], seed[1])
	}
	// A local part, a number that may overflow, or a pre-release's post-release, whose number 0 the other takes for none.
	ignored := regexp.MustCompile(`(?i)\+|\d{9}|(a|b|c|pre)\S*(post|r|-)`)
	f.Fuzz(func(t *testing.T, a, b string) {
		v, okA := parseVersion(a)
		w, okB := parseVersion(b)
		theirV, errA := semver.PyPI.Parse(a)
		theirW, errB := semver.PyPI.Parse(b)
		if !okA || !okB || errA != nil || errB != nil || ignored.MatchString(a+" "+b) {
			return
		}
		if got, want := v.compare(w), theirV.Compare(theirW); got != want {
			t.Errorf("%s against %s is %d, want %d", a, b, got, want)
		}
	})
}
