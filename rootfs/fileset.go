package rootfs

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
)

// The only modes that a part holds.
const (
	modeFolder  = fs.ModeDir | 0o755
	modeLink    = fs.ModeSymlink | 0o777
	modeProgram = fs.FileMode(0o755)
	modeData    = fs.FileMode(0o644)
)

// A file is one entry of a fileSet.
type file struct {
	mode fs.FileMode
	link string                        // of a symbolic link
	size int64                         // of a regular file
	open func() (io.ReadCloser, error) // of a regular file
}

// A fileSet plans a file system, by absolute name. It holds every parent of its
// names, and reads no content until it is written out.
type fileSet map[string]file

func newFileSet(folders ...string) fileSet {
	s := fileSet{"/": {mode: modeFolder}}
	for _, name := range folders {
		s.add(name, file{mode: modeFolder})
	}
	return s
}

func (s fileSet) has(name string) bool {
	_, ok := s[name]
	return ok
}

// add sets name, and makes its missing parents.
func (s fileSet) add(name string, f file) {
	name = path.Join("/", name)
	s[name] = f
	for dir := path.Dir(name); !s.has(dir); dir = path.Dir(dir) {
		s[dir] = file{mode: modeFolder}
	}
}

func (s fileSet) addLink(name, to string) { s.add(name, file{mode: modeLink, link: to}) }

func (s fileSet) addData(name string, content []byte) {
	s.add(name, file{mode: modeData, size: int64(len(content)), open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content)), nil
	}})
}

func (s fileSet) addJSON(name string, value any) error {
	content, err := json.Marshal(value)
	s.addData(name, content)
	return err
}

// remove deletes name and all that lies under it.
func (s fileSet) remove(name string) {
	maps.DeleteFunc(s, func(other string, _ file) bool { return other == name || strings.HasPrefix(other, name+"/") })
}

func (s fileSet) names() []string { return slices.Sorted(maps.Keys(s)) }

// subtree returns what lies under dir, by the names that it has there.
func (s fileSet) subtree(dir string) fileSet {
	tree := newFileSet()
	for name, f := range s {
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			tree["/"+rest] = f
		}
	}
	return tree
}

// graft puts tree in the place of dir.
func (s fileSet) graft(dir string, tree fileSet) {
	s.remove(dir)
	for name, f := range tree {
		s.add(path.Join(dir, name), f)
	}
}

// read returns the content of a text file, or nil if there is none. It follows no link.
func (s fileSet) read(name string) []byte {
	var content bytes.Buffer
	if f, ok := s[name]; !ok || !f.mode.IsRegular() || f.size > maxText || f.copyTo(&content) != nil {
		return nil
	}
	return bytes.TrimPrefix(content.Bytes(), []byte("\ufeff"))
}

func fileMode(mode fs.FileMode) fs.FileMode {
	if mode&0o111 != 0 {
		return modeProgram
	}
	return modeData
}

func regularFile(info fs.FileInfo, open func() (io.ReadCloser, error)) file {
	return file{mode: fileMode(info.Mode()), size: info.Size(), open: open}
}

// hostFile plans a copy of a file of the host's own, following links.
func hostFile(name string) (file, error) {
	info, err := os.Stat(name)
	if err != nil {
		return file{}, err
	}
	if !info.Mode().IsRegular() {
		return file{}, fmt.Errorf("%s is not a regular file", name)
	}
	return regularFile(info, func() (io.ReadCloser, error) { return os.Open(name) }), nil
}

// edited returns f with its content passed through edit, which keeps the size.
func (f file) edited(edit func([]byte) []byte) file {
	plain := f
	f.open = func() (io.ReadCloser, error) {
		content := bytes.NewBuffer(make([]byte, 0, plain.size+bytes.MinRead))
		if err := plain.copyTo(content); err != nil {
			return nil, err
		}
		return io.NopCloser(bytes.NewReader(edit(content.Bytes()))), nil
	}
	return f
}

func (f file) copyTo(w io.Writer) error {
	r, err := f.open()
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	if _, err := io.CopyN(w, r, f.size); err != io.EOF {
		return err
	}
	return fmt.Errorf("it shrank from %d bytes while it was read", f.size)
}

// readFileSet plans a copy of a tree that is not trusted: links are kept as
// they are, and devices, pipes and sockets are dropped. keep, if not nil, picks
// the entries; an error from it ends the walk.
func readFileSet(tree fs.FS, keep func(name string, info fs.FileInfo) (bool, error)) (fileSet, error) {
	s := newFileSet()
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
			s.add(name, file{mode: modeFolder})
		case fs.ModeSymlink:
			to, err := fs.ReadLink(tree, name)
			if err != nil {
				return err
			}
			s.addLink(name, to)
		case 0:
			s.add(name, regularFile(info, func() (io.ReadCloser, error) { return tree.Open(name) }))
		}
		return nil
	})
	return s, err
}

// readSubtree plans a copy of one folder of a part.
func readSubtree(files fs.FS, dir string) (fileSet, error) {
	tree, err := fs.Sub(files, dir)
	if err != nil {
		return nil, err
	}
	return readFileSet(tree, nil)
}

func (s fileSet) writeTar(w io.Writer) error {
	out := tar.NewWriter(w)
	for _, name := range s.names()[1:] {
		f := s[name]
		h := &tar.Header{Typeflag: tar.TypeReg, Name: strings.TrimPrefix(name, "/"), Mode: int64(f.mode.Perm()), Size: f.size, Linkname: f.link}
		switch f.mode {
		case modeFolder:
			h.Typeflag = tar.TypeDir
		case modeLink:
			h.Typeflag = tar.TypeSymlink
		}
		if err := out.WriteHeader(h); err != nil {
			return err
		}
		if f.mode.IsRegular() {
			if err := f.copyTo(out); err != nil {
				return fmt.Errorf("read %q: %w", name, err)
			}
		}
	}
	return out.Close()
}
