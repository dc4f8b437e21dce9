//go:build linux

package rootfs_test

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs"
)

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.test"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func newRepository(t *testing.T, content files) string {
	t.Helper()
	buildtest.NeedProgram(t, "git")
	dir := content.Folder(t)
	git(t, dir, "init", "--quiet")
	git(t, dir, "add", ".")
	git(t, dir, "commit", "--quiet", "--message=first")
	return dir
}

// serveRepository returns the URL of dir at git's own HTTP server.
func serveRepository(t *testing.T, dir, password string) string {
	t.Helper()
	backend := &cgi.Handler{
		Path: filepath.Join(git(t, dir, "--exec-path"), "git-http-backend"), Root: "/repo.git",
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/repo.git"
}

func TestGitWorkspace(t *testing.T) {
	b, registry := newBuilder(t), buildtest.NewRegistry(t)
	registry.Publish(t, files{
		"package.json": `{"name":"compiler","version":"1.0.0","bin":{"compile":"c.sh"}}`,
		"c.sh":         "#!/bin/sh\nmkdir dist && cp src/index.ts dist/index.js",
	})
	url := serveRepository(t, newRepository(t, files{
		"package.json":                 `{"workspaces":["packages/*"],"dependencies":{"other":"*"},"devDependencies":{"compiler":"1"}}`,
		"packages/other/package.json":  `{"name":"other","dependencies":{"absent":"1"}}`,
		"packages/shared/package.json": `{"name":"shared","version":"1.0.0","main":"dist/index.js","scripts":{"build":"compile"}}`,
		"packages/shared/src/index.ts": `module.exports = "shared"`,
		"packages/server/package.json": `{"name":"server","bin":"dist/index.js","scripts":{"build":"compile"},"dependencies":{"shared":"workspace:^"}}`,
		"packages/server/src/index.ts": `console.log(require("shared"))`,
	}), "password")
	image := built(t, b, "git+"+strings.Replace(url, "//", "//me:password@", 1)+"#:packages/server", rootfs.Options{}, "shared", 1)
	if image.Own != "packages/server" || image.Name != "server" || strings.Contains(image.Ref, "password") {
		t.Errorf("the image is %+v", image)
	}
	_, err := build(t, b, "git+"+url, rootfs.Options{})
	buildtest.WantInputFault(t, err, "401")
}

func TestABranchIsClonedOnlyWhenItHasMoved(t *testing.T) {
	dir := newRepository(t, files{"run.sh": "echo first"})
	git(t, dir, "tag", "--annotate", "--message=one", "v1")
	url, b, clones := serveRepository(t, dir, ""), newBuilder(t), 0
	b.Progress = func(step string) { clones += strings.Count(step, "cloning") }
	expect := func(ref, output string, want int) {
		t.Helper()
		if built(t, b, "git+"+url+ref, rootfs.Options{Command: []string{"./run.sh"}}, output, 0); clones != want {
			t.Errorf("after %q there were %d clones, want %d", ref, clones, want)
		}
	}
	expect("", "first", 1)
	expect("#v1", "first", 1)
	must(t, os.WriteFile(dir+"/run.sh", []byte("echo second"), 0o644))
	git(t, dir, "commit", "--quiet", "--all", "--message=second")
	expect("", "second", 2)
}

func TestLocalRepository(t *testing.T) {
	dir := newRepository(t, files{"sub/run.sh": "echo first"})
	first := git(t, dir, "rev-parse", "HEAD")
	git(t, dir, "tag", "--annotate", "--message=one", "v1")
	must(t, os.WriteFile(dir+"/sub/run.sh", []byte("echo second"), 0o644))
	git(t, dir, "commit", "--quiet", "--all", "--message=second")
	must(t, os.WriteFile(dir+"/.git/config", []byte("[git would stop at this"), 0o644))

	b, options := newBuilder(t), rootfs.Options{Command: []string{"./run.sh"}}
	for ref, want := range map[string]string{"": "second", "v1": "first", first: "first", first[:8]: "first"} {
		built(t, b, fmt.Sprintf("git+file://%s#%s:sub", dir, ref), options, want, 0)
	}
	for ref, want := range map[string]string{dir + "#v2": "no branch, tag or commit v2", dir + "#v1:absent": "no folder", t.TempDir(): "not a git repository"} {
		_, err := build(t, b, "git+file://"+ref, options)
		buildtest.WantInputFault(t, err, want)
	}
}
