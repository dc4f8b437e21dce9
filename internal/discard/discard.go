// Package discard removes the folders and locks of work that has ended.
package discard

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Tree is [os.RemoveAll] for a tree that may have read-only folders.
func Tree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Lock deletes the file of an exclusive lock, and releases it.
func Lock(l *flock.Flock) error {
	if os.Remove(l.Path()) == nil {
		return l.Unlock()
	}
	err := l.Unlock()
	_ = os.Remove(l.Path()) // Windows deletes a file only once nobody has it open
	return err
}
