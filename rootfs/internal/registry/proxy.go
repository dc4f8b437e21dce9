package registry

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"proofcell/internal/cache"
	"proofcell/internal/download"
	"proofcell/internal/egress"
	"proofcell/internal/fault"
	"proofcell/rootfs/internal/part"
)

const (
	ProxyURL = "http://" + part.ProxyAddr
	// maxProxied is how many requests a proxy serves at once.
	maxProxied = 16
	// MaxLinks is how many of the registry's file addresses a proxy remembers.
	MaxLinks = 1 << 19
)

// ErrNoRoute is a request that is for no package or file.
var ErrNoRoute = Refusal{http.StatusNotFound, "the proxy"}

// A Proxy is the one exit of a build's cell. Of a request it takes only the path,
// from which route derives an address that the user or the registry has given.
// No header passes in either direction, so the cell never meets a credential.
type Proxy struct {
	store  *cache.Store
	client *Client
	route  func(p *Proxy, w http.ResponseWriter, r *http.Request) error
	slots  chan struct{}
	Gate   *egress.Gate // takes the requests that are for other hosts

	mu       sync.Mutex
	links    map[string]ListedFile // by path at the proxy
	mentions map[string]string     // npm packages, by a part of the address that they are to come from
	outage   error
}

// NewProxy returns a proxy that answers by route, and refuses every other host.
func NewProxy(store *cache.Store, client *Client, route func(*Proxy, http.ResponseWriter, *http.Request) error) *Proxy {
	return &Proxy{
		store: store, client: client, route: route, slots: make(chan struct{}, maxProxied), Gate: egress.New(nil, nil),
		links: map[string]ListedFile{}, mentions: map[string]string{},
	}
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Host != "" && r.URL.Host != part.ProxyAddr {
		p.passOn(w, r)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.Error(w, "the proxy only reads", http.StatusMethodNotAllowed)
		return
	}
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-r.Context().Done():
		return
	}
	err := p.route(p, w, r)
	if errors.As(err, new(loginRefusal)) {
		p.fail(r, err) // a client would go on without an optional package
	}
	if refused, ok := errors.AsType[Refusal](err); ok {
		http.Error(w, http.StatusText(refused.Status), refused.Status)
	} else if err != nil {
		p.fail(r, err)
		http.Error(w, "the registry is not reachable", http.StatusBadGateway)
	}
}

func (p *Proxy) fail(r *http.Request, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.outage == nil && r.Context().Err() == nil {
		p.outage = err
	}
}

// Close returns the first failure to read from a registry, or the limit that was passed.
// A refusal counts only if it is for a login that was withheld.
func (p *Proxy) Close() error {
	p.client.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outage
}

// Link notes that a path at the proxy stands for a file that a registry has listed.
func (p *Proxy) Link(path string, to ListedFile) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, known := p.links[path]; !known && len(p.links) >= MaxLinks {
		return fault.Input("the listings of its dependencies are over the limit of %d files", MaxLinks)
	}
	p.links[path] = to
	return nil
}

// Linked returns the file that Link gave a path.
func (p *Proxy) Linked(path string) (ListedFile, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	file, ok := p.links[path]
	return file, ok
}

// Relay answers with the file at u.
func (p *Proxy) Relay(w http.ResponseWriter, r *http.Request, u *url.URL) error {
	response, err := p.client.get(r.Context(), u, acceptFile)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	w.Header().Set("Content-Type", "application/octet-stream")
	if response.ContentLength >= 0 {
		w.Header().Set("Content-Length", strconv.FormatInt(response.ContentLength, 10))
	}
	if r.Method == http.MethodHead {
		return nil
	}
	body := &watchedReader{r: download.AtMost(response.Body, part.AppLimits.Bytes)}
	_, _ = io.Copy(w, body) // a failure to write is the cell hanging up
	if body.err != nil {
		p.fail(r, fmt.Errorf("download from %s: %w", u.Host, body.err))
	}
	return nil
}

// A watchedReader keeps the error that ended it, unless that is io.EOF.
type watchedReader struct {
	r   io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	if err != io.EOF {
		w.err = err
	}
	return n, err
}
