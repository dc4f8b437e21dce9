// Package archive packs and unpacks tar streams, zip files and image layers. It
// never follows a symbolic link on the host, and it takes every input for hostile.
package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const (
	maxName  = 4095
	maxDepth = 128
	// maxHeader is the room in a stream for one entry's headers and padding.
	maxHeader = 16 << 10
)

// Limits bound what an archive may unpack to. A limit of zero allows nothing.
type Limits struct {
	Bytes   int64 // of all files together; a hard link counts as a copy
	Entries int   // folders that names only imply count too
}

// Untar unpacks r into the existing folder dir, and may leave a part of it
// there on failure.
//
// It refuses a name or hard link that leaves dir or passes through a symbolic
// link. It skips devices and pipes, drops owners, times and the setuid, setgid
// and sticky bits, and keeps everything readable and removable by the caller.
// A later entry replaces an earlier file or link of its name, but no folder.
func Untar(dir string, r io.Reader, limits Limits) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	u := newUnpacker(root, limits)
	defer u.leave()
	return u.eachEntry(r, u.create)
}

// eachEntry hands over the files, folders and links of a tar stream that fit the budget.
func (b *budget) eachEntry(r io.Reader, take func(*tar.Header, io.Reader) error) error {
	stream := &meter{r: r}
	entries := tar.NewReader(stream)
	for {
		// The reader takes any number of extended headers for one entry.
		stream.left = maxHeader
		h, err := entries.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read the archive: %w", err)
		}
		if err = b.spend(1, h.Size); err == nil {
			stream.left = h.Size
			switch h.Typeflag {
			case tar.TypeDir, tar.TypeReg, tar.TypeGNUSparse, tar.TypeSymlink, tar.TypeLink:
				err = take(h, entries)
			}
		}
		if err == nil {
			_, err = io.Copy(io.Discard, entries)
		}
		if err != nil {
			return fmt.Errorf("unpack %.200q: %w", h.Name, withoutPath(err))
		}
	}
}

// withoutPath drops the unquoted name, which is the archive's text, from an
// error of package os.
func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}

// A meter fails once more than left bytes are asked of it.
type meter struct {
	r    io.Reader
	left int64
}

func (m *meter) Read(p []byte) (int, error) {
	if m.left <= 0 {
		return 0, fmt.Errorf("an entry's headers are over the limit of %d bytes", maxHeader)
	}
	n, err := m.r.Read(p[:min(int64(len(p)), m.left)])
	m.left -= int64(n)
	return n, err
}

type budget struct{ limits, used Limits }

func (b *budget) spend(entries int, size int64) error {
	if entries > b.limits.Entries-b.used.Entries {
		return fmt.Errorf("the archive is over the limit of %d entries", b.limits.Entries)
	}
	if size < 0 || size > b.limits.Bytes-b.used.Bytes {
		return fmt.Errorf("the archive is over the limit of %d bytes", b.limits.Bytes)
	}
	b.used.Entries += entries
	b.used.Bytes += size
	return nil
}

type unpacker struct {
	budget
	root    *os.Root
	folders map[string]bool // known to be folders, with no link on the way

	// The folder of the latest file stays open, since a root walks a name anew at every use.
	latest     *os.Root
	latestName string
}

func newUnpacker(root *os.Root, limits Limits) *unpacker {
	return &unpacker{budget: budget{limits: limits}, root: root, folders: map[string]bool{".": true}}
}

// enter opens a folder that has been reached.
func (u *unpacker) enter(name string) (_ *os.Root, err error) {
	if u.latest == nil || u.latestName != name {
		u.leave()
		u.latest, err = u.root.OpenRoot(name)
		u.latestName = name
	}
	return u.latest, err
}

func (u *unpacker) leave() {
	if u.latest != nil {
		_ = u.latest.Close() // it was only read
	}
}

func (u *unpacker) create(h *tar.Header, content io.Reader) error {
	name, err := localName(h.Name)
	if err != nil {
		return err
	}
	if err := u.reach(path.Dir(name)); err != nil {
		return err
	}
	perm := fs.FileMode(h.Mode).Perm()
	if h.Typeflag == tar.TypeDir {
		return u.folder(name, perm|0o700)
	}
	parent, err := u.enter(path.Dir(name))
	if err != nil {
		return err
	}
	if err := vacate(parent, path.Base(name)); err != nil {
		return err
	}
	switch h.Typeflag {
	case tar.TypeSymlink:
		return parent.Symlink(h.Linkname, path.Base(name))
	case tar.TypeLink:
		return u.hardLink(name, h.Linkname)
	}
	f, err := parent.OpenFile(path.Base(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Chmod(perm|0o400), f.Close())
}

func localName(name string) (string, error) {
	clean := path.Clean(name)
	switch {
	case len(clean) > maxName || strings.Count(clean, "/") >= maxDepth:
		return "", fmt.Errorf("the name is over the limit of %d bytes or %d levels", maxName, maxDepth)
	case !filepath.IsLocal(clean) || filepath.ToSlash(clean) != clean:
		return "", errors.New("the name leads out of the folder")
	}
	return clean, nil
}

// reach makes the folders down to name, which no entry need have listed.
func (u *unpacker) reach(name string) error {
	if u.folders[name] {
		return nil
	}
	if err := u.reach(path.Dir(name)); err != nil {
		return err
	}
	if err := u.spend(1, 0); err != nil {
		return err
	}
	return u.folder(name, 0o755)
}

// folder makes a folder, or leaves one that is there as it is.
func (u *unpacker) folder(name string, perm fs.FileMode) error {
	info, err := u.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err = u.root.Mkdir(name, perm); err == nil {
			err = u.root.Chmod(name, perm)
		}
	case err == nil && !info.IsDir():
		err = fmt.Errorf("%.200q is a link or a file, not a folder", name)
	}
	u.folders[name] = err == nil
	return err
}

func vacate(folder *os.Root, name string) error {
	info, err := folder.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it would replace a folder")
	}
	return folder.Remove(name)
}

func (u *unpacker) hardLink(name, to string) error {
	refusal := fmt.Errorf("it is a hard link to %.200q, which is no file of the archive", to)
	to, err := localName(to)
	if err != nil || !u.folders[path.Dir(to)] {
		return refusal
	}
	info, err := u.root.Lstat(to)
	if err != nil || !info.Mode().IsRegular() {
		return refusal
	}
	if err := u.spend(0, info.Size()); err != nil {
		return err
	}
	return u.root.Link(to, name)
}
