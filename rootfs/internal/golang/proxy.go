package golang

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/net/http/httpproxy"

	"proofcell/internal/cache"
	"proofcell/internal/ref"
	"proofcell/rootfs/internal/registry"
)

// proxy serves the module proxy protocol from the proxies in GOPROXY.
func (g *installation) proxy(store *cache.Store, logins *registry.LoginPolicy) (*registry.Proxy, error) {
	access := registry.Access{Proxies: *httpproxy.FromEnvironment()}
	m := modules{private: g.Private}
	for _, address := range strings.FieldsFunc(g.Proxies, func(r rune) bool { return r == ',' || r == '|' }) {
		if u, err := access.AddRegistry(address); err == nil { // "direct" and "off" are no URLs
			m.upstreams = append(m.upstreams, u)
		}
	}
	client, err := access.NewClient(logins)
	if err != nil {
		return nil, err
	}
	return registry.NewProxy(store, client, m.route), nil
}

// modules are those that a build may download.
type modules struct {
	upstreams []*url.URL
	private   string // patterns for the modules that no proxy is asked for
}

// route answers a request from the first upstream that does not refuse it.
func (m modules) route(p *registry.Proxy, w http.ResponseWriter, r *http.Request) error {
	escaped, file, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/@")
	name, err := module.UnescapePath(escaped)
	if err != nil || module.MatchPrefixPatterns(m.private, name) {
		return registry.ErrNoRoute
	}
	version, isVersion := strings.CutPrefix(file, "v/")
	isVersion = isVersion && ref.IsWord(strings.ReplaceAll(version, "!", ""))
	extension := path.Ext(version)
	isFixed := isVersion && (extension == ".mod" || extension == ".zip")
	// An .info may be a branch's, and so changes as the lists do.
	mayChange := isVersion && extension == ".info" || file == "latest" || file == "v/list"
	if !isFixed && !mayChange {
		return registry.ErrNoRoute
	}
	err = registry.ErrNoRoute
	for _, upstream := range m.upstreams {
		u := upstream.JoinPath(r.URL.Path)
		if isFixed {
			err = p.Serve(w, r, registry.ListedFile{URL: u.String(), Fixed: true})
		} else {
			err = p.Relay(w, r, u)
		}
		if !errors.As(err, new(registry.Refusal)) {
			break
		}
	}
	return err
}
