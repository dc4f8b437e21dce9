package rootfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/erofs/go-erofs"

	"proofcell/internal/cache"
)

// recipe is in the key of all that this package caches. Change it with any
// change to what an entry holds.
const recipe = "5"

const toolchainDir = "/opt/toolchain"

// A role is what a part is for.
type role struct {
	name, mount string
	owner       uint16
}

var (
	baseRole      = role{"base", "/", RootID}
	appRole       = role{"app", AppDir, ServerID}
	toolchainRole = role{"toolchain", toolchainDir, RootID}
	compilersRole = role{"compilers", "/opt/compilers", RootID}
	headersRole   = role{"headers", "/opt/headers", RootID}
	agentRole     = role{"agent", "/", RootID}
)

// The files of a cache entry that holds a part.
const (
	partFile   = "part.erofs"
	partRecord = "part.json"
)

// writePart stores files as a part in the cache entry being built in dir.
func writePart(ctx context.Context, dir string, r role, files fileSet) error {
	out, err := os.Create(filepath.Join(dir, partFile))
	if err != nil {
		return err
	}
	digest, err := writeEROFS(ctx, out, files, r.owner)
	// A jailed Firecracker reads the file as another user, through a hard link.
	if err := errors.Join(err, out.Chmod(0o644), out.Close()); err != nil {
		return fmt.Errorf("write the %s part: %w", r.name, err)
	}
	return writeJSON(filepath.Join(dir, partRecord), Part{Name: r.name, Mount: r.mount, Digest: digest})
}

// readPart returns the part that writePart stored in dir.
func readPart(dir string) (Part, error) {
	part := Part{File: filepath.Join(dir, partFile)}
	err := readJSON(filepath.Join(dir, partRecord), &part)
	return part, err
}

func writeJSON(name string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(name, content, 0o644)
}

func readJSON(name string, value any) error {
	content, err := os.ReadFile(name)
	if err == nil {
		err = json.Unmarshal(content, value)
	}
	if err != nil {
		return fmt.Errorf("read the cache: %w; `proofcell cache prune` removes damaged entries", err)
	}
	return nil
}

// entry returns the folder of a cache entry, which stays until the image is closed.
func (m *Image) entry(ctx context.Context, store *cache.Store, kind, label string, key []string, fill func(dir string) error) (string, error) {
	key = m.logins.cacheKey(append([]string{recipe}, key...)...)
	entry, err := store.Get(ctx, kind, cache.Key(key...), label, fill)
	if err != nil {
		return "", err
	}
	m.hold(entry)
	return entry.Dir, nil
}

// part returns a cached part, which plan describes if it has to be made.
func (m *Image) part(ctx context.Context, store *cache.Store, r role, label string, key []string, plan func() (fileSet, error)) (Part, error) {
	dir, err := m.entry(ctx, store, r.name, label, key, func(dir string) error {
		files, err := plan()
		if err != nil {
			return err
		}
		return writePart(ctx, dir, r, files)
	})
	if err != nil {
		return Part{}, err
	}
	return readPart(dir)
}

// partFiles are the files of a part. Links resolve within the part, and so never
// lead to the host.
type partFiles struct {
	erofsFS
	image io.ReaderAt
}

type erofsFS interface {
	fs.ReadLinkFS
	fs.StatFS
}

// open returns a part's files, which can be read until the image is closed.
func (m *Image) open(part Part) (*partFiles, error) {
	f, err := os.Open(part.File)
	if err != nil {
		return nil, err
	}
	m.hold(f)
	files, err := erofs.Open(f)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", part.File, err)
	}
	return &partFiles{files.(erofsFS), f}, nil
}

// section returns a file's content for random access.
func (p *partFiles) section(name string) (*io.SectionReader, error) {
	info, err := p.Stat(name)
	if err != nil {
		return nil, err
	}
	if ranger, ok := info.(interface{ DataRange() []erofs.DataRange }); ok {
		if ranges := ranger.DataRange(); len(ranges) == 1 {
			return io.NewSectionReader(p.image, ranges[0].Offset, ranges[0].Size), nil
		}
	}
	return nil, fmt.Errorf("%q is not stored in one piece", name)
}
