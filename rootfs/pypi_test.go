//go:build linux

package rootfs_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs"
)

// An index is a private package index, which pip's settings name.
type index struct {
	*httptest.Server
	mu       sync.Mutex
	listings map[string][]map[string]any
	files    map[string][]byte
}

func newIndex(t *testing.T) *index {
	t.Helper()
	buildtest.NeedProgram(t, "python3")
	return useIndex(t, emptyIndex(t))
}

// useIndex makes x the index of pip's settings, and leaves uv with none.
func useIndex(t *testing.T, x *index) *index {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "UV_") || strings.HasPrefix(name, "PIP") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("UV_CONFIG_FILE", os.DevNull)
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("PIP_INDEX_URL", x.withLogin())
	return x
}

func (x *index) withLogin() string {
	return strings.Replace(x.URL, "//", "//me:"+buildtest.RegistryToken+"@", 1) + "/simple"
}

// emptyIndex returns one that no settings name.
func emptyIndex(t *testing.T) *index {
	t.Helper()
	x := &index{listings: map[string][]map[string]any{}, files: map[string][]byte{}}
	x.Server = httptest.NewServer(x)
	t.Cleanup(x.Close)
	return x
}

func (x *index) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch _, password, _ := r.BasicAuth(); {
	case password != buildtest.RegistryToken:
		w.WriteHeader(http.StatusUnauthorized)
	case x.listings[path.Base(r.URL.Path)] != nil:
		w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
		_ = json.NewEncoder(w).Encode(map[string]any{"files": x.listings[path.Base(r.URL.Path)]})
	case x.files[path.Base(r.URL.Path)] != nil:
		_, _ = w.Write(x.files[path.Base(r.URL.Path)])
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (x *index) publish(file string, content []byte) {
	x.mu.Lock()
	defer x.mu.Unlock()
	name, _, _ := strings.Cut(file, "-")
	name = strings.ReplaceAll(name, "_", "-")
	x.files[file] = content
	x.listings[name] = append(x.listings[name], map[string]any{
		"filename": file, "url": "/files/" + file, "hashes": map[string]string{"sha256": fmt.Sprintf("%x", sha256.Sum256(content))},
		"upload-time": buildtest.Day(len(x.listings[name]) + 1),
	})
}

// wheelFiles adds to content what makes it a wheel. metadata follows the name and version.
func wheelFiles(name, version, metadata string, content files) files {
	info := name + "-" + version + ".dist-info/"
	content[info+"METADATA"] = fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n%s", name, version, metadata)
	content[info+"WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
	content[info+"RECORD"] = strings.Join(slices.Sorted(maps.Keys(content)), ",,\n") + ",,\n"
	return content
}

func wheel(t *testing.T, name, version, metadata string, content files) (string, []byte) {
	t.Helper()
	return name + "-" + version + "-py3-none-any.whl", wheelFiles(name, version, metadata, content).Zip(t)
}

// sourceFiles returns a project whose own build back end runs hook, and then makes
// a wheel of the folder "wheel".
func sourceFiles(name, hook string, content files) files {
	source := files{
		"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n" +
			"[project]\nname = '" + name + "'\nversion = '1'\ndynamic = ['dependencies']",
		"backend.py": "import os, shutil, subprocess\ndef build_wheel(out, *_, **__):\n    " + hook +
			"\n    name = '" + name + "-1-py3-none-any.whl'\n    shutil.move(shutil.make_archive('/tmp/w', 'zip', 'wheel'), out + '/' + name)\n    return name\n",
	}
	for file, text := range wheelFiles(name, "1", "", content) {
		source["wheel/"+file] = text
	}
	return source
}

func TestPyPIPackage(t *testing.T) {
	b, x := newBuilder(t), newIndex(t)
	for _, version := range []string{"1", "2"} {
		x.publish(wheel(t, "dep", version, "", files{"dep.py": "version = " + version, "certifi/cacert.pem": ""}))
	}
	x.publish(wheel(t, "more", "1", "", files{"more.py": ""}))
	for _, version := range []string{"1.9", "1.10", "2.0rc1"} {
		x.publish(wheel(t, "my_server", version, "Provides-Extra: x\nRequires-Dist: dep; extra == 'x'\n\nThe README.", files{
			"mine/__main__.py": "print('module')",
			"mine/cli.py":      "import dep, os\ndef main(): print(dep.version, os.path.exists(dep.__cached__))",
			"my_server-" + version + ".dist-info/entry_points.txt": "[console_scripts]\nacme.mcp = mine.cli:main\n",
		}))
	}
	image := built(t, b, "pypi:My.Server[x]", rootfs.Options{}, "2 True", 0)
	sameAgain(t, b, image)
	app, err := image.Files()
	must(t, err)
	compiled, _ := fs.Glob(app, ".python/lib/*/site-packages/__pycache__/dep.*.pyc")
	bundles, _ := fs.Glob(app, ".python/lib/*/site-packages/certifi/*.pem")
	if to, err := fs.ReadLink(app, strings.Join(bundles, "")); len(compiled) != 1 || to != "/etc/ssl/certs/ca-certificates.crt" {
		t.Errorf("the bytecode is %q, and certifi's bundle leads to %q (%v)", compiled, to, err)
	}
	if _, err := fs.Stat(app, image.Own+"/mine/cli.py"); err != nil || image.Version != "1.10" || image.Readme() != "The README." ||
		image.Integrity != "verified" || !image.Published.Equal(buildtest.Day(2)) {
		t.Errorf("the image is %+v (%v)", image, err)
	}
	image.Launch = image.Alternatives[0]
	expect(t, b.Runner, image, "module")

	options := rootfs.Options{Before: buildtest.Day(1), Requires: []string{"more"}, Command: []string{"python", "-c", "import more, dep; print(dep.version)"}}
	built(t, b, "pypi:my-server[x]@1.9", options, "1", 0)

	_, err = build(t, b, "pypi:absent", rootfs.Options{})
	buildtest.WantInputFault(t, err, "has no package absent")
	_, err = build(t, b, "pypi:my-server@3", rootfs.Options{})
	buildtest.WantInputFault(t, err, "its latest is 1.10")
	x.files["more-1-py3-none-any.whl"][0]++
	if _, err := build(t, b, "pypi:more", rootfs.Options{}); !errors.As(err, new(*rootfs.IntegrityError)) {
		t.Errorf("got %v for a changed wheel, want a wrong hash", err)
	}

	x.Close()
	b.Progress = func(step string) { t.Errorf("a warm build was %s", step) }
	_, err = build(t, b, "pypi:my-server[x]@1.10", rootfs.Options{})
	must(t, err)
}

func TestWheelWithASourceDependency(t *testing.T) {
	buildtest.NeedProgram(t, "gcc")
	b, x := newBuilder(t), newIndex(t)
	source := sourceFiles("fast", "subprocess.check_call('gcc -shared -fPIC fast.c -o wheel/fast.so'.split())", files{})
	source["fast.c"] = `#include <Python.h>
		static PyModuleDef m = {PyModuleDef_HEAD_INIT, "fast", "compiled"};
		PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&m); }`
	x.publish("fast-1.tar.gz", source.Tarball(t, "fast-1/"))
	name, content := wheel(t, "x", "1", "Requires-Dist: fast\n", files{"x-1.data/scripts/serve": "#!python\nimport fast; print(fast.__doc__)"})
	built(t, b, buildtest.Saved(t, name, content), rootfs.Options{}, "compiled", 1)
}

func TestPythonFolder(t *testing.T) {
	b, x := newBuilder(t), newIndex(t)
	x.publish(wheel(t, "dep", "1", "", files{"dep.py": "word = 'wheel'"}))
	built(t, b, files{
		"pyproject.toml": "[project]\nname = 'my-server'\nversion = '0.3'\ndependencies = ['dep']\nscripts = {x = 'mine:main'}",
		"src/mine.py": "import asyncio, ctypes, dep, importlib.metadata as m, sqlite3, ssl, sys\n" +
			"def main(): print(dep.word, m.version('my-server'), sys.prefix)",
	}.Folder(t), rootfs.Options{}, "wheel 0.3 /opt/python", 0)
	built(t, b, sourceFiles("x", "pass", files{"x/__main__.py": "print('built')"}).Folder(t), rootfs.Options{}, "built", 1)
}
