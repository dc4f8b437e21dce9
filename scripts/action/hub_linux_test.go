package action

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"proofcell/internal/testing/testenv"
)

const (
	repository = "team/server"
	token      = "the-job-token"
	releases   = "/makers/proofcell/releases/download/v1.2.3/"
	released   = "proofcell-linux-" + runtime.GOARCH
)

// A hub is all that a runner can reach, on loopback: GitHub, a package registry and OSV.
type hub struct {
	*httptest.Server
	*http.ServeMux
	storage    string // of caches and artifacts
	noScanning bool   // uploads of SARIF fail

	mu       sync.Mutex
	requests []string
	comments []string
}

func newHub(t *testing.T) *hub {
	h := &hub{ServeMux: http.NewServeMux(), storage: t.TempDir()}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect { // it is the runner's proxy too
			t.Errorf("a step tried to reach %s", r.Host)
			w.WriteHeader(http.StatusForbidden)
			return
		}
		h.mu.Lock()
		h.requests = append(h.requests, r.URL.Path)
		h.mu.Unlock()
		h.ServeHTTP(w, r)
	}))
	t.Cleanup(h.Close)
	h.HandleFunc("POST /api/repos/"+repository+"/issues/5/comments", func(w http.ResponseWriter, r *http.Request) {
		var comment struct{ Body string }
		if json.NewDecoder(r.Body).Decode(&comment) != nil || r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.comments = append(h.comments, comment.Body)
	})
	return h
}

// take returns the paths asked for and the comments made since the last call.
func (h *hub) take() (requests, comments []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	requests, comments, h.requests, h.comments = h.requests, h.comments, nil, nil
	return requests, comments
}

func (h *hub) serve(path string, content []byte) {
	h.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) })
}

func git(t *testing.T, dir string, args ...string) {
	t.Helper()
	cmd := exec.Command("git", slices.Concat([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("git %q: %v\n%s", args, err, out)
	}
}

// hostRepository serves a private repository with git's own server, and returns its folder.
func (h *hub) hostRepository(t *testing.T) string {
	root := t.TempDir()
	dir := filepath.Join(root, repository)
	git(t, root, "init", "--initial-branch=main", dir)
	git(t, dir, "config", "uploadpack.allowFilter", "true")
	program, err := exec.LookPath("git")
	check(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
	h.HandleFunc("/"+repository+"/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			http.NotFound(w, r)
			return
		}
		backend.ServeHTTP(w, r)
	})
	return dir
}

func (h *hub) hostRelease(t *testing.T) {
	binary := []byte(read(t, testenv.Binary(t)))
	h.serve(releases+released, binary)
	h.serve(releases+"SHA256SUMS", fmt.Appendf(nil, "%064d  %s.sig\n%x  %[2]s\n", 0, released, sha256.Sum256(binary)))
}

func (h *hub) hostAdvisories(t *testing.T) (url string) {
	var export bytes.Buffer
	archive := zip.NewWriter(&export)
	file, err := archive.Create("TEST-1.json")
	check(t, err)
	_, err = io.WriteString(file, `{"id":"TEST-1","modified":"2026-05-04T00:00:00Z","affected":[{"package":{"ecosystem":"npm","name":"x"},"versions":["1.0.0"]}]}`)
	check(t, err)
	check(t, archive.Close())
	h.serve("/osv/all.zip", export.Bytes())
	return h.URL + "/osv/all.zip"
}

// hostPackage serves a Node program as an npm package, and returns the registry's URL.
func (h *hub) hostPackage(t *testing.T, name, program string) (url string) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, file := range [][2]string{{"package.json", fmt.Sprintf(`{"name":%q,"version":"1.0.0","bin":"server.js"}`, name)}, {"server.js", program}} {
		check(t, archive.WriteHeader(&tar.Header{Name: "package/" + file[0], Mode: 0o644, Size: int64(len(file[1]))}))
		_, err := io.WriteString(archive, file[1])
		check(t, err)
	}
	check(t, archive.Close())
	check(t, zipped.Close())
	tarball, sum := fmt.Sprintf("/npm/%s/-/%[1]s-1.0.0.tgz", name), sha256.Sum256(packed.Bytes())
	h.serve(tarball, packed.Bytes())
	h.serve("/npm/"+name, fmt.Appendf(nil, `{"dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"dist":{"tarball":%q,"integrity":"sha256-%s"}}}}`,
		h.URL+tarball, base64.StdEncoding.EncodeToString(sum[:])))
	return h.URL + "/npm/"
}
