package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

const (
	// maxIndex bounds a zip file's list of entries, which is read whole before any is unpacked.
	maxIndex  = 64 << 20
	indexMark = "PK\x01\x02" // starts each entry of that list
	// searchedEnd is how much of the file is read in search of the list.
	searchedEnd = 66 << 10
)

// Unzip is [Untar] for a zip file of the given size.
func Unzip(dir string, r io.ReaderAt, size int64, limits Limits) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	index := &indexMeter{r: r, limit: limits.Entries}
	entries, err := zip.NewReader(index, size)
	if err != nil {
		return fmt.Errorf("read the archive: %w", err)
	}
	index.done = true
	u := newUnpacker(root, limits)
	defer u.leave()
	for _, f := range entries.File {
		if err := u.unzip(f); err != nil {
			return fmt.Errorf("unpack %.200q: %w", f.Name, withoutPath(err))
		}
	}
	return nil
}

// An indexMeter fails once the list of entries is surely too long. It need not be
// exact, since the budget counts them again.
type indexMeter struct {
	r                     io.ReaderAt
	limit, entries, bytes int
	done                  bool
}

func (m *indexMeter) ReadAt(p []byte, offset int64) (int, error) {
	n, err := m.r.ReadAt(p, offset)
	if m.done {
		return n, err
	}
	m.entries, m.bytes = m.entries+bytes.Count(p[:n], []byte(indexMark)), m.bytes+n
	switch {
	case m.entries-searchedEnd/len(indexMark) > m.limit:
		return 0, fmt.Errorf("it is over the limit of %d entries", m.limit)
	case m.bytes-searchedEnd > maxIndex:
		return 0, fmt.Errorf("its list of entries is over the limit of %d bytes", maxIndex)
	}
	return n, err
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
