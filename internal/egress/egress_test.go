package egress

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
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
	return New(hosts, nil)
}

func TestParseHostRefuses(t *testing.T) {
	for _, text := range []string{"", ":80", "a:0", "a:http", "https://a.test", "*.a.test", "a b", ".", "a..test", "[fe80::1%eth0]:80", strings.Repeat("a", 254)} {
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

// A fickleNetwork gives the next of its answers to each question. It really dials only loopback, and hangs on the rest.
type fickleNetwork struct {
	answers [][]netip.Addr
	asked   []string
}

func (n *fickleNetwork) Resolve(_ context.Context, name string) ([]netip.Addr, error) {
	n.asked = append(n.asked, name)
	return n.answers[len(n.asked)-1], nil
}

func (n *fickleNetwork) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if !to.Addr().IsLoopback() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return hostNetwork{}.Dial(ctx, to)
}

func TestANameIsPinnedAndNoOtherIsLookedUp(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	real := netip.MustParseAddrPort(server.Listener.Addr().String())
	name := Endpoint{"a.test", real.Port()}.String()
	private, silent := netip.MustParseAddr("10.0.0.6"), netip.MustParseAddr("203.0.113.1")
	network := &fickleNetwork{answers: [][]netip.Addr{{private}, {private, silent, real.Addr()}, {private}}}
	g := gateTo(t, name, real.String())
	g.network = network

	for address, want := range map[string]string{"b.test:443": "b.test", "a.test:22": "a.test:22", name: Endpoint{"10.0.0.6", real.Port()}.String()} {
		_, err := g.Dial(t.Context(), address)
		if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Address != want {
			t.Errorf("%s gave %v, want a refusal of %s", address, err, want)
		}
	}
	for range 2 {
		conn, err := g.Dial(t.Context(), strings.ToUpper(name))
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.Close()
	}
	if !slices.Equal(network.asked, []string{"a.test", "a.test"}) {
		t.Errorf("it looked up %q", network.asked)
	}
}

func TestEndpoints(t *testing.T) {
	want := []Endpoint{{"a.test", 80}, {"a.test", 443}, {"10.0.0.5", 22}, {"::1", 80}, {"::1", 443}}
	if got := gateTo(t, "A.test.", "a.test:0443", "[::ffff:10.0.0.5]:22", "0::1").Allowed(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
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
