package dist

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"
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
			first := parseVersion(release[0].Version())
			if v := parseVersion(file.Version()); v == nil || compare(v, first) != 0 || !s.selects(v) || file.Yanked && !s.IsPinned() {
				t.Errorf("%q selects %s with %s", wanted, file.Name, release[0].Name)
			}
		}
	})
}
