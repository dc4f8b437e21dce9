//go:build linux

package rootfs_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"proofcell/rootfs"
)

// addSubmodule commits the tip of the repository in from as a submodule.
func addSubmodule(t *testing.T, dir, path, address, from string) {
	t.Helper()
	git(t, dir, "config", "--file=.gitmodules", "submodule."+path+".path", path)
	git(t, dir, "config", "--file=.gitmodules", "submodule."+path+".url", address)
	git(t, dir, "update-index", "--add", "--cacheinfo", "160000,"+git(t, from, "rev-parse", "HEAD")+","+path)
	git(t, dir, "add", ".gitmodules")
	git(t, dir, "commit", "--quiet", "--message=submodule")
}

func TestSubmodules(t *testing.T) {
	b := newBuilder(t)
	inner := newRepository(t, files{"word": "pinned"})
	innerURL := serveRepository(t, inner, "")
	library := newRepository(t, files{"server/run.sh": "cat ../inner/word 2>/dev/null || echo alone"})
	addSubmodule(t, library, "inner", innerURL, inner)
	libraryURL := serveRepository(t, library, "")
	git(t, inner, "mv", "word", "moved")
	git(t, inner, "commit", "--quiet", "--message=later")
	dir := newRepository(t, files{"run.sh": "cat lib/inner/word", "apart/run.sh": "echo apart"})
	addSubmodule(t, dir, "lib", libraryURL, library)
	ref := "git+" + serveRepository(t, dir, "")

	options := rootfs.Options{Command: []string{"./run.sh"}}
	built(t, b, ref+"#:apart", options, "apart", 0)
	for _, host := range []string{hostOf(libraryURL), hostOf(innerURL)} {
		_, err := build(t, b, ref, options)
		wantMismatch(t, err, "--allow-host "+host)
		options.AllowHosts = append(options.AllowHosts, host)
	}
	image := built(t, b, ref, options, "pinned", 0)
	built(t, b, ref+"#:lib/server", options, "alone", 0)

	target, err := rootfs.ParseTarget(ref)
	must(t, err)
	if digest, err := b.Digest(t.Context(), target); digest != image.Digest {
		t.Errorf("with no allowed host the digest is %s (%v), want %s", digest, err, image.Digest)
	}
	addSubmodule(t, dir, "lib", libraryURL, inner)
	if digest, err := b.Digest(t.Context(), target); err != nil || digest == image.Digest {
		t.Errorf("with the submodule at another commit the digest is %s (%v)", digest, err)
	}

	// A submodule gets neither a login nor the host's disk.
	private := serveRepository(t, inner, "password")
	options.AllowHosts = []string{hostOf(private)}
	for _, address := range []string{withLogin(private), "file://" + inner} {
		addSubmodule(t, dir, "lib", address, inner)
		_, err = build(t, b, ref, options)
		wantMismatch(t, err, "audit the folder")
	}
}

func TestLFSFiles(t *testing.T) {
	const script = "echo large"
	pointer := func(content string) string {
		return fmt.Sprintf("version https://lfs.example/spec/v1\noid sha256:%x\nsize %d\n", sha256.Sum256([]byte(content)), len(content))
	}
	dir := newRepository(t, files{
		".gitattributes": "run.sh filter=lfs\n*.gif filter=lfs\n",
		"good/run.sh":    pointer(script),
		"good/demo.gif":  pointer("absent"),
		"good/sample":    pointer("no attribute makes this one an LFS file"),
		"forged/run.sh":  pointer("echo other"),
	})
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "ticket" {
			_, _ = fmt.Fprint(w, script)
		}
	}))
	defer storage.Close()
	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: hostOf(serveRepository(t, dir, "password"))}))
	routes.HandleFunc("POST /repo.git/info/lfs/objects/batch", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"objects":[{"actions":{"download":{"href":%q,"header":{"Authorization":"ticket"}}}}]}`, storage.URL)
	})
	ref := "git+" + withLogin(behindLogin(t, routes)) + "/repo.git"

	b, options := newBuilder(t), rootfs.Options{Command: []string{"./run.sh"}}
	_, err := build(t, b, ref+"#:good", options)
	wantMismatch(t, err, "--allow-host "+hostOf(storage.URL))
	options.AllowHosts = []string{hostOf(storage.URL)}
	if image := built(t, b, ref+"#:good", options, "large", 0); !strings.Contains(fmt.Sprint(image.Notes), "pictures") {
		t.Errorf("the notes are %q", image.Notes)
	}
	_, err = build(t, b, ref+"#:forged", options)
	wantMismatch(t, err, "another hash")
	_, err = build(t, b, "git+file://"+dir+"#:good", options)
	wantMismatch(t, err, "audit the folder")
}

// A SUBDIR's own files say neither whether its submodule is checked out, nor that it lies elsewhere.
func TestNoSubmoduleOfAFolderIsLeftOutUnseen(t *testing.T) {
	b := newBuilder(t)
	library := newRepository(t, files{"word": "added"})
	dir := newRepository(t, files{"server/run.sh": "cat lib/word", "link": "-> server"})
	addSubmodule(t, dir, "server/lib", "https://git.example/library", library)
	digest := func(subdir string) (string, error) {
		target, err := rootfs.ParseTarget("git+file://" + dir + "#:" + subdir)
		must(t, err)
		return b.Digest(t.Context(), target)
	}
	with, err := digest("server")
	must(t, err)
	_, err = digest("link")
	wantMismatch(t, err, "name the folder")

	git(t, dir, "config", "--file=.gitmodules", "submodule.server/lib.update", "none")
	git(t, dir, "add", ".gitmodules")
	git(t, dir, "commit", "--quiet", "--message=skipped")
	if without, err := digest("server"); err != nil || without == with {
		t.Errorf("without the submodule's code the digest is %s (%v), as it is with it", without, err)
	}
}
