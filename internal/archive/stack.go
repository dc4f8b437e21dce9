package archive

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
	maxLinksInName = 40
)

// A Stack is the file system that an image's layers make together. Its names
// exist only in memory, so no entry or link can touch the host's files.
type Stack struct {
	budget
	spool   *os.File // the contents of all files, one after another
	buffer  [64 << 10]byte
	end     int64
	root    *node
	layer   int
	literal bool // the layer has no whiteouts
}

// An Entry is a file, folder or symbolic link of a [Stack].
type Entry struct {
	Mode    fs.FileMode
	Link    string            // of a symbolic link
	Content *io.SectionReader // of a regular file; hard links share it
}

type node struct {
	Entry
	layer    int // the last that wrote it, or anything under it
	cleared  int // the last layer that hid all that lay under it
	children map[string]*node
}

// NewStack returns an empty stack that keeps contents in the empty file spool.
// The limits are on all layers together.
func NewStack(spool *os.File, limits Limits) *Stack {
	s := &Stack{budget: budget{limits: limits}, spool: spool}
	s.root = s.newFolder()
	return s
}

func (s *Stack) newFolder() *node {
	return &node{Entry: Entry{Mode: fs.ModeDir | 0o755}, layer: s.layer, children: map[string]*node{}}
}

// Apply lays a layer's tar stream over the stack. Whiteouts remove what lower
// layers hold, and a link on the way to a name resolves within the stack.
func (s *Stack) Apply(r io.Reader) error {
	s.layer, s.literal = s.layer+1, false
	return s.eachEntry(r, s.apply)
}

// Add is like [Stack.Apply] for a tar stream that is no image's layer, and in
// which no name is a whiteout.
func (s *Stack) Add(r io.Reader) error {
	s.layer, s.literal = s.layer+1, true
	return s.eachEntry(r, s.apply)
}

func (s *Stack) apply(h *tar.Header, content io.Reader) error {
	name, err := localName("./" + h.Name)
	if err != nil || name == "." {
		return err
	}
	parent, err := s.folder(path.Dir(name))
	if err != nil {
		return err
	}
	base := path.Base(name)
	if base == opaqueMarker && !s.literal {
		s.hideLower(parent)
		return nil
	}
	if hidden, ok := strings.CutPrefix(base, whiteoutPrefix); ok && !s.literal {
		s.hide(parent, hidden)
		return nil
	}

	n := &node{layer: s.layer}
	switch h.Typeflag {
	case tar.TypeDir:
		if n = parent.children[base]; n == nil || !n.Mode.IsDir() {
			n = s.newFolder()
		}
		n.layer = s.layer
	case tar.TypeSymlink:
		if h.Linkname == "" || len(h.Linkname) > maxName {
			return fmt.Errorf("the link is empty or over the limit of %d bytes", maxName)
		}
		n.Entry = Entry{Mode: fs.ModeSymlink | 0o777, Link: h.Linkname}
	case tar.TypeLink:
		if n.Entry, err = s.hardLink(name, h.Linkname); err != nil {
			return err
		}
	default:
		size, err := io.CopyBuffer(struct{ io.Writer }{s.spool}, content, s.buffer[:])
		if err != nil {
			return err
		}
		n.Entry = Entry{Mode: fs.FileMode(h.Mode).Perm(), Content: io.NewSectionReader(s.spool, s.end, size)}
		s.end += size
	}
	parent.children[base] = n
	return nil
}

func (s *Stack) hardLink(name, to string) (Entry, error) {
	to = path.Join("/", to)[1:]
	dir, err := s.folder(path.Dir(to))
	if err != nil {
		return Entry{}, err
	}
	n := dir.children[path.Base(to)]
	switch {
	case n == nil || n.Mode.IsDir():
		return Entry{}, fmt.Errorf("it is a hard link to %.200q, which is no file of the image", to)
	case n.Content == nil || path.Dir(to) == path.Dir(name): // see Walk
		return n.Entry, nil
	}
	return n.Entry, s.spend(0, n.Content.Size())
}

func (s *Stack) hide(parent *node, name string) {
	if n := parent.children[name]; n != nil && n.layer == s.layer {
		s.hideLower(n)
	} else {
		delete(parent.children, name)
	}
}

func (s *Stack) hideLower(folder *node) {
	if folder.cleared == s.layer {
		return
	}
	folder.cleared = s.layer
	for name := range folder.children {
		s.hide(folder, name)
	}
}

// folder returns the folder that a name leads to, making what is missing.
func (s *Stack) folder(name string) (*node, error) {
	trail, rest := []*node{s.root}, strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		here, next := trail[len(trail)-1], rest[0]
		rest = rest[1:]
		switch n := here.children[next]; {
		case next == "" || next == ".":
		case next == "..":
			trail = trail[:max(len(trail)-1, 1)]
		case len(trail) > maxDepth || links > maxLinksInName || len(rest) > maxDepth:
			return nil, fmt.Errorf("its name passes through too many folders or links: the limits are %d and %d", maxDepth, maxLinksInName)
		case n == nil:
			if err := s.spend(1, 0); err != nil {
				return nil, err
			}
			here.children[next] = s.newFolder()
			trail = append(trail, here.children[next])
		case n.Mode.IsDir():
			n.layer, trail = s.layer, append(trail, n)
		case n.Link != "":
			if links++; path.IsAbs(n.Link) {
				trail = trail[:1]
			}
			rest = append(strings.Split(n.Link, "/"), rest...)
		default:
			return nil, fmt.Errorf("%.200q is a file, not a folder", next)
		}
	}
	return trail[len(trail)-1], nil
}

// Walk visits every entry by its absolute name, parents first. Of the hard links
// to a file within one folder, all but the first come as symbolic links: programs
// such as BusyBox have hundreds.
func (s *Stack) Walk(visit func(name string, e Entry)) { walk("/", s.root, visit) }

func walk(dir string, folder *node, visit func(string, Entry)) {
	first := map[*io.SectionReader]string{}
	for _, base := range slices.Sorted(maps.Keys(folder.children)) {
		n, name := folder.children[base], path.Join(dir, base)
		if twin, ok := first[n.Content]; ok {
			visit(name, Entry{Mode: fs.ModeSymlink | 0o777, Link: twin})
			continue
		}
		if n.Content != nil {
			first[n.Content] = base
		}
		visit(name, n.Entry)
		if n.Mode.IsDir() {
			walk(name, n, visit)
		}
	}
}
