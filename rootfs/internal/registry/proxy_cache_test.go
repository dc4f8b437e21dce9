package registry

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"proofcell/internal/cache"
)

func TestAListingUnderATokenIsNotKept(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) }))
	defer upstream.Close()
	store, err := cache.At(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	client, err := new(Access).NewClient(nil)
	if err != nil {
		t.Fatal(err)
	}
	p := NewProxy(store, client, nil)
	for path, kept := range map[string]bool{"/npm/a": true, "/qZx7Lm2Rv9TbW4nK/npm/a": false} {
		u, _ := url.Parse(upstream.URL + path)
		got, err := CurrentListing(t.Context(), p, u, "", func(body []byte, _ *url.URL) (string, error) { return string(body), nil })
		cached := loadListing[string](store, p.cacheKey(u.String(), "")).Value
		if err != nil || got != path || (cached != "") != kept {
			t.Errorf("%s: got %q and %v, and the cache has %q", path, got, err, cached)
		}
	}
}
