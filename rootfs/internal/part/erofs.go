package part

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strings"
)

// This file writes the plainest EROFS: a superblock, each file's blocks in one
// run, and a table of compact inodes. go-erofs reads these images, but it cannot
// write them: it always stores small files inline, and gVisor answers a mapping
// of such a file with SIGBUS.
const (
	blockBits        = 12
	blockSize        = 1 << blockBits
	superblockOffset = 1024
	erofsMagic       = 0xe0f5e1e2
	direntSize       = 12
	maxNameLength    = 255

	// FileTime is when every file was modified: 2020-01-01, in Unix time.
	FileTime = 1577836800
)

type superblock struct {
	Magic       uint32
	_           [8]byte
	BlockBits   uint8
	_           uint8
	Root        uint16
	Inodes      uint64
	Time        uint64
	_           uint32
	Blocks      uint32
	InodesBlock uint32
	_           [84]byte
}

type inode struct {
	_        [4]byte // compact, flat and plain, with no extended attributes
	Mode     uint16
	Links    uint16
	Size     uint32
	_        uint32
	Block    uint32
	Number   uint32
	UID, GID uint16
	_        uint32
}

type dirent struct {
	name  string
	inode int
	mode  fs.FileMode
}

// diskType returns a file's type as an inode and as a folder's entry hold it.
func diskType(mode fs.FileMode) (inInode uint16, inDirent uint8) {
	switch mode {
	case ModeFolder:
		return 0o040000, 2
	case ModeLink:
		return 0o120000, 7
	}
	return 0o100000, 1
}

// writeEROFS writes files to out, and returns their digest.
func writeEROFS(ctx context.Context, out *os.File, files FileSet, owner uint16) (string, error) {
	names := files.Names()
	folders, err := listFolders(files, names)
	if err != nil {
		return "", err
	}
	w := &blockWriter{w: bufio.NewWriterSize(out, 1<<20)}
	if _, err := w.Write(make([]byte, blockSize)); err != nil {
		return "", err
	}

	digest := sha256.New()
	inodes := make([]inode, 1, len(names)+2) // programs take inode 0 for no file
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		f := files[name]
		start := w.written
		node := inode{Links: 1, Block: w.block(), Number: uint32(len(inodes)), UID: owner, GID: owner}
		content := sha256.New()
		switch f.Mode {
		case ModeFolder:
			node.Links = countLinks(folders[name])
			_, err = w.Write(encodeFolder(folders[name]))
		case ModeLink:
			_, err = io.WriteString(io.MultiWriter(w, content), f.Link)
		default:
			if f.Size > math.MaxUint32 {
				return "", fmt.Errorf("%q is over the limit of 4 GiB for one file", name)
			}
			var head magic
			err = f.CopyTo(io.MultiWriter(w, content, &head))
			if head.startsProgram() { // archives and checkouts often lose the executable bit
				f.Mode = ModeProgram
			}
		}
		kind, _ := diskType(f.Mode)
		node.Mode = kind | uint16(f.Mode.Perm())
		node.Size = uint32(w.written - start)
		if err := errors.Join(err, w.pad()); err != nil {
			return "", fmt.Errorf("store %q: %w", name, err)
		}
		inodes = append(inodes, node)
		digest.Write(fmt.Appendf(nil, "%s\x00%o %x\n", name, node.Mode, content.Sum(nil)))
	}

	inodes = append(inodes, inode{}) // go-erofs reads past the last one
	super := superblock{
		Magic: erofsMagic, BlockBits: blockBits, Time: FileTime,
		Root: 1, Inodes: uint64(len(names)), InodesBlock: w.block(),
	}
	if err := errors.Join(binary.Write(w, binary.LittleEndian, inodes), w.pad(), w.w.Flush()); err != nil {
		return "", err
	}
	super.Blocks = w.block()
	err = binary.Write(io.NewOffsetWriter(out, superblockOffset), binary.LittleEndian, super)
	return fmt.Sprintf("sha256:%x", digest.Sum(nil)), err
}

// listFolders returns each folder's entries in order. names[i] has inode i+1.
func listFolders(files FileSet, names []string) (map[string][]dirent, error) {
	numbers := make(map[string]int, len(names))
	folders := map[string][]dirent{}
	for i, name := range names {
		numbers[name] = i + 1
		parent := path.Dir(name)
		mode := files[name].Mode
		if files[parent].Mode != ModeFolder {
			return nil, fmt.Errorf("store %q: its parent is not a folder", name)
		}
		if len(path.Base(name)) > maxNameLength {
			return nil, fmt.Errorf("store %q: the name is over %d bytes", name, maxNameLength)
		}
		if mode == ModeFolder {
			folders[name] = []dirent{{".", i + 1, mode}, {"..", numbers[parent], mode}}
		}
		if name != "/" {
			folders[parent] = append(folders[parent], dirent{path.Base(name), i + 1, mode})
		}
	}
	for _, entries := range folders {
		slices.SortFunc(entries, func(a, b dirent) int { return strings.Compare(a.name, b.name) })
	}
	return folders, nil
}

func countLinks(entries []dirent) uint16 {
	links := 0
	for _, e := range entries {
		if e.mode == ModeFolder {
			links++
		}
	}
	if links > math.MaxUint16 {
		return 1 // by convention, too many to count
	}
	return uint16(links)
}

// encodeFolder fills each block with as many entries as fit, then their names.
func encodeFolder(entries []dirent) []byte {
	var b []byte
	for len(entries) > 0 {
		b = append(b, make([]byte, -len(b)&(blockSize-1))...)
		n := 0
		for used := 0; n < len(entries); n++ {
			used += direntSize + len(entries[n].name)
			if used > blockSize {
				break
			}
		}
		var names []byte
		for _, e := range entries[:n] {
			_, kind := diskType(e.mode)
			b = binary.LittleEndian.AppendUint64(b, uint64(e.inode))
			b = binary.LittleEndian.AppendUint16(b, uint16(n*direntSize+len(names)))
			b = append(b, kind, 0)
			names = append(names, e.name...)
		}
		b = append(b, names...)
		entries = entries[n:]
	}
	return b
}

type blockWriter struct {
	w       *bufio.Writer
	written int64
}

func (w *blockWriter) Write(p []byte) (int, error) {
	n, err := w.w.Write(p)
	w.written += int64(n)
	return n, err
}

func (w *blockWriter) block() uint32 { return uint32(w.written / blockSize) }

func (w *blockWriter) pad() error {
	_, err := w.Write(make([]byte, -w.written&(blockSize-1)))
	return err
}

// ELFMagic starts every Linux executable and library.
const ELFMagic = "\x7fELF"

// magic keeps the first bytes that are written to it.
type magic []byte

func (m *magic) Write(p []byte) (int, error) {
	*m = append(*m, p[:min(len(p), len(ELFMagic)-len(*m))]...)
	return len(p), nil
}

func (m magic) startsProgram() bool {
	return string(m) == ELFMagic || bytes.HasPrefix(m, []byte("#!"))
}
