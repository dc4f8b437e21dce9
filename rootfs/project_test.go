//go:build linux

package rootfs

import (
	"os"
	"strings"
	"testing"

	"proofcell/internal/fault"
	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

func TestParseTargetRefuses(t *testing.T) {
	for _, ref := range []string{
		"", "npm:", "npm:@scope", "npm:../x", "npm:a/b", "npm:@a/../b", "npm:-g", "npm:a b", "npm:a@", "npm:a@file:../b",
		"npm:a@https://example.test/a.tgz", "npm:a\nb", "no/such/folder", "/dev/null",
		"pypi:", "pypi:-r", "pypi:a/b", "pypi:a@", "pypi:a@https://example.test/a.whl", "pypi:a[", "pypi:a\nb", "absent.whl",
		"git+ssh://example.test/a", "git+ext::sh", "git+file://a/b", "git+https://example.test/a#--upload-pack=x", "git+https://example.test/a#v1:../x",
		"oci:", "oci:./absent", "oci:A B",
	} {
		if _, err := ParseTarget(ref); !fault.IsInput(err) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want an input fault in one line", ref, err)
		}
	}
}

func TestRecognise(t *testing.T) {
	const executable = part.ELFMagic + "..."
	for name, c := range map[string]struct {
		files      buildtest.Files
		argv, fail string
	}{
		"only bin":      {files: buildtest.Files{"package.json": `{"bin":"cli.js"}`, "cli.js": ""}, argv: "./cli.js"},
		"bin by name":   {files: buildtest.Files{"package.json": `{"name":"@s/x","bin":{"x":"a","x-mcp":"b"}}`, "a": "", "b": ""}, argv: "./a"},
		"bin with mcp":  {files: buildtest.Files{"package.json": `{"name":"y","bin":{"x":"a","x-mcp":"b"}}`, "a": "", "b": ""}, argv: "./b"},
		"aliased bin":   {files: buildtest.Files{"package.json": `{"bin":{"x":"./a","y":"a"}}`, "a": ""}, argv: "./a"},
		"several bins":  {files: buildtest.Files{"package.json": `{"bin":{"x":"a","y":"b"}}`, "a": "", "b": ""}, argv: "./a"},
		"not the setup": {files: buildtest.Files{"package.json": `{"bin":{"mcp-setup":"a","mcp-x-server":"b"}}`, "a": "", "b": ""}, argv: "./b"},
		"start script":  {files: buildtest.Files{"package.json": `{"scripts":{"start":"node lib/a.js stdio"}}`, "lib/a.js": ""}, argv: "node ./lib/a.js stdio"},
		"TypeScript":    {files: buildtest.Files{"package.json": `{"devDependencies":{"tsx":"4"}}`, "src/index.ts": ""}, argv: "tsx ./src/index.ts"},
		"Go":            {files: buildtest.Files{"go.mod": "module a.test/x/v2", "cmd/gen/a.go": "package main", "cmd/x/a.go": "package main", "a.go": "//go:build ignore\npackage main"}, argv: "./.bin/x"},
		"bin outside":   {files: buildtest.Files{"package.json": `{"bin":"../../bin/sh"}`}, fail: "is missing"},
		"unbuilt":       {files: buildtest.Files{"package.json": `{"bin":"dist/a.js"}`, "helper.py": ""}, fail: "built first"},
		"main":          {files: buildtest.Files{"package.json": "\ufeff" + `{"main":"lib/x","engines":[]}`, "lib/x.js": ""}, argv: "node ./lib/x.js"},
		"loose script":  {files: buildtest.Files{"x.mjs": ""}, argv: "node ./x.mjs"},
		"broken JSON":   {files: buildtest.Files{"package.json": "{"}, fail: "read package.json"},
		"broken TOML":   {files: buildtest.Files{"pyproject.toml": "["}, fail: "read pyproject.toml"},
		"server.py":     {files: buildtest.Files{"server.py": "", "util.py": ""}, argv: "python3 ./server.py"},
		"python module": {files: buildtest.Files{"requirements.txt": "", "src/m/__main__.py": ""}, argv: "python3 -m m"},
		"python script": {files: buildtest.Files{"pyproject.toml": "[project.scripts]\nx = 'a.b:c.d'"}, argv: "python3 -c import sys; from a.b import c; sys.exit(c.d())"},
		"binary":        {files: buildtest.Files{"server": executable, "libx.so.1": executable, "notes.py": ""}, argv: "./server"},
		"two binaries":  {files: buildtest.Files{"a": executable, "b-mcp": executable}, argv: "./b-mcp"},
		"nothing":       {files: buildtest.Files{"README": ""}, fail: "--command"},
	} {
		t.Run(name, func(t *testing.T) {
			files := os.DirFS(c.files.Folder(t))
			var argv []string
			p, err := recognise(&plugin.Code{Files: files}, plugin.Options{})
			if err == nil {
				programs, err := p.Programs(files, plugin.Options{})
				buildtest.Must(t, err)
				argv = programs[0].Argv
			}
			if got := strings.Join(argv, " "); got != c.argv {
				t.Errorf("starts with %q (%v), want %q", got, err, c.argv)
			}
			if c.fail != "" && (!fault.IsInput(err) || !strings.Contains(err.Error(), c.fail)) {
				t.Errorf("got %v, want an input fault with %q", err, c.fail)
			}
		})
	}
}
