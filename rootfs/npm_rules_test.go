//go:build linux

package rootfs

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The answers are those of npm 11.
func TestPickVersion(t *testing.T) {
	var listing packument
	Must(t, json.Unmarshal([]byte(`{"dist-tags":{"latest":"2.1.0","next":"3.0.0-rc.1","x":"1.0.0","v2":"1.0.0"},"versions":{
		"1.0.0":{},"1.1.0":{"deprecated":""},"1.2.0":{"deprecated":"broken"},"1.3.0-beta.1":{},
		"2.0.0":{"deprecated":false},"2.1.0":{"deprecated":true},"3.0.0-rc.1":{}}}`), &listing))
	for wanted, want := range map[string]string{
		anyVersion: "2.0.0", "latest": "2.1.0", "next": "3.0.0-rc.1", "x": "2.0.0", "v2": "2.0.0", "absent": "",
		"1": "1.1.0", "1.2": "1.2.0", "1.x.x": "1.1.0", "1.2.0": "1.2.0", "=1.2.0": "1.2.0", "v1.2.0": "1.2.0", "1.3.0-beta.1": "1.3.0-beta.1",
		"^1.0.0-alpha": "1.1.0", ">=1.0.0-0": "2.0.0", "~1.3.0-beta": "1.3.0-beta.1", "1.0.0 - 1.2": "1.1.0", "<1.1 || >2.0": "1.0.0", "^4": "",
	} {
		if got := listing.pick(wanted); got != want {
			t.Errorf("%q gives %q, want %q", wanted, got, want)
		}
	}
}

func TestNPMRCSyntax(t *testing.T) {
	t.Setenv("TEST_SET", "v")
	values, err := readNPMRC(Files{"npmrc": `a=x\;y\#z\\\q ; note
		b=${TEST_SET} \${TEST_SET} ${TEST_UNSET} [${TEST_UNSET?}]
		c='"a;b"'
		d="a\nb"` + "\re=1\n[section]\nf=1\n",
	}.Folder(t) + "/npmrc")
	Must(t, err)
	want := map[string]string{"a": `x;y#z\\q`, "b": "v ${TEST_SET} ${TEST_UNSET} []", "c": "a;b", "d": "a\nb", "e": "1"}
	if diff := cmp.Diff(want, values); diff != "" {
		t.Error(diff)
	}
}

func TestNPMCredentialsAndProxies(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.test")
	t.Setenv("HTTPS_PROXY", "")
	t.Setenv("https_proxy", "")
	s, err := newNPMSettings(map[string]string{
		"registry": "https://A.test:443/npm", "//a.test/npm/:_auth": "first", "//a.test/npm/:username": "u", "//a.test/npm/:_password": "cA==",
		"@s:registry": "https://b.test/s", "@t:registry": "https://b.test/t", "//b.test/s/:username": "u", "//b.test/s/:_password": "cA",
		"//c.test/:_password": "cA==",
	})
	Must(t, err)
	want := map[string]string{"//a.test/": "Basic first", "//a.test/npm/": "Basic first", "//b.test/s/": "Basic dTpw"}
	if diff := cmp.Diff(want, s.credentials); diff != "" {
		t.Error(diff)
	}
	if s.proxies.HTTPSProxy != "" {
		t.Errorf("https goes through %s", s.proxies.HTTPSProxy)
	}
}

func TestBinForms(t *testing.T) {
	files := os.DirFS(Files{"tools/a.js": "", "tools/more/b": "", "tools/.hidden": ""}.Folder(t))
	for text, want := range map[string]map[string]string{
		`{"name":"@s/x","bin":"./cli.js"}`:                     {"x": "cli.js"},
		`{"bin":["bin/a.js"]}`:                                 {"a.js": "bin/a.js"},
		`{"bin":{"@s/x":".\\bin\\x.js","y":"../../y","z":7}}`:  {"x": "bin/x.js", "y": "y"},
		`{"directories":{"bin":"./tools"}}`:                    {"a.js": "tools/a.js", "b": "tools/more/b"},
		`{"bin":{"x":"x.js"},"directories":{"bin":"./tools"}}`: {"x": "x.js"},
		`{"directories":{"bin":"absent"}}`:                     {},
	} {
		var m manifest
		Must(t, json.Unmarshal([]byte(text), &m))
		if diff := cmp.Diff(want, m.bins(files)); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestWorkspacePatterns(t *testing.T) {
	files := Files{"package.json": `{"workspaces":["/apps/*","libs/**","!apps/old","!**/test/**"]}`}
	for _, dir := range []string{"apps/new", "apps/old", "libs/a/b/c", "libs/a/test/x", "other"} {
		files[dir+"/package.json"] = "{}"
	}
	got := slices.Sorted(maps.Keys(readMonorepo(os.DirFS(files.Folder(t))).members))
	if diff := cmp.Diff([]string{"apps/new", "libs/a/b/c"}, got); diff != "" {
		t.Error(diff)
	}
}
