package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
)

// ServeHTTP makes the gate an HTTP proxy. It takes CONNECT, and requests for an
// absolute URL that only read. It adds no credentials.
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
	if _, refused := errors.AsType[*Refusal](err); refused {
		http.Error(w, "the host is not allowed", http.StatusForbidden)
	} else if err != nil {
		http.Error(w, "the host is not reachable", http.StatusBadGateway)
	}
}

func (g *Gate) forward(w http.ResponseWriter, r *http.Request) error {
	out := r.Clone(r.Context())
	out.RequestURI = ""
	dial := func(ctx context.Context, _, address string) (net.Conn, error) { return g.Dial(ctx, address) }
	response, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true, DisableCompression: true}).RoundTrip(out)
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
	far, err := g.Dial(r.Context(), r.URL.Host)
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
