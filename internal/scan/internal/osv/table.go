package osv

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"time"
)

// A table's file holds records as JSON, then a slot for each, sorted by the hash
// of the package's name, and then a footer. A lookup is a binary search of the slots.
type (
	slot struct {
		Hash, Offset uint64
		Size         uint32
	}
	footer struct {
		Slots, Newest int64
		Format        [8]byte
	}
)

const (
	slotSize   = 20
	footerSize = 24
	format     = "pc-osv-1"
)

func tablePath(dir, ecosystem string) string { return filepath.Join(dir, ecosystem+".table") }

func hash(name string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name)) // a hash never fails
	return h.Sum64()
}

type tableWriter struct {
	file   *os.File
	out    *bufio.Writer
	size   uint64
	slots  []slot
	newest time.Time
}

func (w *tableWriter) add(r *record) error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	w.slots = append(w.slots, slot{hash(r.Package), w.size, uint32(len(content))})
	w.size += uint64(len(content))
	if r.Modified.After(w.newest) {
		w.newest = r.Modified
	}
	_, err = w.out.Write(content)
	return err
}

func (w *tableWriter) finish() error {
	slices.SortFunc(w.slots, func(a, b slot) int { return cmp.Or(cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.Offset, b.Offset)) })
	return errors.Join(
		binary.Write(w.out, binary.LittleEndian, w.slots),
		binary.Write(w.out, binary.LittleEndian, footer{int64(len(w.slots)), w.newest.Unix(), [8]byte([]byte(format))}),
		w.out.Flush(), w.file.Sync(), w.file.Close())
}

// A Table is the advisories of one ecosystem. It is safe for concurrent use.
type Table struct {
	ecosystem string
	file      *os.File
	footer    footer
	index     int64 // where the slots start
}

// Open opens an ecosystem's table. Without one, the error wraps [os.ErrNotExist].
func Open(dir, ecosystem string) (*Table, error) {
	f, err := os.Open(tablePath(dir, ecosystem))
	if err != nil {
		return nil, err
	}
	t := &Table{ecosystem: ecosystem, file: f}
	end, err := f.Seek(-footerSize, io.SeekEnd)
	if err == nil {
		err = binary.Read(f, binary.LittleEndian, &t.footer)
	}
	if err == nil && (string(t.footer.Format[:]) != format || t.footer.Slots < 0 || t.footer.Slots > end/slotSize) {
		err = errors.New("it is damaged or of another version")
	}
	if err != nil {
		return nil, errors.Join(t.damaged(err), f.Close())
	}
	t.index = end - t.footer.Slots*slotSize
	return t, nil
}

func (t *Table) damaged(err error) error {
	return fmt.Errorf("read the advisories in %s: %w; `proofcell setup` installs them again", t.file.Name(), err)
}

// Date returns when the newest advisory was last changed.
func (t *Table) Date() time.Time { return time.Unix(t.footer.Newest, 0).UTC() }

// Close releases the file.
func (t *Table) Close() error { return t.file.Close() }

func (t *Table) slot(i int) (s slot, err error) {
	err = binary.Read(io.NewSectionReader(t.file, t.index+int64(i)*slotSize, slotSize), binary.LittleEndian, &s)
	if err == nil && (s.Offset > uint64(t.index) || uint64(s.Size) > uint64(t.index)-s.Offset) {
		err = errors.New("its index is damaged")
	}
	return s, err
}

// records returns all that is stored about a package.
func (t *Table) records(name string) ([]*record, error) {
	var failure error
	want, count := hash(name), int(t.footer.Slots)
	first := sort.Search(count, func(i int) bool {
		s, err := t.slot(i)
		failure = cmp.Or(failure, err)
		return s.Hash >= want
	})
	var records []*record
	for i := first; i < count && failure == nil; i++ {
		var s slot
		if s, failure = t.slot(i); failure != nil || s.Hash != want {
			break
		}
		var r record
		failure = json.NewDecoder(io.NewSectionReader(t.file, int64(s.Offset), int64(s.Size))).Decode(&r)
		if r.Package == name {
			records = append(records, &r)
		}
	}
	if failure != nil {
		return nil, t.damaged(failure)
	}
	return records, nil
}
