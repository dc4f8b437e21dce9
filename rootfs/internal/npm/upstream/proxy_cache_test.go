package upstream

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs/internal/registry"
)

func TestNothingIsDownloadedTwice(t *testing.T) {
	sum := sha512.Sum512([]byte("the tarball"))
	var mu sync.Mutex
	latest, tarball, sent := "1.0.0", "damaged", []string(nil)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch w.Header().Set("ETag", latest); {
		case r.URL.Path != "/x":
			_, _ = fmt.Fprint(w, tarball)
		case r.Header.Get("If-None-Match") == latest:
			w.WriteHeader(http.StatusNotModified)
			return
		default:
			_, _ = fmt.Fprintf(w, `{"dist-tags":{"latest":%q},"versions":{"1.0.0":{"readme":"long","bin":"x.js","dist":{"integrity":"sha512-%s"}}}}`,
				latest, base64.StdEncoding.EncodeToString(sum[:]))
		}
		sent = append(sent, r.URL.Path)
	}))
	defer upstream.Close()
	settings, err := New(map[string]string{"registry": upstream.URL}, nil)
	buildtest.Must(t, err)
	store := emptyStore(t)

	const file = "/x/-/x-1.0.0.tgz"
	for i, build := range []struct {
		latest, tarball, want string
		sent                  []string
	}{
		{"1.0.0", "damaged", "damaged", []string{"/x", file, file}}, // passed on for npm to refuse, and not kept
		{"1.0.0", "the tarball", "the tarball", []string{file}},
		{"1.0.0", "damaged", "the tarball", nil},
		{"2.0.0", "damaged", "the tarball", []string{"/x"}},
	} {
		mu.Lock()
		latest, tarball, sent = build.latest, build.tarball, nil
		mu.Unlock()
		client, err := settings.Connect()
		buildtest.Must(t, err)
		p := registry.NewProxy(store, client, settings.Route(Mirror{}))
		page := ask(p, "GET", "/x").Body.String()
		if !strings.Contains(page, `"latest":"`+build.latest) || !strings.Contains(page, "x.js") || strings.Contains(page, "readme") {
			t.Errorf("build %d got the listing %s", i, page)
		}
		if got := ask(p, "GET", file).Body.String(); got != build.want {
			t.Errorf("build %d got %q", i, got)
		}
		buildtest.Must(t, p.Close())
		mu.Lock()
		if diff := cmp.Diff(build.sent, sent); diff != "" {
			t.Errorf("for build %d the registry sent (-want +got):\n%s", i, diff)
		}
		mu.Unlock()
	}
}
