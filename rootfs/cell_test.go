//go:build linux

package rootfs_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"proofcell/internal/cache"
	"proofcell/internal/testenv"
	"proofcell/rootfs"
)

var must = rootfs.Must

func newBuilder(t *testing.T) *rootfs.Builder {
	t.Helper()
	store, err := cache.At(t.TempDir())
	must(t, err)
	return &rootfs.Builder{Cache: store, Runner: testenv.Runner(t)}
}

func build(t *testing.T, b *rootfs.Builder, ref string, options rootfs.Options) (*rootfs.Image, error) {
	t.Helper()
	target, err := rootfs.ParseTarget(ref)
	must(t, err)
	image, err := b.Build(t.Context(), target, options)
	if err == nil {
		t.Cleanup(func() { must(t, image.Close()) })
	}
	return image, err
}

// expect starts an image in a cell, and compares what it prints.
func expect(t *testing.T, runner rootfs.Runner, image *rootfs.Image, want string) {
	t.Helper()
	launch := image.Launch
	// A runner gives the output only of a step that fails.
	launch.Argv = append([]string{"/bin/sh", "-c", `"$@" 2>&1; exit 1`, "sh"}, launch.Argv...)
	err := runner.Run(t.Context(), rootfs.Step{Parts: image.Parts, Launch: launch})
	step, ok := errors.AsType[*rootfs.StepError](err)
	if !ok {
		t.Fatal(err)
	}
	if got := strings.TrimSpace(step.Log); got != want {
		t.Errorf("it printed %q, want %q", got, want)
	}
}

func TestBaseWorksOnEveryBackEnd(t *testing.T) {
	rootfs.NeedProgram(t, "git")
	// The folder stays, since the emulated host runs the test again.
	dir := testenv.Dir(t, "rootfs-base")
	must(t, os.WriteFile(dir+"/run.sh", []byte(`#!/bin/sh
		echo a | sed s/a/b/ | awk '{print $1}' | gzip | gunzip | grep b
		id -un; TZ=Asia/Tokyo date -d @0 +%H; printf é | LC_ALL=C.UTF-8 wc -m
		git init -q /tmp/r 2>/dev/null && ls /tmp/r/.git/info && git -C /tmp/r submodule status`), 0o644))
	image := testenv.Image(t, dir, rootfs.Options{With: []string{"git"}, Command: []string{"./run.sh"}})
	testenv.EachBackend(t, func(t *testing.T, backend string) {
		expect(t, testenv.Sandbox(t, backend), image, "b\nuser\n09\n1\nexclude")
	})
}

func TestDynamicBinary(t *testing.T) {
	rootfs.NeedProgram(t, "openssl")
	program, err := os.ReadFile("/usr/bin/openssl")
	must(t, err)
	b := newBuilder(t)
	image, err := build(t, b, rootfs.Files{"server": string(program)}.Folder(t), rootfs.Options{})
	must(t, err)
	image.Launch.Argv = append(image.Launch.Argv, "prime", "7")
	expect(t, b.Runner, image, "7 (7) is prime")
}

