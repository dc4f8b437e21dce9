package cellfs

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"proofcell/guest/wire"
)

// A folder is what a folder held, by name. A nil entry was absent.
type folder map[string]*entry

// An entry is what a file, link or folder was like.
type entry struct {
	mode     fs.FileMode
	size     int64
	sum      uint64 // of a file's content or a link's target
	children folder
}

var sumSeed = maphash.MakeSeed()

// Track remembers what the server can change at and below the given paths.
func (f *FS) Track(paths []string) error {
	names, err := f.changeable(paths)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(Root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	tracked := folder{}
	for _, name := range names {
		if tracked[name], err = record(root, name); err != nil {
			return fmt.Errorf("track /%s: %w", name, err)
		}
	}
	f.tracked.Store(&tracked)
	return nil
}

// changeable narrows paths to the writable places. It returns names within Root, none below another.
func (f *FS) changeable(paths []string) ([]string, error) {
	var all []string
	for _, given := range paths {
		full, err := f.resolveParent(given)
		if err != nil {
			return nil, err
		}
		for _, p := range f.places {
			switch {
			case !p.writable:
			case below(p.path, full):
				all = append(all, p.path)
			case full == p.path || below(full, p.path):
				all = append(all, full)
			}
		}
	}
	var names []string
	for _, full := range all {
		if !slices.ContainsFunc(all, func(other string) bool { return below(full, other) }) {
			names = append(names, full[1:])
		}
	}
	return names, nil
}

func below(name, dir string) bool { return strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/") }

// record returns nil for a name that is absent.
func record(root *os.Root, name string) (*entry, error) {
	info, err := root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	e := &entry{mode: info.Mode(), size: info.Size(), children: folder{}}
	if !info.IsDir() {
		e.sum, err = checksum(root, name, info)
		return e, err
	}
	children, err := list(root, name)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		if e.children[child], err = record(root, path.Join(name, child)); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func list(root *os.Root, name string) ([]string, error) {
	dir, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	names, err := dir.Readdirnames(0)
	return names, errors.Join(err, dir.Close())
}

func checksum(root *os.Root, name string, info fs.FileInfo) (uint64, error) {
	if !info.Mode().IsRegular() {
		target, _ := root.Readlink(name) // empty for what is no link
		return maphash.String(sumSeed, target), nil
	}
	file, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	var hash maphash.Hash
	hash.SetSeed(sumSeed)
	_, err = io.Copy(&hash, io.LimitReader(file, info.Size()))
	return hash.Sum64(), errors.Join(err, file.Close())
}

// Changes compares the tracked paths with what they were. It enters no new
// folder and reads no file of a new size, so the server cannot make it take long.
func (f *FS) Changes() (wire.Changes, error) {
	tracked := f.tracked.Load()
	if tracked == nil {
		return wire.Changes{}, errors.New("no path is tracked")
	}
	root, err := os.OpenRoot(Root)
	if err != nil {
		return wire.Changes{}, err
	}
	defer func() { _ = root.Close() }()
	c := comparison{root: root}
	err = c.compareAll("", *tracked)
	return c.changes, err
}

type comparison struct {
	root    *os.Root
	changes wire.Changes
}

func (c *comparison) add(change wire.Change, name string) {
	c.changes.Total++
	if len(c.changes.Listed) < wire.MaxChanges {
		c.changes.Listed = append(c.changes.Listed, wire.FileChange{Change: change, Path: "/" + name})
	}
}

func (c *comparison) compareAll(dir string, before folder) error {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if err := c.compare(path.Join(dir, name), before[name]); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) compare(name string, before *entry) error {
	info, err := c.root.Lstat(name)
	switch {
	case err != nil && before == nil:
	case err != nil: // also where a folder above it has become a file or a link
		c.add(wire.Remove, name)
	case before == nil:
		c.add(wire.Create, name)
	case info.IsDir() && before.mode.IsDir():
		return c.compareFolder(name, info, before)
	case info.Mode() != before.mode || info.Size() != before.size:
		c.add(wire.Modify, name)
	default:
		sum, err := checksum(c.root, name, info)
		if err != nil {
			return err
		}
		if sum != before.sum {
			c.add(wire.Modify, name)
		}
	}
	return nil
}

func (c *comparison) compareFolder(name string, info fs.FileInfo, before *entry) error {
	if info.Mode() != before.mode {
		c.add(wire.Modify, name)
	}
	names, err := list(c.root, name)
	if err != nil {
		return err
	}
	both := folder{}
	for _, name := range names {
		both[name] = nil
	}
	maps.Copy(both, before.children)
	return c.compareAll(name, both)
}
