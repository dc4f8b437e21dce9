package ref_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"proofcell/internal/fault"
	"proofcell/internal/ref"
)

func TestParse(t *testing.T) {
	archive := filepath.Join(t.TempDir(), "image.tar")
	if err := os.WriteFile(archive, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	digest := "sha256:" + strings.Repeat("a", 64)
	type parts struct {
		kind                    ref.Kind
		server, pin, host, path string
		login, pinned           bool
	}
	for text, want := range map[string]parts{
		"npm:@a/b":           {kind: ref.NPM, server: "npm:@a/b"},
		"npm:@a/b@latest":    {kind: ref.NPM, server: "npm:@a/b", pin: "latest"},
		"npm:b@^1.2":         {kind: ref.NPM, server: "npm:b", pin: "^1.2", pinned: true},
		"pypi:A_b[cli]@1.0":  {kind: ref.PyPI, server: "pypi:a-b", pin: "1.0", pinned: true},
		"pypi:a>=1.2, !=2.*": {kind: ref.PyPI, server: "pypi:a", pin: ">=1.2, !=2.*", pinned: true},
		"git+https://me:pw@Git.example/a.git#v1:b/": {
			kind: ref.Git, server: "git+https://git.example/a#:b", pin: "v1", host: "git.example", login: true, pinned: true,
		},
		"git+file:///a#HEAD": {kind: ref.Git, server: "git+file:///a", pin: "HEAD", path: "/a"},
		"oci:r.example:5000/a:1@" + digest: {
			kind: ref.OCI, server: "oci:r.example:5000/a", pin: digest, host: "r.example:5000", pinned: true,
		},
		"oci:" + archive + ":v2": {kind: ref.OCI, server: "oci:" + archive, pin: "v2", path: archive, pinned: true},
		"./absent":               {kind: ref.Local, server: "./absent", path: "./absent"},
	} {
		r, err := ref.Parse(text)
		got := parts{r.Kind, r.Server, r.Pin, r.Host, r.Path, r.Login, r.Pinned()}
		if err != nil || got != want || strings.Contains(r.String(), "pw") {
			t.Errorf("Parse(%q) = %s, %+v, %v; want %+v", text, r, got, err, want)
		}
	}
}

func TestRefusedReferences(t *testing.T) {
	for text, want := range map[string]string{
		"npm:../a":                            "not the name of an npm package",
		"npm:a@":                              "not a version, tag or range",
		"npm:a@https://me:pw@a.example/a.tgz": "names a package by a URL",
		"pypi:-a":                             "not the name of a PyPI package",
		"pypi:a@newest":                       "not a version or range",
		"pypi:a===1":                          "not a version or range",
		"pypi:a@1..rc":                        "not a version or range",
		"git+ssh://me:pw@a.example/a":         "not a repository's https, http or file URL",
		"git+file://a.example/a":              "not an absolute path",
		"git+https://a.example/a#--all":       "not a branch, tag or commit",
		"git+https://a.example/a#main:../b":   "not a folder within the repository",
		"oci:/absent:1":                       "not an image's reference",
	} {
		_, err := ref.Parse(text)
		if !fault.IsInput(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "pw") {
			t.Errorf("Parse(%q) = %v; want an input fault with %q and no password", text, err, want)
		}
	}
}

func TestAnImageOfAnotherHostKeepsItsPin(t *testing.T) {
	if r, _ := ref.Parse("oci:/absent:1"); r.Kind != ref.OCI || r.Pin != "1" {
		t.Errorf("got %+v", r)
	}
}

func TestVersionAndRelease(t *testing.T) {
	for _, c := range []struct {
		text, release string
		exact         bool
	}{
		{"npm:@a/b", "npm:@a/b@9", false},
		{"npm:b@1.2", "npm:b@9", false},
		{"npm:b@=v1.2.3", "npm:b@9", true},
		{"pypi:A_b[cli]==1.2", "pypi:A_b[cli]@9", true},
		{"pypi:a>=1", "pypi:a@9", false},
		{"git+https://a.example/a#v1.2", "git+https://a.example/a#v1.2", true},
		{"git+https://a.example/a#1234567", "git+https://a.example/a#1234567", false},
	} {
		r, err := ref.Parse(c.text)
		release := ref.Release(c.text, "9")
		if err != nil || (r.Version() != nil) != c.exact || release != c.release {
			t.Errorf("%s: version %v, release %s, %v", c.text, r.Version(), release, err)
		}
	}
}
