package egress

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"testing"
)

func gateTo(t *testing.T, names ...string) *Gate {
	t.Helper()
	var hosts []Host
	for _, name := range names {
		h, err := ParseHost(name)
		if err != nil {
			t.Fatal(err)
		}
		hosts = append(hosts, h)
	}
	return New(hosts)
}

func TestParseHostRefuses(t *testing.T) {
	for _, text := range []string{"", ":80", "a:0", "a:http", "https://a.test", "*.a.test", "a b"} {
		if _, err := ParseHost(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestANameLeadsOnlyToPublicOrNamedAddresses(t *testing.T) {
	g := gateTo(t, "a.test", "10.0.0.5")
	for address, want := range map[string]bool{
		"203.0.113.1:443": true, "10.0.0.5:443": true, "10.0.0.5:22": false, "10.0.0.6:443": false, "127.0.0.1:443": false,
		"169.254.0.1:80": false, "100.64.0.1:80": false, "0.0.0.0:80": false, "[::1]:80": false, "[fd00::1]:80": false,
		"[::ffff:192.168.0.1]:80": false, "[64:ff9b::a00:1]:80": false,
	} {
		if got := g.mayConnect("a.test", netip.MustParseAddrPort(address)); got != want {
			t.Errorf("%s: got %v, want %v", address, got, want)
		}
	}
}

func TestTunnel(t *testing.T) {
	teapot := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	allowed, other := httptest.NewTLSServer(teapot), httptest.NewTLSServer(teapot)
	defer allowed.Close()
	defer other.Close()
	g := gateTo(t, allowed.Listener.Addr().String())
	proxy := httptest.NewServer(g)
	defer proxy.Close()
	client := allowed.Client()
	client.Transport.(*http.Transport).Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: proxy.Listener.Addr().String()})

	for server, want := range map[*httptest.Server]bool{allowed: true, other: false} {
		response, err := client.Get(server.URL)
		if err == nil {
			_ = response.Body.Close()
		}
		if got := err == nil && response.StatusCode == http.StatusTeapot; got != want {
			t.Errorf("%s: reached is %v (%v), want %v", server.URL, got, err, want)
		}
	}
	if got := g.Refused(); !slices.Equal(got, []string{other.Listener.Addr().String()}) {
		t.Errorf("it refused %q", got)
	}
}
