//go:build linux

package npm

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"proofcell/rootfs/internal/registry"

	"github.com/google/go-cmp/cmp"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// The answers are those of npm 11.
func TestPickVersion(t *testing.T) {
	var listing packument
	buildtest.Must(t, json.Unmarshal([]byte(`{"dist-tags":{"latest":"2.1.0","next":"3.0.0-rc.1","x":"1.0.0","v2":"1.0.0"},"versions":{
		"1.0.0":{},"1.1.0":{"deprecated":""},"1.2.0":{"deprecated":"broken"},"1.3.0-beta.1":{},
		"2.0.0":{"deprecated":false},"2.1.0":{"deprecated":true},"3.0.0-rc.1":{}}}`), &listing))
	for wanted, want := range map[string]string{
		anyVersion: "2.0.0", "latest": "2.1.0", "next": "3.0.0-rc.1", "x": "2.0.0", "v2": "2.0.0", "absent": "",
		"1": "1.1.0", "1.2": "1.2.0", "1.x.x": "1.1.0", "1.2.0": "1.2.0", "=1.2.0": "1.2.0", "v1.2.0": "1.2.0", "1.3.0-beta.1": "1.3.0-beta.1",
		"^1.0.0-alpha": "1.1.0", ">=1.0.0-0": "2.0.0", "~1.3.0-beta": "1.3.0-beta.1", "1.0.0 - 1.2": "1.1.0", "<1.1 || >2.0": "1.0.0", "^4": "",
	} {
		if got := listing.pick(wanted, pickRule{}); got != want {
			t.Errorf("%q gives %q, want %q", wanted, got, want)
		}
	}
}

func TestPickVersionByARule(t *testing.T) {
	var listing packument
	buildtest.Must(t, json.Unmarshal([]byte(`{"dist-tags":{"latest":"3.0.0","old":"1.0.0"},
		"versions":{"1.0.0":{},"2.0.0":{"engines":{"node":">=18"}},"3.0.0":{"engines":{"node":">=22"}},"4.0.0":{"engines":["odd"],"deprecated":"x"}},
		"time":{"1.0.0":"2025-01-01T00:00:00.000Z","2.0.0":"2025-01-02T00:00:00.000Z","3.0.0":"2025-01-03T00:00:00.000Z"}}`), &listing))
	node20 := map[string]string{"node": "20.0.0"}
	for _, c := range []struct {
		wanted string
		rule   pickRule
		want   string
	}{
		{anyVersion, pickRule{}, "3.0.0"},
		{anyVersion, pickRule{tag: "old"}, "1.0.0"},
		{anyVersion, pickRule{engines: node20}, "2.0.0"},
		{"latest", pickRule{engines: node20}, "3.0.0"},
		{"latest", pickRule{before: buildtest.Day(2)}, "2.0.0"},
		{"<4", pickRule{before: buildtest.Day(1)}, "1.0.0"},
		{"3", pickRule{before: buildtest.Day(2)}, ""},
	} {
		if got := listing.pick(c.wanted, c.rule); got != c.want {
			t.Errorf("%q by %+v gives %q, want %q", c.wanted, c.rule, got, c.want)
		}
	}
}

func TestNPMRCSyntax(t *testing.T) {
	t.Setenv("TEST_SET", "v")
	values, err := readNPMRC(buildtest.Files{"npmrc": `a=x\;y\#z\\\q ; note
		b=${TEST_SET} \${TEST_SET} ${TEST_UNSET} [${TEST_UNSET?}]
		c='"a;b"'
		d="a\nb"` + "\re=1\n[section]\nf=1\n",
	}.Folder(t) + "/npmrc")
	buildtest.Must(t, err)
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
	buildtest.Must(t, err)
	want := map[string]string{"//a.test/": "Basic first", "//a.test/npm/": "Basic first", "//b.test/s/": "Basic dTpw"}
	if diff := cmp.Diff(want, s.Credentials); diff != "" {
		t.Error(diff)
	}
	if s.Proxies.HTTPSProxy != "" {
		t.Errorf("https goes through %s", s.Proxies.HTTPSProxy)
	}
}

