package kernels

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"proofcell/internal/atomicfile"
	"proofcell/internal/cache"
	"proofcell/internal/download"
	"proofcell/internal/fault"
)

const (
	series = "6.12"

	// The hash is the one in kernel.org's sha256sums.asc, as Buildroot's linux.hash records it.
	pinnedURL = "https://cdn.kernel.org/pub/linux/kernel/v6.x/linux-6.12.114.tar.xz"
	pinnedSum = "7a8589912bd7a8adb07fed074283652cf482a35facef8954554654f0154b4af3"
)

// A Source says where a kernel comes from. The zero value is the ready kernel
// of this binary's release, if it has one, and else the pinned source on kernel.org.
type Source struct {
	// Location is a source tree, or the path or URL of a source tarball or of
	// a ready kernel. Source code is trusted: its makefiles run on the host.
	Location string
	// SHA256 is the file's hash in hex. Without it, a URL must serve the
	// pinned source or, under its own name, the release's kernel, and a local
	// file is taken as it is.
	SHA256 string
}

// Install makes the kernel from source the one that [Find] returns, and
// returns its path. It tells progress, which may be nil, of each slow step.
func Install(ctx context.Context, store *cache.Store, source Source, progress func(string)) (string, error) {
	if progress == nil {
		progress = func(string) {}
	}
	path, err := installFirst(ctx, store, source.candidates(), progress)
	if err != nil {
		return "", fmt.Errorf("install the guest kernel: %w", err)
	}
	return path, nil
}

// installFirst tries each source in turn, until one works.
func installFirst(ctx context.Context, store *cache.Store, sources []Source, progress func(string)) (string, error) {
	var failures error
	for _, source := range sources {
		if failures != nil {
			progress("the release's kernel is not available, so building one from source")
		}
		path, err := install(ctx, store, source, progress)
		if err == nil || ctx.Err() != nil {
			return path, err
		}
		failures = errors.Join(failures, err)
	}
	return "", failures
}

func install(ctx context.Context, store *cache.Store, source Source, progress func(string)) (string, error) {
	arch, err := architectureOf(runtime.GOARCH)
	if err != nil {
		return "", err
	}
	if source, err = source.resolve(); err != nil {
		return "", err
	}
	image := source.Location
	if download.IsURL(image) || arch.checkImage(image) != nil {
		config, err := arch.config()
		if err != nil {
			return "", err
		}
		key := cache.Key(arch.goarch, config, source.SHA256)
		entry, err := store.Get(ctx, cache.KeptKind, key, filepath.Base(source.Location), func(dir string) error {
			return produce(ctx, arch, source, filepath.Join(dir, "kernel"), progress)
		})
		if err != nil {
			return "", err
		}
		defer func() { _ = entry.Close() }()
		image = filepath.Join(entry.Dir, "kernel")
	}
	path := arch.installed(store)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, atomicfile.Copy(path, image, 0o444)
}

// resolve fills in the defaults, so that SHA256 identifies the content, and
// checks a local file against a given hash.
func (s Source) resolve() (Source, error) {
	var err error
	if s.SHA256 != "" {
		if s.SHA256, err = download.ParseSum(s.SHA256); err != nil {
			return s, err
		}
	}
	s.Location = cmp.Or(s.Location, pinnedURL)
	if download.IsURL(s.Location) {
		s.SHA256 = cmp.Or(s.SHA256, pinnedSum)
		return s, nil
	}
	if s.Location, err = filepath.Abs(s.Location); err != nil {
		return s, err
	}
	info, err := os.Stat(s.Location)
	switch {
	case err != nil:
		return s, fault.Input("%w", err)
	case info.Mode().IsRegular():
		s.SHA256, err = download.Sum(s.Location, s.SHA256)
	case !isSourceTree(s.Location):
		err = fault.Input("%s is not a Linux source tree: name the folder that holds Kconfig and Makefile", s.Location)
	case s.SHA256 != "":
		err = fault.Input("%s is a folder, which has no SHA-256: leave the hash out", s.Location)
	default:
		s.SHA256, err = fingerprint(s.Location)
	}
	return s, err
}

func isSourceTree(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "scripts", "kconfig"))
	return err == nil
}

// fingerprint identifies a tree as make would, by names, sizes and times.
func fingerprint(tree string) (string, error) {
	h := sha256.New()
	err := fs.WalkDir(os.DirFS(tree), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name == ".git":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(h, "%q %d %d\n", name, info.Size(), info.ModTime().UnixNano())
		return err
	})
	return hex.EncodeToString(h.Sum(nil)), err
}

// produce downloads, unpacks and builds as far as source needs it, and writes
// the kernel to image.
func produce(ctx context.Context, arch architecture, source Source, image string, progress func(string)) (err error) {
	parent := filepath.Dir(image)
	if strings.ContainsAny(parent, " :") {
		parent = os.TempDir() // The kernel's makefiles refuse such a path.
	}
	work, err := os.MkdirTemp(parent, "kernel-build-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()

	local := source.Location
	if download.IsURL(local) {
		progress("downloading " + filepath.Base(local))
		local = filepath.Join(work, "download")
		if err := download.Save(ctx, local, source.Location, source.SHA256); err != nil {
			return err
		}
	}
	if arch.checkImage(local) != nil {
		if local, err = build(ctx, arch, local, work, progress); err != nil {
			return err
		}
	}
	return atomicfile.Copy(image, local, 0o444)
}
