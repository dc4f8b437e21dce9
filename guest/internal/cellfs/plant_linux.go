package cellfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"proofcell/guest/wire"
	"proofcell/internal/archive"
)

// Outside returns the agent's path to a file of the cell, with links resolved
// as the server would resolve them.
func (f *FS) Outside(name string) (string, error) { return securejoin.SecureJoin(Root, name) }

// Plant creates files, and starts to watch those that ask for it. One that
// fails does not stop the others.
func (f *FS) Plant(files []wire.File) error {
	var errs []error
	for _, file := range files {
		if err := f.plant(file); err != nil {
			errs = append(errs, fmt.Errorf("plant %s: %w", file.Path, err))
		}
	}
	return errors.Join(errs...)
}

// resolveParent returns a path of the cell with no link in it but its last element.
func (f *FS) resolveParent(name string) (string, error) {
	parent, err := f.Outside(path.Dir(name))
	return path.Join("/", strings.TrimPrefix(parent, Root), path.Base(name)), err
}

func (f *FS) plant(file wire.File) error {
	full, err := f.resolveParent(file.Path)
	if err != nil {
		return err
	}
	place, name := f.placeOf(full)
	// The server may be running, and swapping folders for links.
	root, err := os.OpenRoot(place.view)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if file.Remove {
		return root.RemoveAll(name)
	}
	p := planter{root: root}
	if place.writable {
		p.owner = f.Owner()
	}
	if err := p.create(name, file); err != nil || !file.Watch {
		return err
	}
	return f.watcher.add(Root+full, full)
}

// placeOf returns the mount that holds a path, and the path within it.
func (f *FS) placeOf(full string) (place, string) {
	for _, p := range slices.Backward(f.places[1:]) {
		if rest, ok := strings.CutPrefix(full+"/", p.path+"/"); ok {
			return p, path.Clean(rest)
		}
	}
	return f.places[0], path.Clean(full[1:])
}

type planter struct {
	root  *os.Root
	owner int
}

func (p planter) create(name string, file wire.File) error {
	info, err := p.root.Lstat(name)
	switch {
	case err != nil:
		err = p.create(path.Dir(name), wire.File{Mode: fs.ModeDir | 0o755})
	case info.IsDir() && file.Mode.IsDir():
		return nil
	case info.Mode().IsRegular() && file.Append:
		f, err := p.root.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		_, err = f.Write(file.Content)
		return errors.Join(err, f.Close())
	default:
		err = p.root.RemoveAll(name)
	}
	if err != nil {
		return err
	}
	switch file.Mode.Type() {
	case fs.ModeDir:
		err = p.root.Mkdir(name, file.Mode.Perm())
	case fs.ModeSymlink:
		err = p.root.Symlink(string(file.Content), name)
	default:
		err = p.root.WriteFile(name, file.Content, file.Mode.Perm())
	}
	if err != nil || p.owner == 0 {
		return err
	}
	return p.root.Lchown(name, p.owner, p.owner)
}

// Unpack extracts a tar stream into a writable folder, for the server to own.
func (f *FS) Unpack(dir string, tar io.Reader) error {
	target, err := f.Outside(dir)
	if err != nil {
		return err
	}
	// The size of the mount is the limit.
	if err := archive.Untar(target, tar, archive.Limits{Bytes: math.MaxInt64, Entries: math.MaxInt}); err != nil {
		return err
	}
	return filepath.WalkDir(target, func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(name, f.Owner(), f.Owner())
	})
}

// Watches reports whether a file of the cell is watched.
func (f *FS) Watches(name string) bool { return f.watcher.watches(name) }

// Flush sends the events of watched files that are still in the kernel, and of
// folders that are full. A file is reported once for each kind of event between two calls.
func (f *FS) Flush() {
	f.watcher.flush()
	for _, p := range f.places {
		var use unix.Statfs_t
		if p.writable && f.setup.Limits.Scratch > 0 && unix.Statfs(p.view, &use) == nil && (use.Blocks > 0 && use.Bavail == 0 || use.Files > 0 && use.Ffree == 0) {
			f.watcher.feed.Send(wire.Event{Kind: wire.Exhausted, Path: p.path})
		}
	}
}
