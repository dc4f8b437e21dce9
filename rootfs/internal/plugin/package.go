package plugin

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/archive"
	"proofcell/internal/fault"
	"proofcell/internal/inert"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/registry"
)

// A Format is how a target's code was packed.
type Format int

const (
	Loose   Format = iota // not at all
	Tarball               // by npm, or by tar
	Wheel
	SourcePackage // Python's
	MCPBundle     // MCPB
)

// StoredPackage returns the code in a cache entry. If there is none, fill puts a
// part in the entry's folder, and any archive that it came from.
func (env Env) StoredPackage(
	ctx context.Context, label string, key []string, fill func(dir string) (registry.Origin, error),
) (*Code, error) {
	const originFile = "origin.json"
	dir, err := env.Store.Entry(ctx, "package", label, key, func(dir string) error {
		o, err := fill(dir)
		if err != nil {
			return err
		}
		return part.WriteJSON(filepath.Join(dir, originFile), o)
	})
	if err != nil {
		return nil, err
	}
	c := &Code{Archive: filepath.Join(dir, registry.ArchiveFile)}
	if c.Part, err = part.Read(dir); err != nil {
		return nil, err
	}
	return c, part.ReadJSON(filepath.Join(dir, originFile), &c.Origin)
}

// CheckListedHash fails unless a target has the hash that its listing gives, if that gives one.
// The first of digests is the target's own, and any others are further names of it.
func CheckListedHash(listed string, digests ...string) error {
	if listed == "" || slices.Contains(digests, "sha256:"+listed) {
		return nil
	}
	return &part.MismatchError{
		Problem: fmt.Sprintf("its listing gives the hash sha256:%s, "+
			"and the file that your registry serves for this system has %s",
			inert.Line(inert.Clip(listed, 2*sha256.Size)), digests[0]),
		Remedy: "have its publisher correct the listing, or get the listed file and audit that by its path",
	}
}

// StoreArchive writes the content of the archive in dir as a part beside it.
func (env Env) StoreArchive(ctx context.Context, dir string, f Format, name string) error {
	files, err := env.Unpack(dir, f, name)
	if err != nil {
		return err
	}
	return part.Write(ctx, dir, part.AppRole, files)
}

// Unpack plans the content of the archive in dir, less the one folder that a tarball wraps it in.
func (env Env) Unpack(dir string, f Format, name string) (part.FileSet, error) {
	scratch, err := env.Store.ScratchDir()
	if err != nil {
		return nil, err
	}
	isTar := f == Tarball || strings.HasSuffix(name, ".gz")
	if err := unpackArchive(scratch, filepath.Join(dir, registry.ArchiveFile), isTar); err != nil {
		return nil, fault.Input("unpack %q: %w", name, err)
	}
	top, err := os.ReadDir(scratch)
	if err != nil {
		return nil, err
	}
	if (f == Tarball || f == SourcePackage) && len(top) == 1 && top[0].Type() == fs.ModeDir {
		scratch = filepath.Join(scratch, top[0].Name())
	}
	files, err := env.Store.ReadScratch(scratch)
	if err != nil {
		return nil, fault.Input("unpack %q: %w", name, err)
	}
	return files, nil
}

// unpackArchive unpacks a compressed tar file or a zip file into dir.
func unpackArchive(dir, name string, isTar bool) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if isTar {
		plain, err := gzip.NewReader(f)
		if err != nil {
			return err
		}
		return archive.Untar(dir, plain, part.AppLimits)
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return archive.Unzip(dir, f, info.Size(), part.AppLimits)
}
