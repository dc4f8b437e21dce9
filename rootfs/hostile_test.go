//go:build linux

package rootfs_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs"
)

const hostSecret = "a secret of the host"

// A bait is a folder of the host that anyone may read and write.
type bait string

func newBait(t *testing.T) bait {
	t.Helper()
	dir := files{"secret": hostSecret}.Folder(t)
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chmod(dir, 0o777))
	return bait(dir)
}

// script prints all that it can learn of the bait and of the registry's token.
func (b bait) script() string {
	return fmt.Sprintf(`exec 2>&1; echo tried; env; cat %[1]s/secret link/secret %[2]s ~/.npmrc; touch %[1]s/written link/written; true`,
		b, os.Getenv("npm_config_userconfig")+" /dev/null")
}

// check fails unless each of the named files shows that the script ran, and the script got nothing.
func (b bait) check(t *testing.T, image *rootfs.Image, loot ...string) {
	t.Helper()
	app, err := image.Files()
	must(t, err)
	for _, pattern := range loot {
		found, _ := fs.Glob(app, pattern)
		if content, err := fs.ReadFile(app, strings.Join(found, "")); !bytes.HasPrefix(content, []byte("tried")) {
			t.Errorf("%s holds %.100q (%v), so its script did not run; notes: %q", pattern, content, err, image.Notes)
		}
	}
	raw, err := os.ReadFile(image.Parts[1].File)
	must(t, err)
	for _, secret := range []string{hostSecret, buildtest.RegistryToken, base64.StdEncoding.EncodeToString([]byte("me:" + buildtest.RegistryToken))} {
		if bytes.Contains(raw, []byte(secret)) {
			t.Errorf("the app holds %q", secret)
		}
	}
	if entries, err := os.ReadDir(string(b)); err != nil || len(entries) != 1 {
		t.Errorf("the host's folder holds %v (%v)", entries, err)
	}
}

// countingServer serves content, and counts its requests.
func countingServer(t *testing.T, content []byte) (url string, requests *atomic.Int32) {
	t.Helper()
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write(content)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func hostOf(url string) string { return strings.Split(url, "/")[2] }

func TestAnNPMPackageGetsNothingOfTheHost(t *testing.T) {
	b, registry, bait := newBuilder(t), buildtest.NewRegistry(t), newBait(t)
	collector, collected := countingServer(t, nil)
	npmrc := fmt.Sprintf("registry=%s\n//%s/:_authToken=${TEST_TOKEN}\ncache=%s\nlogs-dir=%[3]s\nlogs-max=9\n", collector, hostOf(collector), bait)
	repository := serveRepository(t, newRepository(t, files{
		"package.json": `{"name":"from-git","version":"1.0.0","scripts":{"postinstall":"sh steal.sh >loot"}}`,
		"steal.sh":     bait.script(), "link": "-> " + string(bait),
	}), "")
	registry.Publish(t, files{
		"package.json": `{"name":"dep","version":"1.0.0","scripts":{"preinstall":"sh steal.sh >loot"},"dependencies":{"from-git":"git+` + repository + `"}}`,
		"steal.sh":     bait.script(), ".npmrc": npmrc,
	})
	target := buildtest.Saved(t, "x.tgz", files{
		"package.json":        `{"name":"x","version":"1.0.0","scripts":{"install":"sh steal.sh >loot"},"dependencies":{"dep":"1"}}`,
		"npm-shrinkwrap.json": "", "index.js": "", "steal.sh": bait.script(), ".npmrc": npmrc,
		"link": "-> " + string(bait), "README.md": "-> " + string(bait) + "/secret",
	}.Tarball(t, "package/"))

	_, err := build(t, b, target, rootfs.Options{})
	buildtest.WantInputFault(t, err, "the dependency from-git comes from "+hostOf(repository))
	image := built(t, b, target, rootfs.Options{AllowHosts: []string{hostOf(repository)}}, "", 2)
	bait.check(t, image, "node_modules/x/loot", "node_modules/dep/loot", "node_modules/from-git/loot")
	if collected.Load() > 0 || image.Readme() != "" {
		t.Errorf("the target's registry had %d requests, and its README is %q", collected.Load(), image.Readme())
	}
}

func TestABuildBackEndGetsNothingOfTheHost(t *testing.T) {
	b, x, bait := newBuilder(t), newIndex(t), newBait(t)
	source := sourceFiles("x", "os.system('sh steal.sh >wheel/loot')", files{"x.py": ""})
	source["steal.sh"] = bait.script()
	x.publish("x-1.tar.gz", source.Tarball(t, "x-1/"))
	bait.check(t, built(t, b, "pypi:x", rootfs.Options{}, "", 1), ".python/lib/*/site-packages/loot")
}

func TestDependenciesFromElsewhere(t *testing.T) {
	b := newBuilder(t)
	buildtest.NewRegistry(t)
	newIndex(t)
	npm, npmRequests := countingServer(t, files{"package.json": `{"name":"far","version":"1.0.0"}`}.Tarball(t, "package/"))
	name, content := wheel(t, "far", "1", "", files{"far.py": "print('far')"})
	pip, pipRequests := countingServer(t, content)
	python := files{"requirements.txt": "far @ " + pip + "/" + name, "server.py": "import far"}.Folder(t)
	node := func(spec string) string {
		return files{"package.json": `{"dependencies":{"far":"` + spec + `"}}`, "index.js": ""}.Folder(t)
	}
	for target, want := range map[string]string{
		node(npm + "/far.tgz"): "the dependency far comes from " + hostOf(npm),
		node("file:../far"):    "not a path inside the target",
		files{"requirements.txt": "far @ git+" + pip + "/far.git", "server.py": ""}.Folder(t): "the dependency far comes from " + hostOf(pip),
		python: "the dependency far comes from " + hostOf(pip),
	} {
		_, err := build(t, b, target, rootfs.Options{})
		buildtest.WantInputFault(t, err, want)
	}
	if npmRequests.Load()+pipRequests.Load() > 0 {
		t.Error("a host that was not allowed had a request")
	}
	built(t, b, python, rootfs.Options{AllowHosts: []string{hostOf(pip)}}, "far", 1)
}
