package oci

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"proofcell/internal/archive"
	"proofcell/internal/fault"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sampleLayer holds the one file /a.
func sampleLayer(t testing.TB) string {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	must(t, errors.Join(w.WriteHeader(&tar.Header{Name: "a"}), w.Close()))
	return packed.String()
}

const (
	sampleIndex    = `{"manifests":[{"digest":"MANIFEST"}]}`
	sampleSaved    = `[{"Config":"config","Layers":["layer"]}]`
	sampleManifest = `{"config":{"digest":"CONFIG"},"layers":[{"digest":"LAYER"}]}`
	sampleConfig   = `{"os":"linux","architecture":"` + runtime.GOARCH + `","rootfs":{"diff_ids":["LAYER"]}}`
)

// unpack reads a layout, or a saved image if top is a list, and returns the names in it.
// In each document, LAYER, CONFIG and MANIFEST stand for the digests of those below it.
func unpack(t *testing.T, top, manifest, config, layer string) (names []string, err error) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "blobs", "sha256"), 0o700))
	var digests []string
	write := func(name, content string) {
		data := []byte(strings.NewReplacer(digests...).Replace(content))
		digest := digestOf(data)
		digests = append(digests, strings.ToUpper(name), digest)
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "blobs", strings.Replace(digest, ":", "/", 1)), data, 0o600))
	}
	write("layer", layer)
	write("config", config)
	write("manifest", manifest)
	if strings.HasPrefix(top, "[") {
		write(savedFile, top)
	} else {
		write(indexFile, top)
	}
	image, err := Reference{path: dir}.Open(t.Context(), "")
	if err != nil {
		return nil, err
	}
	spool, err := os.Create(filepath.Join(dir, "spool"))
	must(t, err)
	defer func() { must(t, spool.Close()) }()
	stack := archive.NewStack(spool, Limits)
	err = image.Unpack(stack)
	stack.Walk(func(name string, _ archive.Entry) { names = append(names, name) })
	return names, err
}

func TestADamagedLocalImageIsBadInput(t *testing.T) {
	layer := sampleLayer(t)
	for _, top := range []string{sampleIndex, sampleSaved} {
		if names, err := unpack(t, top, sampleManifest, sampleConfig, layer); err != nil || fmt.Sprint(names) != "[/a]" {
			t.Errorf("%s holds %q (%v)", top, names, err)
		}
		if _, err := unpack(t, top, sampleManifest, sampleConfig, "\x1f\x8b is no gzip"); !fault.IsInput(err) {
			t.Errorf("got %v for a damaged layer, want an input fault", err)
		}
	}
	_, err := unpack(t, strings.Replace(sampleSaved, "layer", "absent", 1), "", sampleConfig, layer)
	if !fault.IsInput(err) || !strings.Contains(err.Error(), "absent") {
		t.Errorf("got %v for a missing layer, want an input fault that names it", err)
	}
}

// Whatever an image's documents say, it is refused as input, or holds only what its layer does.
func TestIndexesNestUpToTheLimit(t *testing.T) {
	for depth, want := range map[int]bool{4: true, 5: false} {
		left := depth
		document := func(v1.Hash) ([]byte, error) {
			if left--; left < 0 {
				return []byte(`{"config":{}}`), nil
			}
			return []byte(`{"manifests":[{}]}`), nil
		}
		top, _ := document(v1.Hash{})
		_, err := store{document, func(v1.Hash) (io.ReadCloser, error) { return nil, fs.ErrNotExist }}.image(top)
		if reached := errors.Is(err, fs.ErrNotExist); reached != want || !reached && !strings.Contains(err.Error(), "nest over 4") {
			t.Errorf("below %d indexes: %v", depth, err)
		}
	}
}

func FuzzDocuments(f *testing.F) {
	f.Add(sampleIndex, sampleManifest, sampleConfig)
	f.Add(sampleSaved, "", sampleConfig)
	f.Add(`[{"Config":"config","Layers":["../layer","blobs"]}]`, "", `{"rootfs":{"diff_ids":["LAYER","LAYER"]}}`)
	f.Add(sampleIndex, `{"manifests":[{"digest":"CONFIG","platform":{"os":"plan9"}},{"digest":"CONFIG"}]}`, `{"config":{},"layers":[null]}`)
	layer := sampleLayer(f)
	f.Fuzz(func(t *testing.T, top, manifest, config string) {
		names, err := unpack(t, top, manifest, config, layer)
		if err != nil && !fault.IsInput(err) || err == nil && len(names) > 0 && fmt.Sprint(names) != "[/a]" {
			t.Errorf("it holds %q, with the error %v", names, err)
		}
	})
}
