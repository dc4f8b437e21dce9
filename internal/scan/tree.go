package scan

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	maxEntries    = 500_000 // in one walk
	maxDirEntries = 50_000  // in one folder
	maxPath       = 1024
	maxManifest   = 1 << 20

	unreadable = "could not be read"
)

// A tree reads hostile files without following links.
type tree struct {
	files     fs.ReadLinkFS
	plainDirs map[string]bool
}

// isDir reports whether name is a folder with no link on the way to it.
func (t *tree) isDir(name string) bool {
	if name == "." || t.plainDirs[name] {
		return true
	}
	if !fs.ValidPath(name) || len(name) > maxPath || !t.isDir(path.Dir(name)) {
		return false
	}
	if info, err := t.files.Lstat(name); err != nil || !info.IsDir() {
		return false
	}
	if len(t.plainDirs) < maxDirEntries/10 {
		t.plainDirs[name] = true
	}
	return true
}

// isFile reports whether name is a regular file with no link on the way to it.
func (t *tree) isFile(name string) bool {
	if !fs.ValidPath(name) || len(name) > maxPath || !t.isDir(path.Dir(name)) {
		return false
	}
	info, err := t.files.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

// head returns up to limit bytes of a file that is known to be regular, and whether that is all.
func (t *tree) head(name string, limit int64) (content []byte, whole bool, err error) {
	f, err := t.files.Open(name)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = f.Close() }()
	content, err = io.ReadAll(io.LimitReader(f, limit+1))
	return content[:min(int64(len(content)), limit)], int64(len(content)) <= limit, err
}

// walk visits the regular files below root, folder by folder from the top and in
// order of name, so that a bound cuts off the deepest. It reports what it left out.
func (t *tree) walk(ctx context.Context, root string, enter func(dir string) bool, visit func(name string, entry fs.DirEntry), cut func(cause, name string)) {
	const maxQueued = 16 << 20 // bytes of names
	queue, queued, seen := []string{root}, len(root), 0
	for len(queue) > 0 {
		dir := queue[0]
		queue, queued = queue[1:], queued-len(dir)
		entries, err := t.list(dir)
		if err != nil {
			cut(unreadable, dir)
		}
		if len(entries) > maxDirEntries {
			cut("a folder with too many files was read in part", dir)
		}
		for _, entry := range entries {
			if ctx.Err() != nil {
				return
			}
			name := path.Join(dir, entry.Name())
			if seen++; seen > maxEntries || queued > maxQueued {
				cut("too many files; stopped at", name)
				return
			}
			switch {
			case len(name) > maxPath:
				cut("a path is too long", name)
			case entry.Type().IsRegular():
				visit(name, entry)
			case entry.IsDir() && enter(name):
				queue, queued = append(queue, name), queued+len(name)
			}
		}
	}
}

// list returns a folder's entries. If they are over maxDirEntries, there may be more.
func (t *tree) list(dir string) ([]fs.DirEntry, error) {
	f, err := t.files.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	reader, ok := f.(fs.ReadDirFile)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	var entries []fs.DirEntry
	for err == nil && len(entries) <= maxDirEntries {
		var batch []fs.DirEntry
		if batch, err = reader.ReadDir(1024); len(batch) == 0 {
			break
		}
		entries = append(entries, batch...)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return entries, err
}
