//go:build linux

package rootfs

import (
	"os"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-cmp/cmp"

	"proofcell/internal/fault"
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
	const executable = elfMagic + "..."
	for name, c := range map[string]struct {
		files      Files
		argv, fail string
	}{
		"only bin":      {files: Files{"package.json": `{"bin":"cli.js"}`, "cli.js": ""}, argv: "./cli.js"},
		"bin by name":   {files: Files{"package.json": `{"name":"@s/x","bin":{"x":"a","x-mcp":"b"}}`, "a": "", "b": ""}, argv: "./a"},
		"bin with mcp":  {files: Files{"package.json": `{"name":"y","bin":{"x":"a","x-mcp":"b"}}`, "a": "", "b": ""}, argv: "./b"},
		"aliased bin":   {files: Files{"package.json": `{"bin":{"x":"./a","y":"a"}}`, "a": ""}, argv: "./a"},
		"several bins":  {files: Files{"package.json": `{"bin":{"x":"a","y":"b"}}`, "a": "", "b": ""}, argv: "./a"},
		"not the setup": {files: Files{"package.json": `{"bin":{"mcp-setup":"a","mcp-x-server":"b"}}`, "a": "", "b": ""}, argv: "./b"},
		"start script":  {files: Files{"package.json": `{"scripts":{"start":"node lib/a.js stdio"}}`, "lib/a.js": ""}, argv: "node ./lib/a.js stdio"},
		"TypeScript":    {files: Files{"package.json": `{"devDependencies":{"tsx":"4"}}`, "src/index.ts": ""}, argv: "tsx ./src/index.ts"},
		"Go":            {files: Files{"go.mod": "module a.test/x/v2", "cmd/gen/a.go": "package main", "cmd/x/a.go": "package main", "a.go": "//go:build ignore\npackage main"}, argv: "./.bin/x"},
		"bin outside":   {files: Files{"package.json": `{"bin":"../../bin/sh"}`}, fail: "is missing"},
		"unbuilt":       {files: Files{"package.json": `{"bin":"dist/a.js"}`, "helper.py": ""}, fail: "built first"},
		"main":          {files: Files{"package.json": "\ufeff" + `{"main":"lib/x","engines":[]}`, "lib/x.js": ""}, argv: "node ./lib/x.js"},
		"loose script":  {files: Files{"x.mjs": ""}, argv: "node ./x.mjs"},
		"broken JSON":   {files: Files{"package.json": "{"}, fail: "read package.json"},
		"broken TOML":   {files: Files{"pyproject.toml": "["}, fail: "read pyproject.toml"},
		"server.py":     {files: Files{"server.py": "", "util.py": ""}, argv: "python3 ./server.py"},
		"python module": {files: Files{"requirements.txt": "", "src/m/__main__.py": ""}, argv: "python3 -m m"},
		"python script": {files: Files{"pyproject.toml": "[project.scripts]\nx = 'a.b:c.d'"}, argv: "python3 -c import sys; from a.b import c; sys.exit(c.d())"},
		"binary":        {files: Files{"server": executable, "libx.so.1": executable, "notes.py": ""}, argv: "./server"},
		"two binaries":  {files: Files{"a": executable, "b-mcp": executable}, argv: "./b-mcp"},
		"nothing":       {files: Files{"README": ""}, fail: "--command"},
	} {
		t.Run(name, func(t *testing.T) {
			files := os.DirFS(c.files.Folder(t))
			var argv []string
			p, err := recognise(&code{files: files}, Options{})
			if err == nil {
				programs, err := p.programs(files, Options{})
				Must(t, err)
				argv = programs[0].argv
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

func TestPythonRange(t *testing.T) {
	for _, c := range []struct{ specifiers, in, out string }{
		{">=3.10, <3.13", "3.12.9", "3.13.0"},
		{">3.10", "3.10.1", "3.9.1"},
		{"~=3.10", "3.12.0", "3.9.0"},
		{"~=3.10.2", "3.10.9", "3.11.0"},
		{"==3.11.*", "3.11.7", "3.12.0"},
		{">=3.8,!=3.9.*", "3.10.0", "3.9.2"},
	} {
		wanted, err := semver.NewConstraint(pythonRange(c.specifiers))
		Must(t, err)
		if !wanted.Check(semver.MustParse(c.in)) || wanted.Check(semver.MustParse(c.out)) {
			t.Errorf("%q became %q, which should hold %s and not %s", c.specifiers, wanted, c.in, c.out)
		}
	}
}

func TestReadRequirements(t *testing.T) {
	var meta pyproject
	meta.Project.Dependencies = []string{"own[cli] (>=1)"}
	got, err := readRequirements(os.DirFS(Files{
		"requirements.txt": "# note\r\n--index-url https://example.test\r\n-r more/a.txt\r\n-e .\r\na==1 \\\r\n --hash=sha256:00\r\n",
		"more/a.txt":       "b>=2; python_version < '4' # why\n-r ../requirements.txt\n",
	}.Folder(t)), meta)
	Must(t, err)
	if diff := cmp.Diff([]string{"b>=2; python_version < '4'", "a==1   --hash=sha256:00", "own[cli] (>=1)"}, got.lines); diff != "" {
		t.Error(diff)
	}
	for _, line := range []string{"./local", "a @ file:///etc/a.whl", "git+file:///a", "../a", "/etc", "-e lib", "a-1.tar.gz", "-r /etc/passwd", "-r ../x"} {
		if _, err := readRequirements(os.DirFS(Files{"requirements.txt": line}.Folder(t)), meta); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func TestChooseRuntime(t *testing.T) {
	shim := func(version string) string {
		name := Files{"node": "#!/bin/sh\necho >> \"$0.asked\"; echo '{\"exe\":\"/bin/sh\",\"version\":\"" + version + "\"}'"}.Folder(t) + "/node"
		Must(t, os.Chmod(name, 0o755))
		return name
	}
	store, candidates := newStore(t), []string{"/bin/false", shim("18.1.0"), shim("22.3.0")}
	for versions, want := range map[string]string{"": "18.1.0", ">=16": "18.1.0", ">= 20": "22.3.0", "^20 || ^22": "22.3.0", ">=99": "18.1.0", "any": "18.1.0"} {
		found, err := node.choose(t.Context(), store, candidates, versions)
		Must(t, err)
		if found.Version != want {
			t.Errorf("%q chose %s, want %s", versions, found.Version, want)
		}
	}
	if asked, err := os.ReadFile(candidates[1] + ".asked"); len(asked) != 1 {
		t.Errorf("a runtime was asked %d times (%v), want once", len(asked), err)
	}
}
