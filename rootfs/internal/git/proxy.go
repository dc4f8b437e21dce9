package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"golang.org/x/net/http/httpproxy"

	"proofcell/internal/download"
	"proofcell/internal/egress"
	"proofcell/internal/fault"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/registry"
)

// gitRoute is where a cell finds the repository at its proxy.
const gitRoute = "/repository"

// A gitProxy serves the two requests that read one repository over smart HTTP.
type gitProxy struct {
	client *registry.Client

	mu      sync.Mutex
	base    *url.URL
	failure error
}

// connect returns a client for the repository's host, and its address less any login.
func (r repository) connect(logins *registry.LoginPolicy) (*registry.Client, *url.URL, error) {
	a := gitAccess()
	base, err := a.AddRegistry(r.url.String())
	if err != nil {
		return nil, nil, err
	}
	if r.gate != nil {
		client, err := gatedClient(r.gate)
		return client, base, err
	}
	if header := registry.CredentialFor(a.Credentials, base); header != "" {
		a.Authorise("//"+base.Host+lfsRoot(base), header)
	}
	client, err := a.NewClient(logins)
	return client, base, err
}

func gitAccess() *registry.Access {
	return &registry.Access{CAFiles: []string{os.Getenv("GIT_SSL_CAINFO")}, Proxies: *httpproxy.FromEnvironment()}
}

// gatedClient returns a client for the addresses that a target chooses. It has no login, and dials only through gate.
func gatedClient(gate *egress.Gate) (*registry.Client, error) {
	client, err := gitAccess().NewClient(nil)
	if err != nil {
		return nil, err
	}
	client.Transport.Proxy = nil
	client.Transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		return gate.Dial(ctx, address)
	}
	return client, nil
}

func (p *gitProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const maxRequest = 8 << 20
	p.mu.Lock()
	u := p.base
	p.mu.Unlock()
	var body io.Reader
	switch r.Method + " " + r.URL.RequestURI() {
	case "GET " + gitRoute + "/info/refs?service=git-upload-pack":
		u = u.JoinPath("info/refs")
		u.RawQuery = r.URL.RawQuery
	case "POST " + gitRoute + "/git-upload-pack":
		u = u.JoinPath("git-upload-pack")
		body = download.AtMost(r.Body, maxRequest)
	default:
		http.NotFound(w, r)
		return
	}
	if err := p.relay(w, r, u, body); err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.failure = err
		http.Error(w, "the repository is not reachable", http.StatusBadGateway)
	}
}

func (p *gitProxy) relay(w http.ResponseWriter, r *http.Request, u *url.URL, body io.Reader) error {
	request, err := http.NewRequestWithContext(r.Context(), r.Method, u.String(), body)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "git/2 (proofcell)") // some hosts serve the git protocol only to this agent
	request.Header.Set("Git-Protocol", "version=2")
	if body != nil {
		request.ContentLength = r.ContentLength
		request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		if r.Header.Get("Content-Encoding") == "gzip" {
			request.Header.Set("Content-Encoding", "gzip")
		}
	}
	response, err := (&http.Client{Transport: p.client, CheckRedirect: stayOnHost}).Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("reach %s: %w", u.Host, part.Inert(failed.Err))
	}
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if status := response.StatusCode; fault.HostStatus(status) {
		return registry.Refusal{Status: status, Host: u.Host}
	} else if status != http.StatusOK {
		return fault.Input("%w; check the URL, and put a login in it if the repository is private",
			p.client.Refused(u, response))
	}
	kind := response.Header.Get("Content-Type")
	if !strings.HasPrefix(kind, "application/x-git-upload-pack-") {
		return fault.Input("%s does not serve a git repository at that URL", u.Host)
	}
	// A repository that was renamed redirects only the first request.
	if moved := response.Request.URL; body == nil {
		p.mu.Lock()
		p.base = &url.URL{Scheme: moved.Scheme, Host: moved.Host, Path: strings.TrimSuffix(moved.Path, "info/refs")}
		p.mu.Unlock()
	}
	w.Header().Set("Content-Type", kind)
	_, err = io.Copy(w, download.AtMost(fault.HostBody(response.Body), part.AppLimits.Bytes))
	failedToRead := fault.IsHost(err) || errors.Is(err, download.ErrTooLarge) // any other error is the cell hanging up
	if failedToRead && r.Context().Err() == nil {
		return fmt.Errorf("download from %s: %w", u.Host, err)
	}
	return nil
}

func stayOnHost(r *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if r.URL.Host != via[0].URL.Host || len(via) > maxRedirects {
		return fault.Input("it redirects to %s; give that URL", r.URL.Host)
	}
	return nil
}

// close returns the last failure to read from the repository.
func (p *gitProxy) close() error {
	p.client.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failure
}
