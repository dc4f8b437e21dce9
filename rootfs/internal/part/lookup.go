package part

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
)

// MaxText bounds a manifest or lock file.
const MaxText = 32 << 20

// ReadText returns a text file of a target, without any byte order mark.
func ReadText(files fs.FS, name string) ([]byte, error) {
	if !IsFile(files, name) {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	content, err := ReadHead(files, name, MaxText+1)
	if len(content) > MaxText {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", name, MaxText)
	}
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}

// ReadHead returns at most the first n bytes of a file.
func ReadHead(files fs.FS, name string, n int64) ([]byte, error) {
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, n))
}

// IsFile reports whether a name leads to a regular file. A name that is not valid does not.
func IsFile(files fs.FS, name string) bool {
	if !fs.ValidPath(name) {
		return false
	}
	info, err := fs.Stat(files, name)
	return err == nil && info.Mode().IsRegular()
}

// IsFolder is IsFile for a folder.
func IsFolder(files fs.FS, name string) bool {
	if !fs.ValidPath(name) {
		return false
	}
	info, err := fs.Stat(files, name)
	return err == nil && info.IsDir()
}

func HasEntries(files fs.FS, dir string) bool {
	entries, _ := fs.ReadDir(files, dir) // a folder that is not there has none
	return len(entries) > 0
}

// FirstFile returns the first of names that is a file, or "".
func FirstFile(files fs.FS, names ...string) string {
	for _, name := range names {
		name = path.Clean(name)
		if IsFile(files, name) {
			return name
		}
	}
	return ""
}

// FilesIn returns the regular files right in dir that match.
func FilesIn(files fs.FS, dir string, match func(name string) bool) []string {
	entries, _ := fs.ReadDir(files, dir) // a folder that is not there has none
	var names []string
	for _, e := range entries {
		if name := path.Join(dir, e.Name()); e.Type().IsRegular() && match(name) {
			names = append(names, name)
		}
	}
	return names
}

// FoldersAt returns the folders under dir whose names match the patterns, one for
// each level. Unlike a glob it follows no link, so a loop cannot multiply its work.
func FoldersAt(files fs.FS, dir string, patterns ...string) []string {
	if len(patterns) == 0 {
		return []string{dir}
	}
	entries, _ := fs.ReadDir(files, dir) // a folder that is not there has none
	var found []string
	for _, e := range entries {
		if e.IsDir() && MatchesAny(patterns[:1], e.Name()) {
			found = append(found, FoldersAt(files, path.Join(dir, e.Name()), patterns[1:]...)...)
		}
	}
	return found
}

// MatchesAny reports whether a name matches one of the patterns of [path.Match].
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // a bad pattern matches nothing
		return matched
	})
}