func TestBinForms(t *testing.T) {
	files := os.DirFS(buildtest.Files{"tools/a.js": "", "tools/more/b": "", "tools/.hidden": ""}.Folder(t))
	for text, want := range map[string]map[string]string{
		`{"name":"@s/x","bin":"./cli.js"}`:                     {"x": "cli.js"},
		`{"bin":["bin/a.js"]}`:                                 {"a.js": "bin/a.js"},
		`{"bin":{"@s/x":".\\bin\\x.js","y":"../../y","z":7}}`:  {"x": "bin/x.js", "y": "y"},
		`{"directories":{"bin":"./tools"}}`:                    {"a.js": "tools/a.js", "b": "tools/more/b"},
		`{"bin":{"x":"x.js"},"directories":{"bin":"./tools"}}`: {"x": "x.js"},
		`{"directories":{"bin":"absent"}}`:                     {},
	} {
		var m manifest
		buildtest.Must(t, json.Unmarshal([]byte(text), &m))
		if diff := cmp.Diff(want, m.bins(files)); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestWorkspacePatterns(t *testing.T) {
	files := buildtest.Files{"package.json": `{"workspaces":[` + strings.Repeat(`"absent/**",`, 300) + `
		".","/apps/*","libs/**","**/a/**/**/z","!apps/old","!**/test/**"]}`}
	want := []string{"a/a/z", "apps/new", "libs", "libs/1/2/3/4/5/6/7", "libs/a/b/c", "x/a/y/y/z"}
	for _, dir := range append([]string{"apps/old", "apps/new/inner", "libs/a/test/x", "libs/node_modules/x", "x/z", "other"}, want...) {
		files[dir+"/package.json"] = "{}"
	}
	files["libs/link"] = "-> ../other"
	r, err := readMonorepo(os.DirFS(files.Folder(t)))
	buildtest.Must(t, err)
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(r.members))); diff != "" {
		t.Error(diff)
	}
}

func TestAnOversizedLockFileIsRefused(t *testing.T) {
	const lockFile = "package-lock.json"
	dir := buildtest.Files{"package.json": "{}", lockFile: "{}"}.Folder(t)
	buildtest.Must(t, os.Truncate(dir+"/"+lockFile, part.MaxText+1))
	_, err := readNodeProject(plugin.Env{}, &plugin.Code{Files: os.DirFS(dir)})
	buildtest.WantInputFault(t, err, lockFile+" is over the limit")
}

func TestNoInstallScriptIsSkippedInSilence(t *testing.T) {
	const name, hooked = "/node_modules/a/package.json", `{"scripts":{"install":"x"}}`
	env, app := plugin.Env{Log: new(part.Log)}, part.NewFileSet()
	app.AddData(name, []byte(hooked+strings.Repeat(" ", part.MaxText)))
	_, _, err := installScripts(env, app, nil)
	buildtest.WantInputFault(t, err, name[1:]+`" is over the limit`)

	app.AddData(name, []byte(hooked))
	for i := range 40 {
		app.AddData(fmt.Sprintf("/node_modules/b%02d/package.json", i), []byte("{"))
	}
	scripts, _, err := installScripts(env, app, nil)
	buildtest.Must(t, err)
	if notes := env.Log.Notes; len(scripts) != 1 || len(notes) != 33 ||
		!strings.HasPrefix(notes[0], "node_modules/b00/package.json cannot be read") || !strings.HasPrefix(notes[32], "further notes") {
		t.Errorf("the scripts are %v, and the notes %q", scripts, notes)
	}
}

// Whatever a listing says, npm is sent to the proxy for each tarball, and the proxy to the user's registry.
func FuzzNPMListing(f *testing.F) {
	f.Add([]byte(`{"name":"a","versions":{"1.0.0":{"dist":{"tarball":"https://r.test/x/a/-/a.tgz","integrity":"sha512-AA=="},"dependencies":{"b":"https://h.test/b.tgz"}}}}`))
	f.Add([]byte(`{"versions":{"../1":{"dist":{}},"2":{"dist":{"tarball":"https://r.test@h.test/a/a.tgz"}},"3":null}}`))
	upstream := &url.URL{Scheme: "https", Host: "r.test", Path: "/"}
	settings := &npmSettings{registries: map[string]*url.URL{"": upstream}}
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
			local, proxied := strings.CutPrefix(record.Dist.Tarball, registry.ProxyURL)
			if from := listing.Files[local].URL; !proxied || !strings.HasPrefix(from, upstream.String()) {
				t.Errorf("%q is at %q, which comes from %q", version, record.Dist.Tarball, from)
			}
		}
	})
}
