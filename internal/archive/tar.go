package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

// Tar writes the files, folders and symbolic links under dir to w, in order of
// name and without owners or times, so that equal trees give equal streams.
func Tar(w io.Writer, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	out := tar.NewWriter(w)
	if err := packFolder(out, root, ""); err != nil {
		return err
	}
	return out.Close()
}

// packFolder holds each folder open, since a root walks a name anew at every use.
func packFolder(out *tar.Writer, folder *os.Root, prefix string) error {
	entries, err := fs.ReadDir(folder.FS(), ".")
	if err != nil {
		return fmt.Errorf("pack %.200q: %w", path.Clean(prefix), withoutPath(err))
	}
	for _, entry := range entries {
		name := prefix + entry.Name()
		var below *os.Root
		err := pack(out, folder, entry, name)
		if err == nil && entry.IsDir() {
			below, err = folder.OpenRoot(entry.Name())
		}
		if err != nil {
			return fmt.Errorf("pack %.200q: %w", name, withoutPath(err))
		}
		if below == nil {
			continue
		}
		if err := errors.Join(packFolder(out, below, name+"/"), below.Close()); err != nil {
			return err
		}
	}
	return nil
}

func pack(out *tar.Writer, folder *os.Root, entry fs.DirEntry, name string) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	h := &tar.Header{Name: name, Mode: int64(info.Mode().Perm())}
	switch info.Mode().Type() {
	case fs.ModeDir:
		h.Typeflag, h.Name = tar.TypeDir, name+"/"
		return out.WriteHeader(h)
	case fs.ModeSymlink:
		h.Typeflag = tar.TypeSymlink
		if h.Linkname, err = folder.Readlink(entry.Name()); err != nil {
			return err
		}
		return out.WriteHeader(h)
	case 0:
		f, err := folder.Open(entry.Name())
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		h.Typeflag, h.Size = tar.TypeReg, info.Size()
		if err := out.WriteHeader(h); err != nil {
			return err
		}
		_, err = io.CopyN(out, f, h.Size)
		return err
	}
	return nil
}
