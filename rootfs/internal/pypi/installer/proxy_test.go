//go:build linux

package installer

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs/internal/pypi/config"
	"proofcell/rootfs/internal/registry"
)

const (
	wheelAtIndex = "/f/a-1-py3-none-any.whl"
	wheelAtProxy = "/files/0/a/a-1-py3-none-any.whl"
)

// newProxy returns what an installer sees of an index with one package, whose files hold their own addresses.
func newProxy(t *testing.T, isUV, sources bool) (get func(path string) (status int, body string)) {
	t.Helper()
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/simple/a/" {
			_, _ = fmt.Fprint(w, r.URL.RequestURI())
			return
		}
		wheel := wheelAtIndex + "?signed=1"
		_, _ = fmt.Fprintf(w, `<a href="../..%s#sha256=%x" data-requires-python="&gt;=3" data-core-metadata="true">a</a>
			<a href="/f/a-1.tar.gz">a</a>`, wheel, sha256.Sum256([]byte(wheel)))
	}))
	t.Cleanup(index.Close)
	client, err := new(registry.Access).NewClient(nil)
	buildtest.Must(t, err)
	t.Cleanup(client.Close)
	store := buildtest.NewStore(t)

	server := &indexServer{sources: sources}
	server.Installer = Installer{
		user: settings{client: client, reader: registry.NewProxy(store, client, nil)},
		isUV: isUV,
		own:  []config.Index{{Address: index.URL + "/simple", Default: true}},
	}
	server.redirect(index.URL + "/simple")
	proxy := registry.NewProxy(store, client, server.route)
	return func(path string) (int, string) {
		w := httptest.NewRecorder()
		proxy.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		return w.Code, w.Body.String()
	}
}

func TestOnlyListedFilesAreServed(t *testing.T) {
	get := newProxy(t, false, false)
	if status, _ := get(wheelAtProxy); status != http.StatusNotFound {
		t.Errorf("before any listing, the wheel gives %d", status)
	}
	_, page := get("/index/0/a/")
	if !strings.Contains(page, wheelAtProxy+"#sha256=") || !strings.Contains(page, `data-requires-python="&gt;=3"`) {
		t.Errorf("the page is %s", page)
	}
	if _, got := get(wheelAtProxy); got != wheelAtIndex+"?signed=1" {
		t.Errorf("the wheel came from %q", got)
	}
	for _, path := range []string{
		wheelAtIndex, "/files/0/a/a-2-py3-none-any.whl", "/files/0/b/a-1-py3-none-any.whl", "/files/0/a/../../f/a-1.tar.gz",
		"/index/0/../", "/index/0/a/b/", "/index/1/a/", "/index/-1/a/", "/locked/0/a-1-py3-none-any.whl", "/simple/a/",
	} {
		if status, _ := get(path); status != http.StatusNotFound {
			t.Errorf("%s: got %d, want 404", path, status)
		}
	}
}

func TestOnlyAWatchedStepGetsSources(t *testing.T) {
	for sources, want := range map[bool]int{false: http.StatusConflict, true: http.StatusOK} {
		get := newProxy(t, false, sources)
		if _, page := get("/index/0/a/"); !strings.Contains(page, "/files/0/a/a-1.tar.gz") {
			t.Errorf("the page hides the source package: %s", page)
		}
		if status, _ := get("/files/0/a/a-1.tar.gz"); status != want {
			t.Errorf("with sources %v: got %d, want %d", sources, status, want)
		}
	}
}

func TestOnlyUVGetsAWheelsMetadata(t *testing.T) {
	get := newProxy(t, true, false)
	if _, page := get("/index/0/a/"); strings.Count(page, `data-core-metadata="true"`) != 1 {
		t.Errorf("only the wheel should have metadata in %s", page)
	}
	if _, got := get(wheelAtProxy + ".metadata"); got != wheelAtIndex+".metadata?signed=1" {
		t.Errorf("the metadata came from %q", got)
	}
	if _, got := get(wheelAtProxy); got != wheelAtIndex+"?signed=1" {
		t.Errorf("after its metadata, the wheel came from %q", got)
	}
	if status, _ := get("/files/0/a/a-2-py3-none-any.whl.metadata"); status != http.StatusNotFound {
		t.Errorf("the metadata of a wheel that is not listed gives %d", status)
	}

	get = newProxy(t, false, false)
	if _, page := get("/index/0/a/"); strings.Contains(page, "metadata") {
		t.Errorf("pip is offered metadata in %s", page)
	}
	if status, _ := get(wheelAtProxy + ".metadata"); status != http.StatusNotFound {
		t.Errorf("pip, which would build an archive at that address, gets %d", status)
	}
}
