package rootfs

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
)

// route serves /NAME, a package's listing, and /NAME/-/FILE.tgz, a tarball.
func (s *npmSettings) route(p *proxy, w http.ResponseWriter, r *http.Request) error {
	name, tarball, isTarball := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/-/")
	if !validPackageName(name) || isTarball && (!isWord(tarball) || path.Ext(tarball) != ".tgz") {
		return errNoRoute
	}
	if isTarball {
		u, ok := p.linked(r.URL.Path)
		if !ok {
			u = s.registryOf(name).JoinPath(name, "-", tarball)
		}
		return p.relay(w, r, u)
	}

	accept := acceptPackument
	if s.dated {
		accept = acceptFullPackument
	}
	body, _, err := p.client.listing(r.Context(), s.listingURL(name), accept)
	if err != nil {
		return err
	}
	var listing struct {
		Name     string                     `json:"name"`
		Tags     json.RawMessage            `json:"dist-tags,omitempty"`
		Times    json.RawMessage            `json:"time,omitempty"`
		Versions map[string]json.RawMessage `json:"versions"`
	}
	if err := json.Unmarshal(body, &listing); err != nil {
		return fmt.Errorf("read the registry's listing of %s: %w", name, inertError{err})
	}
	for version, record := range listing.Versions {
		if listing.Versions[version], err = s.redirect(p, name, version, record); err != nil {
			delete(listing.Versions, version)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(listing) // a failure to write is the cell hanging up
	return nil
}

// redirect returns the record of a version with its tarball at the proxy.
func (s *npmSettings) redirect(p *proxy, name, version string, record json.RawMessage) (json.RawMessage, error) {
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
	p.mention(fields)
	local := tarballPath(name, version)
	if u := s.tarballURL(name, version, dist.Tarball); u.String() != s.registryOf(name).JoinPath(local).String() {
		p.link(local, u)
	}
	dist.Tarball = proxyURL + local
	if fields["dist"], err = json.Marshal(dist); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}
