// Package oci is the source of oci:REF targets and of a user's own base. It reads container
// images from registries, OCI layouts and saved archives.
package oci

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"proofcell/internal/archive"
	"proofcell/internal/fault"
	"proofcell/internal/ref"
	"proofcell/internal/stall"
)

// Limits bound all of an image's layers together, unpacked.
var Limits = archive.Limits{Bytes: 8 << 30, Entries: 1_000_000}

const (
	maxLayers   = 256
	maxDocument = 16 << 20 // an index, manifest or configuration
)

// A Reference says where an image is.
type Reference struct {
	remote    name.Reference
	path, tag string // of a layout or a saved archive
	anonymous bool
}

// ReferenceOf returns where the image of an oci: reference is.
func ReferenceOf(r ref.Ref) Reference { return Reference{remote: r.Image, path: r.Path, tag: r.Tag} }

// Local reports whether r is a layout or a saved archive, and not a registry's image.
func (r Reference) Local() bool { return r.remote == nil }

// Anonymous returns r, to be read without the user's logins.
func (r Reference) Anonymous() Reference {
	r.anonymous = true
	return r
}

// Repository returns the address of a registry's image, less its tag or digest.
func (r Reference) Repository() *url.URL {
	repository := r.remote.Context()
	return &url.URL{Scheme: repository.Scheme(), Host: repository.RegistryStr(), Path: "/" + repository.RepositoryStr()}
}

// A RefusedError is a registry's answer that it has no such image, or will not give it.
type RefusedError struct {
	Host   string
	Status int
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%s answers %d %s", e.Host, e.Status, http.StatusText(e.Status))
}

// Pinned returns the full name of a registry's image that is given by digest, or "".
func (r Reference) Pinned() string {
	if digest, ok := r.remote.(name.Digest); ok {
		return digest.Name()
	}
	return ""
}

// Name returns the repository and the tag of a registry's image, or else the path and the tag.
func (r Reference) Name() (repository, tag string) {
	switch ref := r.remote.(type) {
	case nil:
		return r.path, r.tag
	case name.Tag:
		tag = ref.TagStr()
	}
	return r.remote.Context().Name(), tag
}

// An Image is one platform's image, with its layers not yet read.
type Image struct {
	// Digest is the hash of the manifest, or of the configuration for an archive that has none.
	Digest string
	Config *v1.ConfigFile

	layers []layer
	local  bool // whether it is the user's own files, so that no registry can be at fault
}

type layer interface {
	Uncompressed() (io.ReadCloser, error)
}

// Open finds the image for this host's processor. It may use the empty folder
// scratch until the layers are read. What is wrong with the image is a fault.Input.
func (r Reference) Open(ctx context.Context, scratch string) (*Image, error) {
	if r.Local() {
		image, err := r.openLocal(scratch)
		if err != nil {
			return nil, fault.Input("%w", err)
		}
		image.local = true
		return image, nil
	}
	image, err := r.pull(ctx)
	if refused, ok := errors.AsType[*transport.Error](err); ok && !fault.HostStatus(refused.StatusCode) {
		return nil, fault.Input("%w; check the name, and log in to it if the image is private",
			&RefusedError{r.remote.Context().RegistryStr(), refused.StatusCode})
	}
	return image, err
}

func (r Reference) pull(ctx context.Context) (*Image, error) {
	login := remote.WithAuthFromKeychain(authn.DefaultKeychain)
	if r.anonymous {
		login = remote.WithAuth(authn.Anonymous)
	}
	guarded := remote.WithTransport(stall.Guard(remote.DefaultTransport))
	puller, err := remote.NewPuller(login, remote.WithUserAgent("proofcell"), guarded)
	if err != nil {
		return nil, err
	}
	top, err := puller.Get(ctx, r.remote)
	if err != nil {
		return nil, err
	}
	repository := r.remote.Context()
	return store{
		manifest: func(digest v1.Hash) ([]byte, error) {
			found, err := puller.Get(ctx, repository.Digest(digest.String()))
			if err != nil {
				return nil, err
			}
			return found.Manifest, nil
		},
		// Asked for by digest alone, a layer never comes from the URLs that a manifest may list.
		blob: func(digest v1.Hash) (io.ReadCloser, error) {
			blob, err := puller.Layer(ctx, repository.Digest(digest.String()))
			if err != nil {
				return nil, err
			}
			content, err := blob.Compressed()
			return fault.HostBody(content), err
		},
	}.image(top.Manifest)
}

func newImage(config []byte, layers []layer) (*Image, error) {
	parsed, err := v1.ParseConfigFile(bytes.NewReader(config))
	switch {
	case err != nil:
		return nil, fault.Input("read its configuration: %w", err)
	case !fits(parsed.Platform()):
		return nil, wrongPlatform(parsed.Platform().String())
	case len(layers) > maxLayers:
		return nil, fault.Input("it is over the limit of %d layers", maxLayers)
	case len(layers) != len(parsed.RootFS.DiffIDs):
		return nil, fault.Input("it has %d layers, and its configuration lists %d", len(layers), len(parsed.RootFS.DiffIDs))
	}
	return &Image{Digest: digestOf(config), Config: parsed, layers: layers}, nil
}

func digestOf(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

func fits(p *v1.Platform) bool {
	return p == nil || p.OS == "linux" && p.Architecture == runtime.GOARCH
}

func wrongPlatform(has ...string) error {
	return fault.Input("it is for %s, and this host needs linux/%s", strings.Join(slices.Compact(has), ", "), runtime.GOARCH)
}

// A LayerError reports a layer whose hash is not the one in the image's configuration.
type LayerError struct{ Want, Got string }

func (e *LayerError) Error() string { return "a layer has the hash " + e.Got + ", not " + e.Want }

// Unpack applies the image's layers to an empty stack.
func (m *Image) Unpack(stack *archive.Stack) error {
	for i, l := range m.layers {
		if err := apply(stack, l, m.Config.RootFS.DiffIDs[i].String()); err != nil && m.local {
			return fault.Input("layer %d: %w", i+1, err)
		} else if err != nil {
			return fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	return nil
}

func apply(stack *archive.Stack, l layer, want string) error {
	content, err := l.Uncompressed()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	hash := sha256.New()
	if err := stack.Apply(io.TeeReader(content, hash)); err != nil {
		return fault.Input("%w", err)
	}
	const maxPadding = 16 << 20
	if _, err := io.Copy(hash, io.LimitReader(content, maxPadding)); err != nil {
		return err
	}
	if got := fmt.Sprintf("sha256:%x", hash.Sum(nil)); got != want {
		return &LayerError{want, got}
	}
	return nil
}
