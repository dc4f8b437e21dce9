package archive

import (
	"archive/tar"
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// Unzip is [Untar] for a zip file of the given size.
func Unzip(dir string, r io.ReaderAt, size int64, limits Limits) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	entries, err := zip.NewReader(r, size)
	if err != nil {
		return fmt.Errorf("read the archive: %w", err)
	}
	u := newUnpacker(root, limits)
	for _, f := range entries.File {
		if err := u.unzip(f); err != nil {
			return fmt.Errorf("unpack %.200q: %w", f.Name, withoutPath(err))
		}
	}
	return nil
}

func (u *unpacker) unzip(f *zip.File) error {
	content, err := f.Open() // which fails on more bytes than the entry declares
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	// Some Windows programs write their own separator.
	h := &tar.Header{Name: strings.ReplaceAll(f.Name, `\`, "/"), Mode: int64(f.Mode().Perm()), Size: int64(f.UncompressedSize64)}
	if err := u.spend(1, h.Size); err != nil {
		return err
	}
	switch {
	case f.Mode().IsDir() || strings.HasSuffix(h.Name, "/"):
		h.Typeflag = tar.TypeDir
	case f.Mode().IsRegular():
		h.Typeflag = tar.TypeReg
	case f.Mode().Type() == fs.ModeSymlink:
		to, err := io.ReadAll(io.LimitReader(content, maxName+1))
		if err != nil {
			return err
		}
		h.Typeflag, h.Linkname = tar.TypeSymlink, string(to)
	default:
		return nil
	}
	return u.create(h, content)
}
