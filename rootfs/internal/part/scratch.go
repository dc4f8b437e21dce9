package part

import (
	"io"
	"os"
	"path/filepath"

	"proofcell/internal/archive"
)

// Stacked plans the file system that fill puts on a stack. The contents wait in
// one scratch file, which costs far less than a tree of them.
func (s *Store) Stacked(limits archive.Limits, fill func(*archive.Stack) error) (FileSet, error) {
	scratch, err := s.ScratchDir()
	if err != nil {
		return nil, err
	}
	spool, err := os.Create(filepath.Join(scratch, "contents"))
	if err != nil {
		return nil, err
	}
	s.Keep(spool)
	stack := archive.NewStack(spool, limits)
	if err := fill(stack); err != nil {
		return nil, err
	}
	files := NewFileSet()
	stack.Walk(func(name string, e archive.Entry) {
		switch {
		case e.Mode.IsDir():
			files.Add(name, File{Mode: ModeFolder})
		case e.Content == nil:
			files.AddLink(name, e.Link)
		default:
			files.Add(name, File{Mode: fileMode(e.Mode), Size: e.Content.Size(), Open: func() (io.ReadCloser, error) {
				return io.NopCloser(io.NewSectionReader(e.Content, 0, e.Content.Size())), nil
			}})
		}
	})
	return files, nil
}

// ReadScratch plans a copy of what was unpacked in dir.
func (s *Store) ReadScratch(dir string) (FileSet, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	s.Keep(root)
	files, err := ReadFileSet(root.FS(), nil)
	if err != nil {
		return nil, Inert(err)
	}
	return files, nil
}
