package dist

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"deps.dev/util/semver"
	"github.com/google/go-cmp/cmp"
)

func TestVersionsAreOrdered(t *testing.T) {
	var last *semver.Version
	for i, text := range strings.Fields("0.9 1.0.dev1 1.0a1.dev1 1.0a1 1.0a2 1.0b1 1.0rc1 1.0.C1post 1.0 1.0.post1.dev1 1.0-1 1.0.1 1.10 1!0.1") {
		v := parseVersion(text)
		if v == nil || i > 0 && compare(v, last) <= 0 {
			t.Errorf("%s does not follow the version before it", text)
		}
		last = v
	}
}

func TestRelease(t *testing.T) {
	page := `<a href="a-1.6-py3-none-any.whl" data-yanked="">yanked</a> <a href="http://a.test/a-9.tar.gz">not https</a>`
	for name := range strings.FieldsSeq(`a-1.0.tar.gz a-1.0-py3-none-any.whl a-1.5.tar.gz a-2.0rc1.zip a-3-py3-none-win_amd64.whl
		a-1.5-cp312-cp312-manylinux2014_x86_64.whl a-1.5-cp312-cp312-manylinux2014_aarch64.whl a-1.5-1-cp39-abi3-manylinux2014_x86_64.whl`) {
		page += `<a href="` + name + `" data-requires-python="&lt;4">a</a>`
	}
	files := ParseListing([]byte(page), &url.URL{Scheme: "https", Host: "a.test"})
	files = slices.DeleteFunc(files, func(f File) bool { return !f.RunsOn("amd64") })
	for wanted, want := range map[string][]string{
		">=0":   {"1.5 <4", "1.5 ==3.12.*,<4", "1.5 >=3.9,<4"},
		"1":     {"1.0 <4", "1.0 <4"},
		"1.6":   {"1.6 "},
		">1.5":  {"2.0rc1 <4"},
		"~=3.0": nil, "==1.*,!=1.5,>1": nil,
	} {
		s, ok := ParseSpecifier(wanted)
		var got []string
		for _, f := range Release(files, s) {
			got = append(got, f.Version()+" "+f.Pythons())
		}
		if diff := cmp.Diff(want, got); !ok || diff != "" {
			t.Errorf("%s: %s", wanted, diff)
		}
	}
}

func TestAnEndlessVersionIsNone(t *testing.T) {
	files := []File{{Name: "a-1.zip"}, {Name: "a-2" + strings.Repeat(".0", 128) + ".zip"}}
	if got := Release(files, Specifier{}); len(got) != 1 || got[0].Name != "a-1.zip" {
		t.Errorf("got %v", got)
	}
}

func TestReleaseFollowsPEP440(t *testing.T) {
	for _, c := range []struct{ wanted, listed, want string }{
		{">1.5", "1.5 1.5.post1", ""},
		{">1.5.post1", "1.5.post1 1.5.post2", "1.5.post2"},
		{"!=1.5", "1.5 1.5.post1", "1.5.post1"},
		{"<2", "2.0rc1 2.0.dev1", ""},
		{"<2", "1.9rc1 2.0rc1", "1.9rc1"},
		{"<2.0rc2", "2.0rc1", "2.0rc1"},
		{"1.0", "1.0 1.0+cpu", "1.0+cpu"},
		{"1.0+cpu", "1.0 1.0+gpu", ""},
		{"<=1.0", "1.0+dev.1 0.9", "1.0+dev.1"},
		{">=0", "1.0 1.1.dev1", "1.0"},
		{">=0", "2025.01.02 1!0.1", "1!0.1"},
		{"2025.1.2", "2025.01.02", "2025.01.02"},
		{"==1.*", "1.2 1!1.3 2.0", "1.2"},
		{"==1!1.*", "1.2 1!1.3 1!2.0", "1!1.3"},
		{"~=1.0", "1.2 1!1.3 2.0", "1.2"},
		{"~=1.2.3.1", "1.2.3.4 1.2.4", "1.2.3.4"},
	} {
		var files []File
		for version := range strings.FieldsSeq(c.listed) {
			files = append(files, File{Name: "a-" + version + ".tar.gz"})
		}
		s, ok := ParseSpecifier(c.wanted)
		var got []string
		for _, f := range Release(files, s) {
			got = append(got, f.Version())
		}
		if !ok || strings.Join(got, " ") != c.want {
			t.Errorf("%s among %s: got %q, want %q", c.wanted, c.listed, got, c.want)
		}
	}
}
