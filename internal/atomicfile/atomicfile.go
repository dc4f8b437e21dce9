// Package atomicfile replaces files so that a reader sees the old content or
// the new, and never a part. A hard link to the old file keeps the old content.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write stores content at path with exactly the given mode, whatever the
// umask. If reading content fails, or the process or the host dies, path stays as it was.
func Write(path string, content io.Reader, mode fs.FileMode) error {
	if err := write(path, content, mode); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func write(path string, content io.Reader, mode fs.FileMode) (err error) {
	staged := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"-"+rand.Text()[:10])
	f, link := createUnnamed(path)
	if f == nil {
		if f, err = os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
	}
	if _, err = io.Copy(f, content); err == nil {
		err = errors.Join(f.Chmod(mode), f.Sync())
	}
	if err == nil && link != nil {
		if link(path) == nil {
			return f.Close()
		}
		err = link(staged) // only a rename replaces
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(staged, path)
	}
	if err != nil {
		_ = os.Remove(staged) // it may never have had a name
	}
	return err
}

// Copy is [Write] with the content of the file at from.
func Copy(path, from string, mode fs.FileMode) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return Write(path, f, mode)
}
