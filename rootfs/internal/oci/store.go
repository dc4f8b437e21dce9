package oci

import (
	"encoding/json"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"proofcell/internal/fault"
)

// A store gives content by its digest: a registry's repository, or a layout.
type store struct {
	manifest func(v1.Hash) ([]byte, error)
	blob     func(v1.Hash) (io.ReadCloser, error)
}

// image returns the image that a manifest describes, or the one for this host in an index.
func (s store) image(document []byte) (*Image, error) {
	const maxIndexes = 4
	for range maxIndexes + 1 { // and the manifest below them
		var parsed struct {
			Manifests, Layers []v1.Descriptor
			Config            *v1.Descriptor
		}
		if err := json.Unmarshal(document, &parsed); err != nil {
			return nil, fault.Input("read its manifest: %w", err)
		}
		if parsed.Config != nil {
			return s.assemble(digestOf(document), parsed.Config.Digest, parsed.Layers)
		}
		chosen, err := choose(parsed.Manifests)
		if err != nil {
			return nil, err
		}
		if document, err = s.manifest(chosen); err != nil {
			return nil, err
		}
	}
	return nil, fault.Input("its indexes nest over %d deep", maxIndexes)
}

func choose(manifests []v1.Descriptor) (v1.Hash, error) {
	if len(manifests) == 0 {
		return v1.Hash{}, fault.Input("it lists no image")
	}
	if i := slices.IndexFunc(manifests, func(d v1.Descriptor) bool { return fits(d.Platform) }); i >= 0 {
		return manifests[i].Digest, nil
	}
	var has []string
	for _, d := range manifests {
		has = append(has, d.Platform.String())
	}
	return v1.Hash{}, wrongPlatform(has...)
}

func (s store) assemble(digest string, config v1.Hash, descriptors []v1.Descriptor) (*Image, error) {
	content, err := s.document(config)
	if err != nil {
		return nil, err
	}
	layers := make([]layer, len(descriptors))
	for i, d := range descriptors {
		if layers[i], err = partial.CompressedToLayer(storedLayer{s, d}); err != nil {
			return nil, err
		}
	}
	image, err := newImage(content, layers)
	if err != nil {
		return nil, err
	}
	image.Digest = digest
	return image, nil
}

// document returns a small blob, and checks its hash.
func (s store) document(digest v1.Hash) ([]byte, error) {
	content, err := readDocument(s.blob(digest))
	if err == nil && digestOf(content) != digest.String() {
		return nil, fault.Input("its blob %s has another hash", digest)
	}
	return content, err
}

func readDocument(r io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	content, err := io.ReadAll(io.LimitReader(r, maxDocument+1))
	if len(content) > maxDocument {
		return nil, fault.Input("a manifest or configuration is over the limit of %d bytes", maxDocument)
	}
	return content, err
}

// A storedLayer is a [partial.CompressedLayer], in whatever compression.
type storedLayer struct {
	store      store
	descriptor v1.Descriptor
}

func (l storedLayer) Digest() (v1.Hash, error)            { return l.descriptor.Digest, nil }
func (l storedLayer) Size() (int64, error)                { return l.descriptor.Size, nil }
func (l storedLayer) MediaType() (types.MediaType, error) { return l.descriptor.MediaType, nil }
func (l storedLayer) Compressed() (io.ReadCloser, error)  { return l.store.blob(l.descriptor.Digest) }
