package rootfs

import (
	"io"
	"os"
	"path/filepath"

	"proofcell/internal/archive"
)

// stacked plans the file system that fill puts on a stack. The contents wait in
// one scratch file, which costs far less than a tree of them.
func (j *job) stacked(limits archive.Limits, fill func(*archive.Stack) error) (fileSet, error) {
	scratch, err := j.scratchDir()
	if err != nil {
		return nil, err
	}
	spool, err := os.Create(filepath.Join(scratch, "contents"))
	if err != nil {
		return nil, err
	}
	j.scratch.hold(spool)
	stack := archive.NewStack(spool, limits)
	if err := fill(stack); err != nil {
		return nil, err
	}
	files := newFileSet()
	stack.Walk(func(name string, e archive.Entry) {
		switch {
		case e.Mode.IsDir():
			files.add(name, file{mode: modeFolder})
		case e.Content == nil:
			files.addLink(name, e.Link)
		default:
			files.add(name, file{mode: fileMode(e.Mode), size: e.Content.Size(), open: func() (io.ReadCloser, error) {
				return io.NopCloser(io.NewSectionReader(e.Content, 0, e.Content.Size())), nil
			}})
		}
	})
	return files, nil
}
