package oci

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"

	"proofcell/internal/archive"
)

const (
	indexFile = "index.json"    // of an OCI layout
	savedFile = "manifest.json" // of what `docker save` writes
)

// A folder holds a layout or an unpacked archive. The library's own readers would
// follow its links to the host's files.
type folder string

func (f folder) open(name string) (io.ReadCloser, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a regular file", name)
	}
	return root.Open(name)
}

func (f folder) decode(name string, value any) error {
	content, err := readDocument(f.open(name))
	if err == nil {
		err = json.Unmarshal(content, value)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return nil
}

func (r Reference) openLocal(scratch string) (*Image, error) {
	f := folder(r.path)
	if info, err := os.Stat(r.path); err != nil || !info.IsDir() {
		if err := unpackArchive(scratch, r.path); err != nil {
			return nil, err
		}
		f = folder(scratch)
	}
	if _, err := os.Lstat(filepath.Join(string(f), indexFile)); err == nil {
		return f.layout(r.tag)
	}
	return f.saved(r.tag)
}

func unpackArchive(dir, name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	buffered := bufio.NewReader(f)
	var content io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if content, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	}
	return archive.Untar(dir, content, Limits)
}

// hasTag reports whether an image's name is tag, or ends in it.
func hasTag(name, tag string) bool {
	return name == tag || strings.HasSuffix(name, ":"+tag) || strings.HasSuffix(name, "/"+tag)
}

var errSeveral = errors.New("it holds several images; add :TAG to its path")

func (f folder) layout(tag string) (*Image, error) {
	var index v1.IndexManifest
	if err := f.decode(indexFile, &index); err != nil {
		return nil, err
	}
	if tag != "" {
		index.Manifests = slices.DeleteFunc(index.Manifests, func(d v1.Descriptor) bool {
			return !hasTag(d.Annotations["org.opencontainers.image.ref.name"], tag) &&
				!hasTag(d.Annotations["io.containerd.image.name"], tag)
		})
		if len(index.Manifests) == 0 {
			return nil, fmt.Errorf("it has no image %q", tag)
		}
	}
	chosen, err := choose(index.Manifests)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(index.Manifests, func(d v1.Descriptor) bool { return d.Platform == nil && d.Digest != chosen }) {
		return nil, errSeveral
	}
	s := store{blob: func(digest v1.Hash) (io.ReadCloser, error) {
		return f.open(filepath.Join("blobs", digest.Algorithm, digest.Hex))
	}}
	s.manifest = s.document
	manifest, err := s.manifest(chosen)
	if err != nil {
		return nil, err
	}
	return s.image(manifest)
}

type savedImage struct {
	Config           string
	RepoTags, Layers []string
}

func (f folder) saved(tag string) (*Image, error) {
	var images []savedImage
	if err := f.decode(savedFile, &images); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("it has no %s or %s, so it is not a saved image", indexFile, savedFile)
	} else if err != nil {
		return nil, err
	}
	images = slices.DeleteFunc(images, func(m savedImage) bool {
		return tag != "" && !slices.ContainsFunc(m.RepoTags, func(name string) bool { return hasTag(name, tag) })
	})
	if len(images) == 0 {
		return nil, fmt.Errorf("it has no image %q", tag)
	}
	if len(images) > 1 {
		return nil, errSeveral
	}
	config, err := readDocument(f.open(images[0].Config))
	if err != nil {
		return nil, err
	}
	layers := make([]layer, len(images[0].Layers))
	for i, name := range images[0].Layers {
		only := store{blob: func(v1.Hash) (io.ReadCloser, error) { return f.open(name) }}
		if layers[i], err = partial.CompressedToLayer(storedLayer{store: only}); err != nil {
			return nil, err
		}
	}
	return newImage(config, layers)
}
