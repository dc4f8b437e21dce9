package rootfs

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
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
	Files    map[string]listedFile // by path at the proxy
	Mentions map[string]string
}

// route serves /NAME, a package's listing, and /NAME/-/FILE.tgz, a tarball.
func (s *npmSettings) route(p *proxy, w http.ResponseWriter, r *http.Request) error {
	name, tarball, isTarball := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/-/")
	if !validPackageName(name) || isTarball && (!isWord(tarball) || path.Ext(tarball) != ".tgz") {
		return errNoRoute
	}
	if isTarball {
		if file, ok := p.linked(r.URL.Path); ok {
			return p.serve(w, r, file)
		}
		return p.relay(w, r, s.registryOf(name).JoinPath(name, "-", tarball))
	}

	accept := acceptPackument
	if s.dated {
		accept = acceptFullPackument
	}
	listing, err := currentListing(r.Context(), p, s.listingURL(name), accept, func(body []byte, _ *url.URL) (npmListing, error) {
		return s.parseListing(name, body)
	})
	if err != nil {
		return err
	}
	for local, file := range listing.Files {
		if err := p.link(local, file); err != nil {
			return err
		}
	}
	p.mention(listing.Mentions)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(listing.Page) // a failure to write is the cell hanging up
	return nil
}

func (s *npmSettings) parseListing(name string, body []byte) (l npmListing, err error) {
	var page struct {
		Name     string                     `json:"name"`
		Tags     json.RawMessage            `json:"dist-tags,omitempty"`
		Times    json.RawMessage            `json:"time,omitempty"`
		Versions map[string]json.RawMessage `json:"versions"`
	}
	if err := json.Unmarshal(body, &page); err != nil {
		return l, fmt.Errorf("read the registry's listing of %s: %w", name, inertError{err})
	}
	l.Files, l.Mentions = map[string]listedFile{}, map[string]string{}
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
	if err != nil || !isWord(version) {
		return nil, errNoRoute
	}
	maps.DeleteFunc(fields, func(field string, _ json.RawMessage) bool { return !slices.Contains(installFields, field) })
	maps.Copy(l.Mentions, mentionsIn(fields))
	local := tarballPath(name, version)
	hash, _ := strongestHash(dist.Integrity, dist.Shasum) // npm deals with one that is absent or malformed
	l.Files[local] = listedFile{URL: s.tarballURL(name, version, dist.Tarball).String(), Algorithm: hash.algorithm, Sum: hash.sum}
	dist.Tarball = proxyURL + local
	if fields["dist"], err = json.Marshal(dist); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}
