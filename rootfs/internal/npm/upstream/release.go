package upstream

import (
	"context"
	"crypto"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/ref"
	"proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"

	_ "crypto/sha1"
)

// for packages from before npm had integrity hashes

const (
	// shortListing asks for the listing that has all that an install needs.
	shortListing = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8"
	// fullListing asks for the one that also says when each version was published.
	fullListing = "application/json"
)

// A Release is a registry's record of one version.
type Release struct {
	name       string
	Version    string `json:"-"`
	published  time.Time
	Deprecated any
	Engines    any

	Dependencies, OptionalDependencies, PeerDependencies json.RawMessage

	Dist struct {
		Tarball, Integrity, Shasum string
		Attestations               any // free-form, so that one odd version does not spoil a listing
	}
}

// List returns the listing of a package.
func (r *Registries) List(ctx context.Context, name string) (Listing, error) {
	listing := Listing{name: name}
	connection, err := r.Connect()
	if err != nil {
		return listing, err
	}
	body, err := connection.Read(ctx, r.listingURL(name), fullListing, registry.MaxListing)
	refused, isRefusal := errors.AsType[registry.Refusal](err)
	switch {
	case isRefusal && refused.Status == http.StatusNotFound:
		return listing, fault.Input("the registry at %s has no package %s", refused.Host, name)
	case isRefusal:
		return listing, fault.Input("look up %s: %w; check the name, and the credentials in your .npmrc", name, err)
	case err != nil:
		return listing, err
	}
	if err := json.Unmarshal(body, &listing); err != nil {
		return listing, fmt.Errorf("read the registry's listing of %s: %w", name, part.Inert(err))
	}
	return listing, nil
}

// Release returns the record of a version. If there is none, the input fault names what was wanted.
func (l Listing) Release(version, wanted string) (*Release, error) {
	found := l.Versions[version]
	if found != nil && ref.IsWord(version) {
		found.name = l.name
		found.Version = version
		found.published = published(l.Time, version)
		return found, nil
	}
	latest := l.Tags["latest"]
	if ref.IsWord(latest) && l.Versions[latest] != nil {
		return nil, fault.Input("%s has no version %q; its latest is %.64s", l.name, wanted, latest)
	}
	return nil, fault.Input("%s has no version %q", l.name, wanted)
}

// Download stores a release's tarball as the archive in dir, if it has the hash that the registry lists.
func (r *Registries) Download(ctx context.Context, release *Release, dir string) (registry.Origin, error) {
	label := fmt.Sprintf("npm:%s@%s", release.name, release.Version)
	want, err := strongestHash(release.Dist.Integrity, release.Dist.Shasum)
	if err != nil {
		return registry.Origin{}, fmt.Errorf("read the registry's integrity hash of %s: %w", label, err)
	}
	address := r.tarballURL(release.name, release.Version, release.Dist.Tarball)
	origin, err := registry.FetchPackage(ctx, r.connection, address, want, dir) // List has connected
	if err != nil {
		return origin, fmt.Errorf("download %s: %w", label, err)
	}
	attestations, _ := release.Dist.Attestations.(map[string]any)
	listedURL, _ := attestations["url"].(string)
	origin.Published = release.published
	origin.Attested = len(attestations) > 0
	origin.AttestationURL = plugin.OnRegistry(r.Of(release.name), listedURL)
	dependencies := slices.Concat(release.Dependencies, release.OptionalDependencies, release.PeerDependencies)
	origin.Dependent = slices.Contains(dependencies, ':')
	return origin, nil
}

// strongestHash returns the best of the hashes that a registry gives for a tarball.
func strongestHash(integrity, shasum string) (registry.Checksum, error) {
	for _, algorithm := range []struct {
		prefix string
		hash   crypto.Hash
	}{{"sha512-", crypto.SHA512}, {"sha384-", crypto.SHA384}, {"sha256-", crypto.SHA256}, {"sha1-", crypto.SHA1}} {
		for entry := range strings.FieldsSeq(integrity) {
			if encoded, ok := strings.CutPrefix(entry, algorithm.prefix); ok {
				encoded, _, _ = strings.Cut(encoded, "?") // options may follow
				sum, err := base64.StdEncoding.DecodeString(encoded)
				return registry.Checksum{Algorithm: algorithm.hash, Sum: sum}, err
			}
		}
	}
	if shasum == "" {
		return registry.Checksum{}, errors.New("there is none")
	}
	sum, err := hex.DecodeString(shasum)
	return registry.Checksum{Algorithm: crypto.SHA1, Sum: sum}, err
}

func (r *Registries) listingURL(name string) *url.URL {
	u := *r.Of(name)
	u.RawPath = u.EscapedPath() + strings.Replace(name, "/", "%2f", 1)
	u.Path += name
	return &u
}

// tarballURL returns the address that a listing gives for a tarball if that is at
// the package's registry, and otherwise the conventional one there.
func (r *Registries) tarballURL(name, version, listed string) *url.URL {
	base := r.Of(name)
	u, err := url.Parse(withPlainHost(listed))
	if err == nil && u.Scheme == base.Scheme && u.Host == base.Host && u.User == nil &&
		path.Clean(u.Path) == u.Path && strings.Contains(u.Path, "/"+name+"/") {
		return u
	}
	return base.JoinPath(client.TarballPath(name, version))
}
