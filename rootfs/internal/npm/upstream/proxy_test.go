//go:build linux

package upstream

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"proofcell/internal/cache"
	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/npm/userconfig"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

func ask(p *registry.Proxy, method, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	p.ServeHTTP(w, httptest.NewRequest(method, target, nil))
	return w
}

func emptyStore(t *testing.T) *cache.Store {
	store, err := cache.At(t.TempDir())
	buildtest.Must(t, err)
	return store
}

func userSettings(t *testing.T) map[string]string {
	t.Helper()
	buildtest.NeedProgram(t, "npm")
	npm, err := userconfig.ReadNPM(t.Context(), emptyStore(t))
	buildtest.Must(t, err)
	return npm.Values
}

func npmProxy(t *testing.T) *registry.Proxy {
	t.Helper()
	settings, err := New(userSettings(t), nil)
	buildtest.Must(t, err)
	client, err := settings.Connect()
	buildtest.Must(t, err)
	return registry.NewProxy(emptyStore(t), client, settings.Route(Mirror{}))
}

func TestNPMProxy(t *testing.T) {
	var strays atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	upstream := buildtest.NewRegistry(t)
	tarball := upstream.Publish(t, buildtest.Files{"package.json": `{"name":"@s/x","version":"1.0.0"}`})
	upstream.Publish(t, buildtest.Files{"package.json": `{"name":"away","version":"1.0.0"}`})
	upstream.Listings["away"].Versions["1.0.0"]["dist"] = map[string]string{"tarball": other.URL + "/away/-/away-1.0.0.tgz"}
	p := npmProxy(t)

	const local = registry.ProxyURL + "/@s/x/-/x-1.0.0.tgz"
	if listing := ask(p, "GET", "/@s%2fx").Body.String(); !strings.Contains(listing, local) || strings.Contains(listing, upstream.URL) {
		t.Errorf("the listing does not point at the proxy: %s", listing)
	}
	if got := ask(p, "GET", local); !bytes.Equal(got.Body.Bytes(), tarball) {
		t.Errorf("the tarball came as %d, %q", got.Code, got.Body)
	}
	for request, want := range map[string]int{
		"GET /away": 200, "HEAD /away": 200, "PUT /away": 405, "POST /-/npm/v1/tokens": 405, "DELETE /away": 405,
		"GET /-/whoami": 404, "GET /../x": 404, "GET /away/-/..%2f..%2fx.tgz": 404, "GET /absent": 404,
		"GET " + other.URL + "/absent": 403, "GET /" + strings.TrimPrefix(other.URL, "http:"): 404,
	} {
		method, target, _ := strings.Cut(request, " ")
		if got := ask(p, method, target).Code; got != want {
			t.Errorf("%s: got %d, want %d", request, got, want)
		}
	}
	if got := ask(p, "GET", "/away/-/away-1.0.0.tgz").Code; got != 404 || strays.Load() > 0 {
		t.Errorf("got %d, and another host had %d requests", got, strays.Load())
	}
	buildtest.Must(t, p.Close())
}

func TestListingsPastTheLimitAreRefused(t *testing.T) {
	upstream := buildtest.NewRegistry(t)
	for _, name := range []string{"last", "over"} {
		upstream.Publish(t, buildtest.Files{"package.json": `{"name":"` + name + `","version":"1.0.0"}`})
	}
	p := npmProxy(t)
	for i := range registry.MaxLinks - 1 {
		buildtest.Must(t, p.Link(fmt.Sprint(i), registry.ListedFile{}))
	}
	if first, again := ask(p, "GET", "/last").Code, ask(p, "GET", "/last").Code; first != 200 || again != 200 {
		t.Errorf("the listing that fills the proxy came as %d, and then as %d", first, again)
	}
	if got := ask(p, "GET", "/over").Code; got == 200 {
		t.Error("a listing was served whose files the proxy does not know")
	}
	_, err := plugin.Env{Cells: new(hostbase.Cells)}.RunWith(t.Context(), hostbase.Task{}, p)
	buildtest.WantInputFault(t, err, "over the limit of 524288 files")
}

func TestARedirectCarriesNoCredentials(t *testing.T) {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "[%s]", r.Header.Get("Authorization"))
	}))
	defer storage.Close()
	upstream := httptest.NewServer(http.RedirectHandler(storage.URL, http.StatusFound))
	defer upstream.Close()
	settings, err := New(map[string]string{"registry": strings.Replace(upstream.URL, "//", "//me:secret@", 1)}, nil)
	buildtest.Must(t, err)
	client, err := settings.Connect()
	buildtest.Must(t, err)
	const tarball = "/x/-/x-1.0.0.tgz"
	p := registry.NewProxy(emptyStore(t), client, settings.Route(Mirror{}))
	buildtest.Must(t, p.Link(tarball, registry.ListedFile{URL: upstream.URL + tarball}))
	if got := ask(p, "GET", tarball).Body.String(); got != "[]" {
		t.Errorf("the storage host answered %q, want it to have seen no credentials", got)
	}
}

func TestNPMSettings(t *testing.T) {
	t.Setenv("TEST_TOKEN", "t")
	t.Setenv("npm_config_registry", "")
	t.Setenv("NPM_CONFIG_REGISTRY", "")
	t.Setenv("npm_config_globalconfig", os.DevNull)
	t.Setenv("npm_config_userconfig", buildtest.Files{"npmrc": "\ufeff; note\r\nregistry = \"https://a.test/npm\"\r\n@s:registry=https://u:p@b.test # note\r\n" +
		"//a.test/npm/:_authToken=${TEST_TOKEN}\r\n//c.test/:username=u\r\n//c.test/:_password='cA=='\r\n#//d.test/:_auth=x\r\n",
	}.Folder(t)+"/npmrc")
	s, err := New(userSettings(t), nil)
	buildtest.Must(t, err)
	if diff := cmp.Diff(map[string]string{"//a.test/": "Bearer t", "//a.test/npm/": "Bearer t", "//b.test/": "Basic dTpw", "//c.test/": "Basic dTpw"}, s.access.Credentials); diff != "" {
		t.Error(diff)
	}
	for name, want := range map[string]string{"x": "https://a.test/npm/x", "@s/x": "https://b.test/@s%2fx", "@t/x": "https://a.test/npm/@t%2fx"} {
		if got := s.listingURL(name).String(); got != want {
			t.Errorf("%s is at %s, want %s", name, got, want)
		}
	}
}
