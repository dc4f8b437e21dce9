//go:build linux

package manifest

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"proofcell/internal/testing/buildtest"
)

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
		var m Manifest
		buildtest.Must(t, json.Unmarshal([]byte(text), &m))
		if diff := cmp.Diff(want, m.Bins(files)); diff != "" {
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
	r, err := ReadMonorepo(os.DirFS(files.Folder(t)))
	buildtest.Must(t, err)
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(r.Members))); diff != "" {
		t.Error(diff)
	}
}
