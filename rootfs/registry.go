package rootfs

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
)

// maxListing bounds a registry's description of one package.
const maxListing = 64 << 20

// access is how the user's package client reaches its registries.
type access struct {
	// credentials are Authorization headers, by the host and path that they are
	// for, as in "//host:port/path/".
	credentials map[string]string
	caFiles     []string
	caText      string
	insecure    bool // whether the user has turned off the checking of certificates
	proxies     httpproxy.Config
}

// addRegistry parses a registry's URL. It returns it ending in a slash, and moves
// any password in it to the credentials, so that no message can show that.
func (a *access) addRegistry(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(address, "/") + "/")
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it is not an http or https URL")
	}
	if u.User != nil {
		password, _ := u.User.Password()
		a.authorise(scopeOf(u), basicAuth(u.User.Username(), password))
		u.User = nil
	}
	return u, nil
}

func (a *access) authorise(scope, header string) {
	if a.credentials == nil {
		a.credentials = map[string]string{}
	}
	a.credentials[strings.TrimSuffix(scope, "/")+"/"] = header
}

func scopeOf(u *url.URL) string { return "//" + u.Host + u.Path }

// credentialFor returns the header of the longest scope that u lies in, or "".
func credentialFor(credentials map[string]string, u *url.URL) string {
	var best string
	for scope := range credentials {
		if strings.HasPrefix(scopeOf(u), scope) && len(scope) > len(best) {
			best = scope
		}
	}
	return credentials[best]
}

func basicAuth(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// A registryClient reads from registries on the host.
type registryClient struct {
	credentials map[string]string
	logins      *loginPolicy
	transport   *http.Transport
}

// clientFor returns a client that sends the credentials where logins allows it.
func (a *access) clientFor(logins *loginPolicy) (*registryClient, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(a.caText))
	for _, name := range a.caFiles {
		// Package clients pass over a missing file too.
		if content, err := os.ReadFile(name); err == nil {
			roots.AppendCertsFromPEM(content)
		} else if errors.Is(err, os.ErrPermission) {
			return nil, fmt.Errorf("read the registry's certificate authorities: %w", err)
		}
	}
	proxyFor := a.proxies.ProxyFunc()
	return &registryClient{a.credentials, logins, &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		TLSClientConfig:     &tls.Config{RootCAs: roots, InsecureSkipVerify: a.insecure},
		TLSHandshakeTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: maxProxied,
		ForceAttemptHTTP2:   true,
	}}, nil
}

func (c *registryClient) close() { c.transport.CloseIdleConnections() }

// RoundTrip adds the credentials that are for this very URL, so that a redirect
// carries none of the registry's.
func (c *registryClient) RoundTrip(r *http.Request) (*http.Response, error) {
	if from := r.Response; from != nil && from.Request.URL.Scheme == "https" && r.URL.Scheme != "https" {
		return nil, errors.New("the registry redirects from https to http")
	}
	if header := credentialFor(c.credentials, r.URL); header != "" && c.logins.allows(r.URL) {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", header)
	}
	return stall.Guard(c.transport).RoundTrip(r)
}

// A refusal is a registry's answer that it has no such thing, or will not give it.
type refusal struct {
	status int
	host   string
}

func (r refusal) Error() string {
	return fmt.Sprintf("%s answers %d %s", r.host, r.status, http.StatusText(r.status))
}

// refused returns the error for a response that refuses a request for u.
func (c *registryClient) refused(u *url.URL, response *http.Response) error {
	r := refusal{response.StatusCode, u.Host}
	last := response.Request.URL
	if credentialFor(c.credentials, last) != "" && !c.logins.allows(last) {
		return c.logins.refused(r)
	}
	return r
}

// get returns a response with status 200, trying again after a passing failure.
func (c *registryClient) get(ctx context.Context, u *url.URL, accept string) (*http.Response, error) {
	return c.getUnless(ctx, u, accept, "")
}

// getUnless is get, but gives a [refusal] with status 304 for content that still has the ETag.
func (c *registryClient) getUnless(ctx context.Context, u *url.URL, accept, etag string) (*http.Response, error) {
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
				return nil, c.refused(u, response)
			}
			err = fmt.Errorf("it answers %d %s", status, http.StatusText(status))
		} else if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // a redirect's URL may hold a signature
		}
		pause, again := retryPause(response, attempt)
		if !again {
			return nil, fault.Host(fmt.Errorf("reach the registry at %s: %w", u.Host, inertError{err}))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

const acceptFile = "*/*"

// read returns the document at u, of at most limit bytes.
func (c *registryClient) read(ctx context.Context, u *url.URL, accept string, limit int) ([]byte, error) {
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
