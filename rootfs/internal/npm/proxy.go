package npm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"proofcell/internal/ref"

	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/registry"
)

// installFields are those of a version's record that npm reads to install it.
// Mirrors often send the rest too, which npm would parse for every version.
var installFields = []string{
	"name", "version", "deprecated", "dependencies", "optionalDependencies", "peerDependencies", "peerDependenciesMeta",
	"acceptDependencies", "bundleDependencies", "bundledDependencies", "bin", "directories", "engines", "os", "cpu", "libc",
	"hasInstallScript", "_hasShrinkwrap",
}

// An npmListing is a registry's listing of a package, as a cell is to see it.
type npmListing struct {
	Page     []byte
	Files    map[string]registry.ListedFile // by path at the proxy
	Mentions map[string]string
}

// An npmRegistry is the registry that a client in a cell sees.
type npmRegistry struct {
	*npmSettings
	dated bool // whether the listings need their times
	// before, if set, leaves out the later versions of all packages but the target.
	before time.Time
	target string // its name, if it is to be installed from here
	// own has the target's archive on the host, by its path at the proxy.
	own map[string]string
	// hashed are the paths of the tarballs whose hashes a lock file fixes. It does not matter where those come from.
	hashed map[string]bool
}

// route serves /NAME, a package's listing, and /NAME/-/FILE.tgz, a tarball.
func (g npmRegistry) route(p *registry.Proxy, w http.ResponseWriter, r *http.Request) error {
	name, tarball, isTarball := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/-/")
	if !ref.IsNPMName(name) || isTarball && (!ref.IsWord(tarball) || path.Ext(tarball) != ".tgz") {
		return registry.ErrNoRoute
	}
	foreign := g.checkRegistry(name)
	if foreign != nil && !g.hashed[r.URL.Path] {
		return foreign
	}
	if !isTarball {
		return g.serveListing(p, w, r, name)
	}
	err := g.serveTarball(p, w, r, name)
	if foreign != nil && errors.As(err, new(registry.Refusal)) {
		return foreign
	}
	return err
}

func (g npmRegistry) serveTarball(p *registry.Proxy, w http.ResponseWriter, r *http.Request, name string) error {
	if archive := g.own[r.URL.Path]; archive != "" {
		http.ServeFile(w, r, archive)
		return nil
	}
	// With a lock file, a client asks for no listing. The listing has the address, and the hash to cache by.
	if _, known := p.Linked(r.URL.Path); !known {
		if _, err := g.listing(r.Context(), p, name, acceptPackument); err != nil && !errors.As(err, new(registry.Refusal)) {
			return err
		}
	}
	if file, known := p.Linked(r.URL.Path); known {
		return p.Serve(w, r, file)
	}
	return p.Relay(w, r, g.registryOf(name).JoinPath(r.URL.Path))
}

func (g npmRegistry) serveListing(p *registry.Proxy, w http.ResponseWriter, r *http.Request, name string) error {
	accept := acceptPackument
	if g.dated {
		accept = acceptFullPackument
	}
	page, err := g.listing(r.Context(), p, name, accept)
	if err == nil && !g.before.IsZero() && name != g.target {
		page, err = editPage(page, func(page *npm.Page) { page.DropAfter(g.before) })
	}
	if err == nil {
		writePage(w, page)
	}
	return err
}

// listing returns a package's listing as a cell is to see it, and tells the proxy where its tarballs are.
func (s *npmSettings) listing(ctx context.Context, p *registry.Proxy, name, accept string) ([]byte, error) {
	listing, err := registry.CurrentListing(ctx, p, s.listingURL(name), accept, func(body []byte, _ *url.URL) (npmListing, error) {
		return s.parseListing(name, body)
	})
	if err != nil {
		return nil, err
	}
	for local, file := range listing.Files {
		if err := p.Link(local, file); err != nil {
			return nil, err
		}
	}
	p.Mention(listing.Mentions)
	return listing.Page, nil
}

func editPage(text []byte, edit func(*npm.Page)) ([]byte, error) {
	var page npm.Page
	if err := json.Unmarshal(text, &page); err != nil {
		return nil, err
	}
	edit(&page)
	return json.Marshal(page)
}

func writePage(w http.ResponseWriter, page []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(page) // a failure to write is the cell hanging up
}

func (s *npmSettings) parseListing(name string, body []byte) (l npmListing, err error) {
	var page npm.Page
	if err := json.Unmarshal(body, &page); err != nil {
		return l, fmt.Errorf("read the registry's listing of %s: %w", name, part.Inert(err))
	}
	l.Files, l.Mentions = map[string]registry.ListedFile{}, map[string]string{}
	for version, record := range page.Versions {
		if page.Versions[version], err = s.redirect(&l, name, version, record); err != nil {
			delete(page.Versions, version)
		}
	}
	l.Page, err = json.Marshal(page)
	return l, err
}

// redirect returns the record of a version with its tarball at the proxy.
func (s *npmSettings) redirect(l *npmListing, name, version string, record json.RawMessage) (json.RawMessage, error) {
	var fields manifest
	var dist struct {
		Tarball   string `json:"tarball"`
		Integrity string `json:"integrity,omitempty"`
		Shasum    string `json:"shasum,omitempty"`
	}
	err := json.Unmarshal(record, &fields)
	if err == nil {
		err = json.Unmarshal(fields["dist"], &dist)
	}
	if err != nil || !ref.IsWord(version) {
		return nil, registry.ErrNoRoute
	}
	maps.DeleteFunc(fields, func(field string, _ json.RawMessage) bool { return !slices.Contains(installFields, field) })
	maps.Copy(l.Mentions, mentionsIn(fields))
	local := npm.TarballPath(name, version)
	hash, _ := strongestHash(dist.Integrity, dist.Shasum) // npm deals with one that is absent or malformed
	l.Files[local] = registry.ListedFile{URL: s.tarballURL(name, version, dist.Tarball).String(), Algorithm: hash.Algorithm, Sum: hash.Sum}
	dist.Tarball = registry.ProxyURL + local
	if fields["dist"], err = json.Marshal(dist); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}