func TestNodeDependencies(t *testing.T) {
	b, registry := newBuilder(t), rootfs.NewRegistry(t)
	const script = `"scripts":{"postinstall":"echo module.exports=0 > index.js"}`
	for _, version := range []string{"1.0.0", "1.1.0"} {
		registry.Publish(t, rootfs.Files{"package.json": `{"name":"dep","version":"` + version + `",` + script + `}`, "index.js": "module.exports='" + version + "'"})
	}
	registry.Publish(t, rootfs.Files{"package.json": `{"name":"native","version":"1.0.0","os":["linux"]}`, "index.js": "module.exports='native'"})
	server := func(more rootfs.Files) rootfs.Files {
		more["package.json"] = `{"name":"@s/x","version":"1.0.0","bin":"x.js","dependencies":{"dep":"^1"},
			"optionalDependencies":{"native":"1"},"devDependencies":{"private":"workspace:*"}}`
		more["x.js"] = `#!/usr/bin/env node
			require("fs").writeFileSync("written", "")
			console.log(require("dep"), require("native"), Object.keys(require("./package.json").devDependencies)[0])`
		more[".npmrc"] = "ignore-scripts=false\nomit=optional\ndry-run=true\n"
		return more
	}
	const lock = `{"lockfileVersion":3,"packages":{"node_modules/dep":{"version":"1.0.0","resolved":"https://elsewhere.test/a/dep/-/dep-1.0.0.tgz"}}}`
	registry.Publish(t, server(rootfs.Files{}))

	registry.Break("native")
	if _, err := build(t, b, "npm:@s/x", rootfs.Options{}); err == nil || !strings.Contains(err.Error(), "500") {
		t.Errorf("got %v when an optional package was out of reach, want the outage", err)
	}
	registry.Break("")

	for name, c := range map[string]struct{ ref, want string }{
		"package":    {"npm:@s/x", "1.1.0 native private"},
		"lock":       {server(rootfs.Files{"package-lock.json": lock, "node_modules/dep/index.js": ""}).Folder(t), "1.0.0 native private"},
		"stale lock": {server(rootfs.Files{"package-lock.json": strings.ReplaceAll(lock, "1.0.0", "1.0.9")}).Folder(t), "1.1.0 native private"},
	} {
		t.Run(name, func(t *testing.T) {
			image, err := build(t, b, c.ref, rootfs.Options{})
			must(t, err)
			expect(t, b.Runner, image, c.want)
			if raw, err := os.ReadFile(image.Parts[1].File); err != nil || bytes.Contains(raw, []byte(rootfs.RegistryToken)) {
				t.Errorf("the app holds the registry's token (%v)", err)
			}
		})
	}

	_, err := build(t, b, rootfs.Files{"package.json": `{"dependencies":{"absent":"1"}}`, "index.js": ""}.Folder(t), rootfs.Options{})
	if !errors.As(err, new(*rootfs.StepError)) || !strings.Contains(err.Error(), "absent") {
		t.Errorf("got %v, want a failed step that names the package", err)
	}

	registry.Close()
	b.Runner = nil
	_, err = build(t, b, "npm:@s/x@1.0.0", rootfs.Options{})
	must(t, err)
}

func TestPythonDependencies(t *testing.T) {
	rootfs.NeedProgram(t, "python3")
	var wheel bytes.Buffer
	w := zip.NewWriter(&wheel)
	for name, content := range map[string]string{
		"dep.py":                   "word = 'wheel'",
		"dep-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1\n",
		"dep-1.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"dep-1.dist-info/RECORD":   "",
	} {
		f, err := w.Create(name)
		must(t, err)
		_, err = f.Write([]byte(content))
		must(t, err)
	}
	must(t, w.Close())
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "secret":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/simple/dep/":
			_, _ = fmt.Fprint(w, `<a href="/dep-1-py3-none-any.whl">dep</a>`)
		default:
			_, _ = w.Write(wheel.Bytes())
		}
	}))
	defer index.Close()
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("PIP_EXTRA_INDEX_URL", "")
	t.Setenv("PIP_INDEX_URL", strings.Replace(index.URL, "//", "//me:secret@", 1)+"/simple")

	b := newBuilder(t)
	image, err := build(t, b, rootfs.Files{
		"pyproject.toml": "[project]\nname = 'my-server'\nversion = '0.3'\ndependencies = ['dep']\nscripts = {x = 'mine:main'}",
		"src/mine.py": "import asyncio, ctypes, dep, importlib.metadata as m, sqlite3, ssl, sys\n" +
			"def main(): print(dep.word, m.version('my-server'), sys.prefix)",
	}.Folder(t), rootfs.Options{})
	must(t, err)
	expect(t, b.Runner, image, "wheel 0.3 /opt/python")
}
