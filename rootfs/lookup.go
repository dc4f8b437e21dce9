package rootfs

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path"
)

// maxText bounds a manifest or lock file.
const maxText = 32 << 20

// readText returns a text file of a target, without any byte order mark.
func readText(files fs.FS, name string) ([]byte, error) {
	if !isFile(files, name) {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	content, err := readHead(files, name, maxText+1)
	if len(content) > maxText {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", name, maxText)
	}
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}

func readHead(files fs.FS, name string, n int64) ([]byte, error) {
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, n))
}

func isFile(files fs.FS, name string) bool {
	if !fs.ValidPath(name) {
		return false
	}
	info, err := fs.Stat(files, name)
	return err == nil && info.Mode().IsRegular()
}

func isFolder(files fs.FS, name string) bool {
	if !fs.ValidPath(name) {
		return false
	}
	info, err := fs.Stat(files, name)
	return err == nil && info.IsDir()
}

func hasEntries(files fs.FS, dir string) bool {
	entries, _ := fs.ReadDir(files, dir) // a folder that is not there has none
	return len(entries) > 0
}

// firstFile returns the first of names that is a file, or "".
func firstFile(files fs.FS, names ...string) string {
	for _, name := range names {
		if name = path.Clean(name); isFile(files, name) {
			return name
		}
	}
	return ""
}

// filesIn returns the regular files right in dir that match.
func filesIn(files fs.FS, dir string, match func(name string) bool) []string {
	entries, _ := fs.ReadDir(files, dir) // a folder that is not there has none
	var names []string
	for _, e := range entries {
		if name := path.Join(dir, e.Name()); e.Type().IsRegular() && match(name) {
			names = append(names, name)
		}
	}
	return names
}

// foldersAt returns the folders under dir whose names match the patterns, one for
// each level. Unlike a glob it follows no link, so a loop cannot multiply its work.
func foldersAt(files fs.FS, dir string, patterns ...string) []string {
	if len(patterns) == 0 {
		return []string{dir}
	}
	entries, _ := fs.ReadDir(files, dir) // a folder that is not there has none
	var found []string
	for _, e := range entries {
		if e.IsDir() && matchesAny(patterns[:1], e.Name()) {
			found = append(found, foldersAt(files, path.Join(dir, e.Name()), patterns[1:]...)...)
		}
	}
	return found
}
