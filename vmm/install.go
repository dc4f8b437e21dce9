package vmm

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"proofcell/internal/atomicfile"
	"proofcell/internal/cache"
	"proofcell/internal/download"
	"proofcell/internal/fault"
)

const (
	pinnedVersion  = "v1.17.0"
	releasesURL    = "https://github.com/firecracker-microvm/firecracker/releases/download"
	maxProgramSize = 256 << 20
)

// A release is the pinned archive for one CPU.
type release struct {
	arch    string
	machine elf.Machine
	sum     string
}

func releaseFor(goarch string) (release, error) {
	switch goarch {
	case "amd64":
		return release{"x86_64", elf.EM_X86_64, "06094a1108ae9e82aa4c23a775aa92758f53f1175d422270d9d6162cb9ade558"}, nil
	case "arm64":
		return release{"aarch64", elf.EM_AARCH64, "e351ebe4f7a16b5873bbd51005d2e6767103cff4d5ebc829df2d3f95a93e2256"}, nil
	}
	return release{}, fmt.Errorf("there is no Firecracker for %s: microVMs need amd64 or arm64", goarch)
}

// A Source says where Firecracker comes from. The zero value is the pinned
// release on GitHub.
type Source struct {
	// Location is the path or URL of a release's .tgz archive.
	Location string
	// SHA256 is the archive's hash in hex. Without it, the archive must be the
	// pinned release, wherever it lies.
	SHA256 string
}

// Install puts the programs of a release where [Find] looks for them, and
// returns them. It tells progress, which may be nil, of each slow step.
func Install(ctx context.Context, store *cache.Store, source Source, progress func(string)) (Programs, error) {
	if progress == nil {
		progress = func(string) {}
	}
	if err := install(ctx, store, source, progress); err != nil {
		return Programs{}, fmt.Errorf("install Firecracker: %w", err)
	}
	return installed(store), nil
}

func install(ctx context.Context, store *cache.Store, source Source, progress func(string)) error {
	if runtime.GOOS != "linux" {
		return Check()
	}
	r, err := releaseFor(runtime.GOARCH)
	if err != nil {
		return err
	}
	sum, err := download.ParseSum(cmp.Or(source.SHA256, r.sum))
	if err != nil {
		return err
	}
	location := cmp.Or(source.Location, fmt.Sprintf("%s/%s/firecracker-%[2]s-%s.tgz", releasesURL, pinnedVersion, r.arch))
	if !download.IsURL(location) {
		if _, err := download.Sum(location, sum); err != nil {
			return err
		}
	}
	name := filepath.Base(location)
	entry, err := store.Get(ctx, "firecracker", cache.Key(r.arch, sum), name, func(dir string) error {
		if !download.IsURL(location) {
			return r.unpack(location, name, dir)
		}
		progress("downloading " + name)
		archive := filepath.Join(dir, "archive")
		if err := download.Save(ctx, archive, location, sum); err != nil {
			return err
		}
		return errors.Join(r.unpack(archive, name, dir), os.Remove(archive))
	})
	if err != nil {
		return err
	}
	defer func() { _ = entry.Close() }()
	to := installed(store)
	for _, path := range []string{to.Jailer, to.Firecracker} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := atomicfile.Copy(path, filepath.Join(entry.Dir, filepath.Base(path)), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// unpack writes an archive's firecracker and jailer into dir. Errors call the
// archive by name.
func (r release) unpack(archive, name, dir string) error {
	f, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	plain, err := gzip.NewReader(f)
	if err != nil {
		return fault.Input("%s is not a .tgz archive: %w", name, err)
	}
	for members := tar.NewReader(plain); ; {
		header, err := members.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return fault.Input("%s is not a .tgz archive: %w", name, err)
		}
		program := r.programIn(header)
		if program == "" {
			continue
		}
		if header.Size > maxProgramSize {
			return fault.Input("the %s in %s is too large, at %d bytes", program, name, header.Size)
		}
		if err := atomicfile.Write(filepath.Join(dir, program), members, 0o755); err != nil {
			return err
		}
	}
	for _, program := range []string{"firecracker", "jailer"} {
		if !r.runs(filepath.Join(dir, program)) {
			return fault.Input("%s holds no %s for %s: give an archive such as firecracker-%s-%[3]s.tgz", name, program, r.arch, pinnedVersion)
		}
	}
	return nil
}

// programIn returns which program a member is, if any. A release calls them
// PROGRAM-VERSION-ARCH, and has debug files and schemas with like names.
func (r release) programIn(header *tar.Header) string {
	program, rest, versioned := strings.Cut(path.Base(header.Name), "-v")
	if header.Typeflag != tar.TypeReg || versioned && !strings.HasSuffix(rest, "-"+r.arch) {
		return ""
	}
	if program != "firecracker" && program != "jailer" {
		return ""
	}
	return program
}

func (r release) runs(path string) bool {
	f, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return f.Machine == r.machine
}
