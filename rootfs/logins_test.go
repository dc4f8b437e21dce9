//go:build linux

package rootfs_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs"
)

const publicRegistries = "PROOFCELL_PUBLIC_REGISTRIES"

func wantMismatch(t *testing.T, err error, text string) {
	t.Helper()
	if mismatch, ok := errors.AsType[*rootfs.MismatchError](err); !ok || !strings.Contains(mismatch.Error(), text) {
		t.Errorf("got %v, want a mismatch with %q", err, text)
	}
}

// behindLogin serves a handler to the user "me" with the password "password", and returns its URL.
func behindLogin(t *testing.T, handler http.Handler) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "password" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func withLogin(url string) string { return strings.Replace(url, "//", "//me:password@", 1) }

// expectPrivate builds a target as the user, which fills the cache, and then as a stranger, who
// must not get it unless the operator lists public as a public registry.
func expectPrivate(t *testing.T, b *rootfs.Builder, ref string, options rootfs.Options, public string) {
	t.Helper()
	t.Setenv(publicRegistries, "")
	_, err := build(t, b, ref, options)
	must(t, err)

	options.Untrusted = true
	_, err = build(t, b, ref, options)
	wantMismatch(t, err, publicRegistries)

	t.Setenv(publicRegistries, "other.example, "+public)
	_, err = build(t, b, ref, options)
	must(t, err)

	t.Setenv(publicRegistries, public+"-sibling")
	_, err = build(t, b, ref, options)
	wantMismatch(t, err, publicRegistries)
}

func TestAStrangerGetsNothingPrivate(t *testing.T) {
	b := newBuilder(t)
	t.Run("npm", func(t *testing.T) {
		r := buildtest.NewRegistry(t)
		r.Publish(t, files{"package.json": `{"name":"private","version":"1.0.0"}`, "index.js": ""})
		expectPrivate(t, b, "npm:private@1.0.0", rootfs.Options{}, r.URL+"/npm")
		// npm would go on without an optional package.
		dependent := files{"package.json": `{"optionalDependencies":{"private":"1"}}`, "index.js": ""}
		expectPrivate(t, b, dependent.Folder(t), rootfs.Options{}, r.URL+"/npm")
	})

	t.Run("PyPI by netrc", func(t *testing.T) {
		buildtest.NeedProgram(t, "python3")
		const wheel = "private-1.0-py3-none-any.whl"
		url := behindLogin(t, http.FileServer(http.Dir(files{
			"pypi/simple/private/index.html": `<a href="../../` + wheel + `">` + wheel + `</a>`,
			"pypi/" + wheel: string(files{
				"private/__main__.py":            "",
				"private-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: private\nVersion: 1.0\n",
				"private-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
				"private-1.0.dist-info/RECORD":   "",
			}.Zip(t)),
		}.Folder(t))))
		t.Setenv("NETRC", buildtest.Saved(t, "netrc", []byte("machine 127.0.0.1 login me password password\n")))
		t.Setenv("PIP_INDEX_URL", url+"/pypi/simple")
		t.Setenv("UV_DEFAULT_INDEX", url+"/pypi/simple")
		expectPrivate(t, b, "pypi:private@1.0", rootfs.Options{Command: []string{"python", "-m", "private"}}, url+"/pypi")
	})

	t.Run("git", func(t *testing.T) {
		dir := newRepository(t, files{"run.sh": ""})
		url := serveRepository(t, dir, "password")
		commit, options := "#"+git(t, dir, "rev-parse", "HEAD"), rootfs.Options{Command: []string{"./run.sh"}}
		expectPrivate(t, b, "git+"+withLogin(url)+commit, options, url)
		options.Untrusted = true
		_, err := build(t, b, "git+"+url+commit, options)
		buildtest.WantInputFault(t, err, "401")
	})

	t.Run("OCI", func(t *testing.T) {
		host := strings.TrimPrefix(behindLogin(t, registry.New(registry.Logger(log.New(io.Discard, "", 0)))), "http://")
		t.Setenv("DOCKER_CONFIG", files{
			"config.json": fmt.Sprintf(`{"auths":{%q:{"username":"me","password":"password"}}}`, host),
		}.Folder(t))
		image := imageOf(t, runtime.GOARCH, v1.Config{Cmd: []string{"/run"}}, layerOf(t, files{"run": ""}))
		digest, err := image.Digest()
		must(t, err)
		ref, err := name.ParseReference(host + "/team/private@" + digest.String())
		must(t, err)
		must(t, remote.Write(ref, image, remote.WithAuth(&authn.Basic{Username: "me", Password: "password"})))
		expectPrivate(t, b, "oci:"+ref.String(), rootfs.Options{}, host+"/team")
	})

	// A Go module's file is cached by its address, with no request that a proxy could refuse.
	t.Run("Go", func(t *testing.T) {
		const goMod = "module example.test/private\n"
		url := behindLogin(t, http.FileServer(http.Dir(files{
			"go/example.test/private/@v/v1.0.0.mod": goMod,
			"go/example.test/private/@v/v1.0.0.zip": string(files{
				"example.test/private@v1.0.0/go.mod": goMod, "example.test/private@v1.0.0/a.go": "package private",
			}.Zip(t)),
		}.Folder(t))))
		t.Setenv("GOPROXY", withLogin(url)+"/go")
		t.Setenv("GONOPROXY", "none")
		t.Setenv(publicRegistries, "")
		dir := files{
			"go.mod":  "module example.test/server\ngo 1.21\nrequire example.test/private v1.0.0",
			"main.go": "package main\nimport _ `example.test/private`\nfunc main() {}",
		}.Folder(t)
		_, err := build(t, b, dir, rootfs.Options{})
		must(t, err)
		_, err = build(t, b, dir, rootfs.Options{Untrusted: true})
		wantMismatch(t, err, publicRegistries)
	})
}

func TestAListedHashIsEnforced(t *testing.T) {
	b, r := newBuilder(t), buildtest.NewRegistry(t)
	packed := r.Publish(t, files{"package.json": `{"name":"listed","version":"1.0.0"}`, "index.js": ""})
	var options rootfs.Options
	options.Launcher.SHA256 = fmt.Sprintf("%x", sha256.Sum256(packed))
	_, err := build(t, b, "npm:listed@1.0.0", options)
	must(t, err)

	options.Launcher.SHA256 = strings.Repeat("0", 64)
	image := imageOf(t, runtime.GOARCH, v1.Config{Cmd: []string{"/run"}}, layerOf(t, files{"run": ""}))
	for _, ref := range []string{"npm:listed@1.0.0", "oci:" + writeLayout(t, t.TempDir(), image)} {
		_, err = build(t, b, ref, options)
		wantMismatch(t, err, "its listing gives the hash sha256:000")
	}
}
