package registry

import (
	"cmp"
	"context"
	"crypto"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"

	"proofcell/internal/cache"
	"proofcell/internal/download"
	"proofcell/internal/inert"
	"proofcell/internal/secret"
	"proofcell/rootfs/internal/part"
)

// Most servers share most of their dependencies. The host keeps what it has read
// from a registry for the next build; no cell has a hand in it.

const (
	downloadKind = "download"
	listingKind  = "listing"
	contentFile  = "content"
)

// A ListedFile is a registry's file. It is kept if it has a hash, or its address is known to fix its content.
type ListedFile struct {
	URL       string
	Algorithm crypto.Hash
	Sum       []byte
	Fixed     bool
	Strict    bool // whether one with the wrong hash is held back, and gives ErrUnfit
}

// ErrUnfit is for a download that has the wrong hash, or is not known to be whole.
var ErrUnfit = errors.New("it may not be kept")

// cacheKey returns the key of something that the proxy's client has read.
func (p *Proxy) cacheKey(parts ...string) string {
	return cache.Key(p.client.logins.CacheKey(append([]string{part.Recipe}, parts...)...)...)
}

// Serve answers with a file, which is downloaded once.
func (p *Proxy) Serve(w http.ResponseWriter, r *http.Request, f ListedFile) error {
	u, err := url.Parse(f.URL)
	if err != nil {
		return ErrNoRoute
	}
	if f.Algorithm == 0 && !f.Fixed {
		return p.Relay(w, r, u)
	}
	// A query may be a signature, new in each listing.
	key := p.cacheKey(u.Host, u.Path, string(f.Sum))
	entry, err := p.store.Get(r.Context(), downloadKind, key, inert.Clip(path.Base(u.Path), 200), func(dir string) error {
		return p.fetch(r.Context(), u, f, filepath.Join(dir, contentFile))
	})
	if errors.Is(err, ErrUnfit) && !f.Strict {
		return p.Relay(w, r, u) // the package client then says what is wrong with it
	} else if err != nil {
		return err
	}
	defer func() { _ = entry.Close() }()
	content, err := os.Open(filepath.Join(entry.Dir, contentFile))
	if err != nil {
		return p.Relay(w, r, u)
	}
	defer func() { _ = content.Close() }()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", info.ModTime(), content)
	return nil
}

func (p *Proxy) fetch(ctx context.Context, u *url.URL, f ListedFile, name string) error {
	response, err := p.client.get(ctx, u, acceptFile)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	out, err := os.Create(name)
	if err != nil {
		return err
	}
	hash := cmp.Or(f.Algorithm, crypto.SHA256).New()
	_, err = io.Copy(io.MultiWriter(out, hash), download.AtMost(response.Body, part.AppLimits.Bytes))
	if err = errors.Join(err, out.Close()); err != nil {
		return fmt.Errorf("download from %s: %w", u.Host, err)
	}
	wrong := f.Algorithm != 0 && !slices.Equal(hash.Sum(nil), f.Sum)
	switch {
	case wrong && mayBeCut(response):
		return fmt.Errorf("download from %s: %w", u.Host, errMayBeCut)
	case wrong, f.Algorithm == 0 && mayBeCut(response):
		return ErrUnfit
	}
	return nil
}

// A keptListing is what was made of a listing, and how to tell that it is still current.
type keptListing[T any] struct {
	ETag   string
	Digest [sha256.Size]byte // of the listing and its address
	Value  T
}

// CurrentListing returns what parse makes of the listing at u. The registry is
// asked every time, but a listing that is unchanged is not parsed again, nor
// sent again if it has an ETag.
func CurrentListing[T any](
	ctx context.Context, p *Proxy, u *url.URL, accept string, parse func(body []byte, from *url.URL) (T, error),
) (value T, err error) {
	key := p.cacheKey(u.String(), accept)
	kept := loadListing[T](p.store, key)
	response, err := p.client.getUnless(ctx, u, accept, kept.ETag)
	if refused, ok := errors.AsType[Refusal](err); ok && refused.Status == http.StatusNotModified && kept.ETag != "" {
		return kept.Value, nil
	} else if err != nil {
		return value, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := readBody(response, u, MaxListing)
	if err != nil {
		return value, err
	}
	from := response.Request.URL
	now := keptListing[T]{ETag: response.Header.Get("ETag"), Digest: sha256.Sum256(slices.Concat([]byte(from.String()), body))}
	switch {
	case now.Digest != kept.Digest:
		if now.Value, err = parse(body, from); err != nil {
			return value, err
		}
	case now.ETag == kept.ETag:
		return kept.Value, nil
	default:
		now.Value = kept.Value
	}
	if secret.Shaped(path.Dir(u.Path)) { // some registries take a token there, and repeat it in each file's address
		return now.Value, nil
	}
	_ = p.store.Remove(listingKind, key) // one that is in use is replaced next time
	label := "the listing of " + inert.Clip(path.Base(u.Path), 200)
	entry, err := p.store.Get(ctx, listingKind, key, label, func(dir string) error {
		out, err := os.Create(filepath.Join(dir, contentFile))
		if err != nil {
			return err
		}
		return errors.Join(gob.NewEncoder(out).Encode(now), out.Close())
	})
	if err != nil {
		return value, err
	}
	return now.Value, entry.Close()
}

// loadListing returns the zero value for one that is absent or damaged.
func loadListing[T any](store *cache.Store, key string) (kept keptListing[T]) {
	entry, ok, _ := store.Lookup(listingKind, key)
	if !ok {
		return kept
	}
	defer func() { _ = entry.Close() }()
	in, err := os.Open(filepath.Join(entry.Dir, contentFile))
	if err != nil {
		return kept
	}
	defer func() { _ = in.Close() }()
	if gob.NewDecoder(in).Decode(&kept) != nil {
		return keptListing[T]{}
	}
	return kept
}
