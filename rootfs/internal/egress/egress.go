// Package egress lets a build's cell reach the hosts that the user allowed, as an
// HTTP proxy, and keeps the names of those that it refused.
package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A Host is a name or address that the user allowed.
type Host struct {
	name string
	port string // "" for those of HTTP and HTTPS
}

// ParseHost reads NAME[:PORT].
func ParseHost(text string) (Host, error) {
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name, port = strings.Trim(text, "[]"), ""
	} else if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return Host{}, fmt.Errorf("%q is not NAME[:PORT]", text)
	}
	name = strings.ToLower(name)
	if _, err := netip.ParseAddr(name); err != nil && (name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "") {
		return Host{}, fmt.Errorf("%q is not NAME[:PORT]", text)
	}
	return Host{name, port}, nil
}

func (h Host) hasPort(port string) bool {
	return h.port == port || h.port == "" && (port == "80" || port == "443")
}

// A Gate is the proxy of one build step. It adds no credentials.
type Gate struct {
	allowed []Host

	mu      sync.Mutex
	refused []string
}

// New returns a gate to the allowed hosts. With none, it only keeps the refusals.
func New(allowed []Host) *Gate { return &Gate{allowed: allowed} }

// Refused returns, as NAME[:PORT], what the user would have to allow. It is text
// from a cell.
func (g *Gate) Refused() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.refused)
}

var errRefused = errors.New("the host is not allowed")

func (g *Gate) refuse(address string) error {
	const maxRefused, maxLength = 8, 260
	address = strings.TrimSuffix(strings.TrimSuffix(address[:min(len(address), maxLength)], ":443"), ":80")
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.refused) < maxRefused && !slices.Contains(g.refused, address) {
		g.refused = append(g.refused, address)
	}
	return errRefused
}

// dial looks up no name but an allowed one.
func (g *Gate) dial(ctx context.Context, network, address string) (net.Conn, error) {
	name, port, _ := net.SplitHostPort(strings.ToLower(address)) // a bad address matches nothing
	if !slices.ContainsFunc(g.allowed, func(h Host) bool { return h.name == name && h.hasPort(port) }) {
		return nil, g.refuse(address)
	}
	dialer := net.Dialer{Timeout: 30 * time.Second, Control: func(_, resolved string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(resolved); err != nil || !g.mayConnect(name, to) {
			return g.refuse(resolved)
		}
		return nil
	}}
	return dialer.DialContext(ctx, network, address)
}

// mayConnect reports whether an allowed name may lead to an address: a public
// one, or one that the user named as well.
func (g *Gate) mayConnect(name string, to netip.AddrPort) bool {
	addr := to.Addr().Unmap()
	return isPublic(addr) || name == "localhost" && addr.IsLoopback() || slices.ContainsFunc(g.allowed, func(h Host) bool {
		named, err := netip.ParseAddr(h.name)
		return err == nil && named.Unmap() == addr && h.hasPort(strconv.Itoa(int(to.Port())))
	})
}

func isPublic(addr netip.Addr) bool {
	// This network, shared address space, protocol assignments, benchmarks, and IPv4 within IPv6.
	special := []string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "::/96", "64:ff9b::/32", "2002::/16"}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!slices.ContainsFunc(special, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) })
}

// ServeHTTP takes CONNECT, and requests for an absolute URL that only read.
func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var err error
	switch {
	case r.Method == http.MethodConnect:
		err = g.tunnel(w, r)
	case r.Method == http.MethodGet, r.Method == http.MethodHead,
		r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/git-upload-pack"):
		err = g.forward(w, r)
	default:
		http.Error(w, "the proxy only reads", http.StatusMethodNotAllowed)
	}
	if errors.Is(err, errRefused) {
		http.Error(w, errRefused.Error(), http.StatusForbidden)
	} else if err != nil {
		http.Error(w, "the host is not reachable", http.StatusBadGateway)
	}
}

func (g *Gate) forward(w http.ResponseWriter, r *http.Request) error {
	out := r.Clone(r.Context())
	out.RequestURI = ""
	response, err := (&http.Transport{DialContext: g.dial, DisableKeepAlives: true, DisableCompression: true}).RoundTrip(out)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	for _, name := range []string{"Content-Type", "Content-Length", "Content-Encoding", "Location"} {
		if value := response.Header.Get(name); value != "" {
			w.Header().Set(name, value)
		}
	}
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(w, response.Body); err != nil {
		panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
	}
	return nil
}

func (g *Gate) tunnel(w http.ResponseWriter, r *http.Request) error {
	far, err := g.dial(r.Context(), "tcp", r.URL.Host)
	if err != nil {
		return err
	}
	defer func() { _ = far.Close() }()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer func() { _ = near.Close() }()
	// From here on, a failure is either side hanging up.
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, buffered)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
	return nil
}
