//go:build linux

package rootfs_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs"
)

func compare(t *testing.T, b *rootfs.Builder, dir string, want rootfs.Certified) rootfs.Comparison {
	t.Helper()
	target, err := rootfs.ParseTarget(dir)
	must(t, err)
	c, err := b.Compare(t.Context(), target, want, false)
	must(t, err)
	return c
}

func expectRefusal(t *testing.T, c rootfs.Comparison, text string) {
	t.Helper()
	if !strings.Contains(c.Unaudited, text) {
		t.Errorf("got %+v, want the refusal %q", c, text)
	}
}

// certifiedFolder returns a folder with more than was audited, and what the certificate says.
func certifiedFolder(t *testing.T, b *rootfs.Builder, added files) (string, rootfs.Certified) {
	t.Helper()
	content := files{"package.json": `{"dependencies":{"a":"1"}}`, "tools.py": "WORD = 'audited'\n"}
	want := rootfs.Certified{Digest: compare(t, b, content.Folder(t), rootfs.Certified{}).Digest, Time: buildtest.Day(1)}
	maps.Copy(content, added)
	return content.Folder(t), want
}

func TestAddedCodeIsNotCertified(t *testing.T) {
	b := newBuilder(t)
	const script = `console.log("added")`
	for _, added := range []files{
		{".env.js": script},
		{".env.js": "-> tools.py"},
		{"tools.key": script},
		{"tools.key": "module.exports = 1"},
		{"tools.pem": "// PRIVATE KEY-----\n" + script},
		{".env": "NODE_OPTIONS=--require=./tools.py"},
		{".env": "/*\n#*/ a = 1"},
		{".npmrc": "script-shell=./tools.py"},
		{".vscode/x.js": script},
		{".git/index.js": script},
		{"credentials.json/package.json": `{"main":"a.txt"}`},
		{"json/pyvenv.cfg": "", "json/__init__.py": ""},
		{"__pycache__/other.pyc": ""},
		{"node_modules/a/index.js": script},
		{".venv/pyvenv.cfg": "", ".venv/lib/a.pth": "import a"},
		{"report.html": "<!doctype html>\n<script></script>"},
		{"report.txt": "PASS  =1; run() //  (no score, risk unknown, 1 s)\n"},
		{"report.js": "## ✅ PASS: `a`"},
		{"report.json": `{"schema": 1, "verdict": "pass", "main": "a.txt"}`},
	} {
		dir, want := certifiedFolder(t, b, added)
		for _, want.FilesOnly = range []bool{false, true} {
			if c := compare(t, b, dir, want); c.Digest == want.Digest && c.Unaudited == "" {
				t.Errorf("%q passes for %+v", added, want)
			}
		}
	}
}

func TestWhatHonestUseAddsIsSpared(t *testing.T) {
	b := newBuilder(t)
	dir, want := certifiedFolder(t, b, files{
		".env":                   "# Get a key (free)\nexport API_KEY=abc\nNAME=\"Shop (test)\"\n",
		".env.example":           "API_KEY=\n",
		".npmrc":                 "//npm.example/:_authToken=${TOKEN}\n",
		"signing.key":            "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n",
		"client.p12":             "0\x82(`",
		"credentials.json":       `{"key":"(a)"}`,
		".vscode/settings.json":  "{ // (a)\n}",
		".git/refs/heads/a.js":   "",
		".git/hooks/pre-push.sh": "",

		"__pycache__/gone.cpython-311.pyc":             "",
		"__pycache__/tools.cpython-311-pytest-8.0.pyc": "",
	})
	if c := compare(t, b, dir, want); c.Digest != want.Digest || c.Unaudited != "" {
		t.Errorf("got %+v, want %s", c, want.Digest)
	}
}

func TestCodeThatWasThereAtTheAudit(t *testing.T) {
	b := newBuilder(t)
	dir, earlier := certifiedFolder(t, b, files{".claude/hook.py": "", "node_modules/a/index.js": ""})
	earlier.Time = time.Now().Add(time.Second)
	if c := compare(t, b, dir, earlier); c.Digest == earlier.Digest {
		t.Errorf("the certificate of a folder without the hook gives %+v", c)
	}
	earlier.FilesOnly = true
	if c := compare(t, b, dir, earlier); c.Digest != earlier.Digest || c.Unaudited != "" || len(c.Unchecked) != 2 {
		t.Errorf("a digest of the files alone gives %+v", c)
	}

	own := rootfs.Certified{Digest: compare(t, b, dir, rootfs.Certified{}).Digest, Time: earlier.Time}
	if c := compare(t, b, dir, own); c.Unaudited != "" {
		t.Errorf("the unchanged folder gives %+v", c)
	}
	must(t, os.WriteFile(dir+"/.claude/hook.py", []byte("changed"), 0o644))
	if c := compare(t, b, dir, own); c.Digest == own.Digest {
		t.Error("a change to the hook leaves the digest as it was")
	}

	_, err := build(t, b, files{"index.js": `try { require("./.env") } catch {}`, ".env.js": ""}.Folder(t), rootfs.Options{})
	wantMismatch(t, err, "index.js loads .env.js")
}

func TestBytecodeMustBeOfItsSource(t *testing.T) {
	buildtest.NeedProgram(t, "python3")
	b := newBuilder(t)
	dir, want := certifiedFolder(t, b, nil)
	source := filepath.Join(dir, "tools.py")
	compile := func(code, mode string) {
		t.Helper()
		must(t, os.WriteFile(source, []byte(code), 0o644))
		must(t, exec.CommandContext(t.Context(), "python3", "-m", "compileall", "-qf", "--invalidation-mode", mode, source).Run())
		must(t, os.WriteFile(source, []byte("WORD = 'audited'\n"), 0o644))
	}
	for _, code := range []string{"WORD = 'audited'\n", "WORD = 'of an earlier and longer source'\n"} {
		compile(code, "timestamp")
		if c := compare(t, b, dir, want); c.Digest != want.Digest || c.Unaudited != "" {
			t.Errorf("%q gives %+v", code, c)
		}
	}
	for _, mode := range []string{"timestamp", "unchecked-hash"} {
		compile("WORD = 'swapped'\n", mode)
		expectRefusal(t, compare(t, b, dir, want), "is not what its source compiles to")
	}

	dir, want = certifiedFolder(t, b, files{"__pycache__/tools.cpython-399.pyc": "0000\x01\x00\x00\x0000000000"})
	expectRefusal(t, compare(t, b, dir, want), "no such Python")
}
