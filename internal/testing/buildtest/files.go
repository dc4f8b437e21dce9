//go:build linux

// Package buildtest makes the targets, archives and registries that tests build images from.
package buildtest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/cache"
	"proofcell/internal/fault"
)

func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// NeedProgram skips a test on a host without the program.
func NeedProgram(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skipf("the host has no %s", name)
	}
}

// Files are contents by name. One that starts with "-> " is a link.
type Files map[string]string

func (f Files) Folder(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		name = filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if to, ok := strings.CutPrefix(content, "-> "); ok {
			Must(t, os.Symlink(to, name))
		} else {
			Must(t, os.WriteFile(name, []byte(content), 0o644))
		}
	}
	return dir
}

// Tarball returns the files as a compressed tar archive, with prefix before each name.
func (f Files) Tarball(t testing.TB, prefix string) []byte {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if to, ok := strings.CutPrefix(f[name], "-> "); ok {
			Must(t, w.WriteHeader(&tar.Header{Name: prefix + name, Typeflag: tar.TypeSymlink, Linkname: to}))
			continue
		}
		Must(t, w.WriteHeader(&tar.Header{Name: prefix + name, Size: int64(len(f[name])), Mode: 0o644, ModTime: Day(1)}))
		_, err := w.Write([]byte(f[name]))
		Must(t, err)
	}
	Must(t, w.Close())
	Must(t, zipped.Close())
	return packed.Bytes()
}

func (f Files) Zip(t testing.TB) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		entry, err := w.Create(name)
		Must(t, err)
		_, err = entry.Write([]byte(f[name]))
		Must(t, err)
	}
	Must(t, w.Close())
	return packed.Bytes()
}

// Saved returns the path of a new file.
func Saved(t testing.TB, name string, content []byte) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(name, content, 0o644))
	return name
}

func WantInputFault(t *testing.T, err error, text string) {
	t.Helper()
	if !fault.IsInput(err) || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want an input fault of one line with %q", err, text)
	}
}

func NewStore(t *testing.T) *cache.Store {
	t.Helper()
	store, err := cache.At(t.TempDir())
	Must(t, err)
	return store
}
