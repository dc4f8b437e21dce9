//go:build linux

package upstream

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/registry"
)

// The answers are those of npm 11.
func TestPickVersion(t *testing.T) {
	var listing Listing
	buildtest.Must(t, json.Unmarshal([]byte(`{"dist-tags":{"latest":"2.1.0","next":"3.0.0-rc.1","x":"1.0.0","v2":"1.0.0"},"versions":{
		"1.0.0":{},"1.1.0":{"deprecated":""},"1.2.0":{"deprecated":"broken"},"1.3.0-beta.1":{},
		"2.0.0":{"deprecated":false},"2.1.0":{"deprecated":true},"3.0.0-rc.1":{}}}`), &listing))
	for wanted, want := range map[string]string{
		client.AnyVersion: "2.0.0", "latest": "2.1.0", "next": "3.0.0-rc.1", "x": "2.0.0", "v2": "2.0.0", "absent": "",
		"1": "1.1.0", "1.2": "1.2.0", "1.x.x": "1.1.0", "1.2.0": "1.2.0", "=1.2.0": "1.2.0", "v1.2.0": "1.2.0", "1.3.0-beta.1": "1.3.0-beta.1",
		"^1.0.0-alpha": "1.1.0", ">=1.0.0-0": "2.0.0", "~1.3.0-beta": "1.3.0-beta.1", "1.0.0 - 1.2": "1.1.0", "<1.1 || >2.0": "1.0.0", "^4": "",
	} {
		if got := listing.Pick(wanted, Rule{}); got != want {
			t.Errorf("%q gives %q, want %q", wanted, got, want)
		}
	}
}

func TestPickVersionByARule(t *testing.T) {
	var listing Listing
	buildtest.Must(t, json.Unmarshal([]byte(`{"dist-tags":{"latest":"3.0.0","old":"1.0.0"},
		"versions":{"1.0.0":{},"2.0.0":{"engines":{"node":">=18"}},"3.0.0":{"engines":{"node":">=22"}},"4.0.0":{"engines":["odd"],"deprecated":"x"}},
		"time":{"1.0.0":"2025-01-01T00:00:00.000Z","2.0.0":"2025-01-02T00:00:00.000Z","3.0.0":"2025-01-03T00:00:00.000Z"}}`), &listing))
	node20 := map[string]string{"node": "20.0.0"}
	for _, c := range []struct {
		wanted string
		rule   Rule
		want   string
	}{
		{client.AnyVersion, Rule{}, "3.0.0"},
		{client.AnyVersion, Rule{Tag: "old"}, "1.0.0"},
		{client.AnyVersion, Rule{Engines: node20}, "2.0.0"},
		{"latest", Rule{Engines: node20}, "3.0.0"},
		{"latest", Rule{Before: buildtest.Day(2)}, "2.0.0"},
		{"<4", Rule{Before: buildtest.Day(1)}, "1.0.0"},
		{"3", Rule{Before: buildtest.Day(2)}, ""},
	} {
		if got := listing.Pick(c.wanted, c.rule); got != c.want {
			t.Errorf("%q by %+v gives %q, want %q", c.wanted, c.rule, got, c.want)
		}
	}
}

func TestNPMCredentialsAndProxies(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.test")
	t.Setenv("HTTPS_PROXY", "")
	t.Setenv("https_proxy", "")
	s, err := New(map[string]string{
		"registry": "https://A.test:443/npm", "//a.test/npm/:_auth": "first", "//a.test/npm/:username": "u", "//a.test/npm/:_password": "cA==",
		"@s:registry": "https://b.test/s", "@t:registry": "https://b.test/t", "//b.test/s/:username": "u", "//b.test/s/:_password": "cA",
		"//c.test/:_password": "cA==",
	}, nil)
	buildtest.Must(t, err)
	want := map[string]string{"//a.test/": "Basic first", "//a.test/npm/": "Basic first", "//b.test/s/": "Basic dTpw"}
	if diff := cmp.Diff(want, s.access.Credentials); diff != "" {
		t.Error(diff)
	}
	if s.access.Proxies.HTTPSProxy != "" {
		t.Errorf("https goes through %s", s.access.Proxies.HTTPSProxy)
	}
}

// Whatever a listing says, npm is sent to the proxy for each tarball, and the proxy to the user's registry.
func FuzzNPMListing(f *testing.F) {
	f.Add([]byte(`{"name":"a","versions":{"1.0.0":{"dist":{"tarball":"https://r.test/x/a/-/a.tgz","integrity":"sha512-AA=="},"dependencies":{"b":"https://h.test/b.tgz"}}}}`))
	f.Add([]byte(`{"versions":{"../1":{"dist":{}},"2":{"dist":{"tarball":"https://r.test@h.test/a/a.tgz"}},"3":null}}`))
	upstream := &url.URL{Scheme: "https", Host: "r.test", Path: "/"}
	settings := &Registries{byScope: map[string]*url.URL{"": upstream}}
	f.Fuzz(func(t *testing.T, body []byte) {
		listing, err := settings.parseListing("a", body)
		if err != nil {
			return
		}
		var page struct {
			Versions map[string]struct{ Dist struct{ Tarball string } }
		}
		if err := json.Unmarshal(listing.Page, &page); err != nil {
			t.Fatal(err)
		}
		for version, record := range page.Versions {
			local, proxied := strings.CutPrefix(record.Dist.Tarball, registry.ProxyURL)
			if from := listing.Files[local].URL; !proxied || !strings.HasPrefix(from, upstream.String()) {
				t.Errorf("%q is at %q, which comes from %q", version, record.Dist.Tarball, from)
			}
		}
	})
}
