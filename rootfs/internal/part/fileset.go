package part

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"proofcell/internal/archive"
)

// The only modes that a part holds.
const (
	ModeFolder  = fs.ModeDir | 0o755
	ModeLink    = fs.ModeSymlink | 0o777
	ModeProgram = fs.FileMode(0o755)
	modeData    = fs.FileMode(0o644)
)

// A File is one entry of a FileSet.
type File struct {
	Mode fs.FileMode
	Link string                        // of a symbolic link
	Size int64                         // of a regular file
	Open func() (io.ReadCloser, error) // of a regular file
}

// A FileSet plans a file system, by absolute name. It holds every parent of its
// names, and reads no content until it is written out.
type FileSet map[string]File

// NewFileSet returns a root that holds some empty folders.
func NewFileSet(folders ...string) FileSet {
	s := FileSet{"/": {Mode: ModeFolder}}
	for _, name := range folders {
		s.Add(name, File{Mode: ModeFolder})
	}
	return s
}

func (s FileSet) Has(name string) bool {
	_, ok := s[name]
	return ok
}

// Add sets name, and makes its missing parents.
func (s FileSet) Add(name string, f File) {
	name = path.Join("/", name)
	s[name] = f
	for dir := path.Dir(name); !s.Has(dir); dir = path.Dir(dir) {
		s[dir] = File{Mode: ModeFolder}
	}
}

func (s FileSet) AddLink(name, to string) { s.Add(name, File{Mode: ModeLink, Link: to}) }

// AddData adds a file with some content.
func (s FileSet) AddData(name string, content []byte) {
	s.Add(name, File{Mode: modeData, Size: int64(len(content)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content)), nil
	}})
}

func (s FileSet) AddJSON(name string, value any) error {
	content, err := json.Marshal(value)
	s.AddData(name, content)
	return err
}

// Remove deletes name and all that lies under it.
func (s FileSet) Remove(name string) {
	maps.DeleteFunc(s, func(other string, _ File) bool { return other == name || strings.HasPrefix(other, name+"/") })
}

// Names returns all names in order, and so each folder before its entries.
func (s FileSet) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Subtree returns what lies under dir, by the names that it has there.
func (s FileSet) Subtree(dir string) FileSet {
	tree := NewFileSet()
	for name, f := range s {
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			tree["/"+rest] = f
		}
	}
	return tree
}

// Graft puts tree in the place of dir.
func (s FileSet) Graft(dir string, tree FileSet) {
	s.Remove(dir)
	for name, f := range tree {
		s.Add(path.Join(dir, name), f)
	}
}

// Read returns the content of a text file, or nil if there is none. It follows no link.
func (s FileSet) Read(name string) []byte {
	var content bytes.Buffer
	if f, ok := s[name]; !ok || !f.Mode.IsRegular() || f.Size > MaxText || f.CopyTo(&content) != nil {
		return nil
	}
	return bytes.TrimPrefix(content.Bytes(), []byte("\ufeff"))
}

func fileMode(mode fs.FileMode) fs.FileMode {
	if mode&0o111 != 0 {
		return ModeProgram
	}
	return modeData
}

// RegularFile plans a file with the size and the executable bit of info.
func RegularFile(info fs.FileInfo, open func() (io.ReadCloser, error)) File {
	return File{Mode: fileMode(info.Mode()), Size: info.Size(), Open: open}
}

// HostFile plans a copy of a file of the host's own, following links.
func HostFile(name string) (File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return File{}, err
	}
	if !info.Mode().IsRegular() {
		return File{}, fmt.Errorf("%s is not a regular file", name)
	}
	return RegularFile(info, func() (io.ReadCloser, error) { return os.Open(name) }), nil
}

// Edited returns f with its content passed through edit, which keeps the size.
func (f File) Edited(edit func([]byte) []byte) File {
	plain := f
	f.Open = func() (io.ReadCloser, error) {
		content := bytes.NewBuffer(make([]byte, 0, plain.Size+bytes.MinRead))
		if err := plain.CopyTo(content); err != nil {
			return nil, err
		}
		return io.NopCloser(bytes.NewReader(edit(content.Bytes()))), nil
	}
	return f
}

// CopyTo writes the content of a regular file, and fails if that is shorter than planned.
func (f File) CopyTo(w io.Writer) error {
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	if _, err := io.CopyN(w, r, f.Size); err != io.EOF {
		return err
	}
	return fmt.Errorf("it shrank from %d bytes while it was read", f.Size)
}

// ReadFileSet plans a copy of a tree that is not trusted: links are kept as
// they are, and devices, pipes and sockets are dropped. keep, if not nil, picks
// the entries; an error from it ends the walk.
func ReadFileSet(tree fs.FS, keep func(name string, info fs.FileInfo) (bool, error)) (FileSet, error) {
	s := NewFileSet()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if keep != nil {
			if kept, err := keep(name, info); err != nil || !kept {
				if err == nil && info.IsDir() {
					return fs.SkipDir
				}
				return err
			}
		}
		switch info.Mode().Type() {
		case fs.ModeDir:
			s.Add(name, File{Mode: ModeFolder})
		case fs.ModeSymlink:
			to, err := fs.ReadLink(tree, name)
			if err != nil {
				return err
			}
			s.AddLink(name, to)
		case 0:
			s.Add(name, RegularFile(info, func() (io.ReadCloser, error) { return tree.Open(name) }))
		}
		return nil
	})
	return s, err
}

// ReadSubtree plans a copy of one folder of a part.
func ReadSubtree(files fs.FS, dir string) (FileSet, error) {
	tree, err := fs.Sub(files, dir)
	if err != nil {
		return nil, err
	}
	return ReadFileSet(tree, nil)
}

func (s FileSet) WriteTar(w io.Writer) error {
	out := tar.NewWriter(w)
	for _, name := range s.Names()[1:] {
		f := s[name]
		h := &tar.Header{Typeflag: tar.TypeReg, Name: name[1:], Mode: int64(f.Mode.Perm()), Size: f.Size, Linkname: f.Link}
		switch f.Mode {
		case ModeFolder:
			h.Typeflag = tar.TypeDir
		case ModeLink:
			h.Typeflag = tar.TypeSymlink
		}
		if err := out.WriteHeader(h); err != nil {
			return err
		}
		if f.Mode.IsRegular() {
			if err := f.CopyTo(out); err != nil {
				return fmt.Errorf("read %q: %w", name, err)
			}
		}
	}
	return out.Close()
}

// AppLimits bound a target's code, and again the code with its dependencies.
var AppLimits = archive.Limits{Bytes: 2 << 30, Entries: 250_000}

// A Usage counts the local files that go into a cell.
type Usage archive.Limits

func (u *Usage) Add(info fs.FileInfo) error {
	u.Entries++
	u.Bytes += info.Size()
	if u.Entries > AppLimits.Entries || u.Bytes > AppLimits.Bytes {
		return fmt.Errorf("it is over the limit of %d files or %d bytes", AppLimits.Entries, AppLimits.Bytes)
	}
	return nil
}

// Exceeds reports whether the files are too many or too large.
func (s FileSet) Exceeds(limits archive.Limits) bool {
	var size int64
	for _, f := range s {
		size += f.Size
	}
	return len(s) > limits.Entries || size > limits.Bytes
}
