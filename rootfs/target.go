package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"proofcell/internal/fault"
	"proofcell/internal/ref"
	"proofcell/rootfs/internal/folder"
	"proofcell/rootfs/internal/packagefile"
	"proofcell/rootfs/internal/plugin"
)

// A Target is something to build an image of.
type Target struct {
	ref    string
	source plugin.Source
}

// String returns the reference that the target was parsed from, less any password.
func (t Target) String() string { return t.ref }

// ParseTarget is [ref.Parse] and then [NewTarget], for a caller that needs nothing else of the reference.
func ParseTarget(text string) (Target, error) {
	r, err := ref.Parse(text)
	if err != nil {
		return Target{}, err
	}
	return NewTarget(r)
}

// NewTarget returns the target that a reference names. A local one has to exist. Its errors are input faults.
func NewTarget(r ref.Ref) (Target, error) {
	newSource, ok := sources[r.Kind]
	if !ok {
		return Target{}, fmt.Errorf("no source is listed for the kind %q", r.Kind)
	}
	source, err := newSource(r)
	if err != nil {
		return Target{}, err
	}
	return Target{r.String(), source}, nil
}

// Folder returns the absolute path of a target that is a folder, or "".
func (t Target) Folder() string {
	f, _ := t.source.(folder.Source)
	return f.Dir
}

// localSource returns the source of a folder or a package file.
func localSource(r ref.Ref) (plugin.Source, error) {
	info, err := os.Stat(r.Path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fault.Input("read the target %q: permission denied", r.Path)
	}
	if err != nil || !info.IsDir() {
		return packagefile.NewSource(r)
	}
	dir, err := filepath.Abs(r.Path)
	if err != nil {
		return nil, fault.Input("find the folder %q: %w", r.Path, err)
	}
	return folderSource(dir), nil
}
