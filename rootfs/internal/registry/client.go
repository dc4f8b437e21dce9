// Package registry reads from the user's registries on the host, decides where their logins go,
// and serves what it reads to a build's cell through a proxy.
package registry

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"proofcell/internal/fault"
	"proofcell/internal/stall"
	"proofcell/rootfs/internal/part"
)

// MaxListing bounds a registry's description of one package.
const MaxListing = 64 << 20

// Access is how the user's package client reaches its registries.
type Access struct {
	// Credentials are Authorization headers, by the host and path that they are
	// for, as in "//host:port/path/".
	Credentials map[string]string
	CAFiles     []string
	CAText      string
	Insecure    bool // whether the user has turned off the checking of certificates
	Proxies     httpproxy.Config
}

// AddRegistry parses a registry's URL. It returns it ending in a slash, and moves
// any password in it to the credentials, so that no message can show that.
func (a *Access) AddRegistry(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(address, "/") + "/")
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it is not an http or https URL")
	}
	if u.User != nil {
		password, _ := u.User.Password()
		a.Authorise(ScopeOf(u), BasicAuth(u.User.Username(), password))
		u.User = nil
	}
	return u, nil
}

// Authorise sets the Authorization header for all addresses under a scope.
func (a *Access) Authorise(scope, header string) {
	if a.Credentials == nil {
		a.Credentials = map[string]string{}
	}
	a.Credentials[strings.TrimSuffix(scope, "/")+"/"] = header
}

// ScopeOf returns the scope that holds u and all under it.
func ScopeOf(u *url.URL) string { return "//" + u.Host + u.Path }

// CredentialFor returns the header of the longest scope that u lies in, or "".
func CredentialFor(credentials map[string]string, u *url.URL) string {
	var best string
	for scope := range credentials {
		if strings.HasPrefix(ScopeOf(u), scope) && len(scope) > len(best) {
			best = scope
		}
	}
	return credentials[best]
}

// BasicAuth returns the Authorization header for a user and a password.
func BasicAuth(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// A Client reads from registries on the host.
type Client struct {
	credentials map[string]string
	logins      *LoginPolicy
	Transport   *http.Transport
}

// NewClient returns a client that sends the credentials where logins allows it.
func (a *Access) NewClient(logins *LoginPolicy) (*Client, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(a.CAText))
	for _, name := range a.CAFiles {
		// Package clients pass over a missing file too.
		if content, err := os.ReadFile(name); err == nil {
			roots.AppendCertsFromPEM(content)
		} else if errors.Is(err, os.ErrPermission) {
			return nil, fmt.Errorf("read the registry's certificate authorities: %w", err)
		}
	}
	proxyFor := a.Proxies.ProxyFunc()
	return &Client{a.Credentials, logins, &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		TLSClientConfig:     &tls.Config{RootCAs: roots, InsecureSkipVerify: a.Insecure},
		TLSHandshakeTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: maxProxied,
		ForceAttemptHTTP2:   true,
	}}, nil
}

func (c *Client) Close() { c.Transport.CloseIdleConnections() }

// RoundTrip adds the credentials that are for this very URL, so that a redirect
// carries none of the registry's.
func (c *Client) RoundTrip(r *http.Request) (*http.Response, error) {
	if from := r.Response; from != nil && from.Request.URL.Scheme == "https" && r.URL.Scheme != "https" {
		return nil, errors.New("the registry redirects from https to http")
	}
	if header := CredentialFor(c.credentials, r.URL); header != "" && c.logins.Allows(r.URL) {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", header)
	}
	return stall.Guard(c.Transport).RoundTrip(r)
}

// A Refusal is a registry's answer that it has no such thing, or will not give it.
type Refusal struct {
	Status int
	Host   string
}

func (r Refusal) Error() string {
	return fmt.Sprintf("%s answers %d %s", r.Host, r.Status, http.StatusText(r.Status))
}

// Refused returns the error for a response that refuses a request for u.
func (c *Client) Refused(u *url.URL, response *http.Response) error {
	r := Refusal{response.StatusCode, u.Host}
	last := response.Request.URL
	if CredentialFor(c.credentials, last) != "" && !c.logins.Allows(last) {
		return c.logins.Refused(r)
	}
	return r
}

// get returns a response with status 200, trying again after a passing failure.
func (c *Client) get(ctx context.Context, u *url.URL, accept string) (*http.Response, error) {
	return c.getUnless(ctx, u, accept, "")
}

// getUnless is get, but gives a [Refusal] with status 304 for content that still has the ETag.
func (c *Client) getUnless(ctx context.Context, u *url.URL, accept, etag string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "proofcell")
	request.Header.Set("Accept", accept)
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	if accept == acceptFile {
		request.Header.Set("Accept-Encoding", "identity") // some servers label a .tgz as encoded
	}
	for attempt := 1; ; attempt++ {
		response, err := (&http.Client{Transport: c}).Do(request)
		if err == nil {
			status := response.StatusCode
			if status == http.StatusOK {
				response.Body = fault.HostBody(response.Body)
				return response, nil
			}
			_ = response.Body.Close()
			if !fault.HostStatus(status) {
				return nil, c.Refused(u, response)
			}
			err = fmt.Errorf("it answers %d %s", status, http.StatusText(status))
		} else if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // a redirect's URL may hold a signature
		}
		pause, again := retryPause(response, attempt)
		if !again {
			return nil, fault.Host(fmt.Errorf("reach the registry at %s: %w", u.Host, part.Inert(err)))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

const acceptFile = "*/*"

// Read returns the document at u, of at most limit bytes.
func (c *Client) Read(ctx context.Context, u *url.URL, accept string, limit int) ([]byte, error) {
	response, err := c.get(ctx, u, accept)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	return readBody(response, u, limit)
}

// readBody reads the body of the response to a request for u.
func readBody(response *http.Response, u *url.URL, limit int) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if len(body) > limit {
		err = fmt.Errorf("it is over the limit of %d bytes", limit)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", u, err)
	}
	return body, nil
}
