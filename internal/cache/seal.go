package cache

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A seal tells an entry from one that was damaged by accident. It is no defence
// against whoever can write to the home, who can write a seal too.
//
// Nothing is synced to disk, since that would hold up every first audit. A crash
// of the host can thus leave files with the right size and time, and the wrong
// content. So a stamp holds for one boot, and for one day, as disks also decay.
type seal struct {
	sum   uint32 // of the names, rights, links and contents; the same in a copy
	stamp uint32 // of all that stat says, when the sum was last found right
}

const sealFormat = "%08x %08x\n"

var errDamaged = errors.New("the entry is damaged")

var (
	castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })
	bootID     = sync.OnceValue(func() []byte {
		id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, the day bounds a stamp
		return id
	})
)

// A member is a file, folder or link of an entry.
type member struct {
	name string // relative to the entry
	fs.FileInfo
}

// members lists an entry's data folder and all in it, in a fixed order.
func members(entry string) ([]member, error) {
	const separator = string(filepath.Separator)
	top, err := os.Lstat(entry + separator + dataName)
	if err != nil {
		return nil, err
	}
	all := []member{{separator + dataName, top}}
	for i := 0; i < len(all); i++ {
		if !all[i].IsDir() {
			continue
		}
		folder, err := os.Open(entry + all[i].name)
		if err != nil {
			return nil, err
		}
		infos, err := folder.Readdir(0) // which, unlike a walk, does not resolve each file's whole path
		if err := errors.Join(err, folder.Close()); err != nil {
			return nil, err
		}
		slices.SortFunc(infos, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
		for _, info := range infos {
			all = append(all, member{all[i].name + separator + info.Name(), info})
		}
	}
	return all, nil
}

// writeSeal seals a finished entry, and returns the room that its data takes.
func writeSeal(ctx context.Context, entry string) (room int64, err error) {
	all, err := members(entry)
	if err != nil {
		return 0, err
	}
	sum, err := sumOf(ctx, entry, all)
	if err != nil {
		return 0, err
	}
	for _, m := range all {
		room += roomOf(m.FileInfo)
	}
	return room, seal{sum, stampOf(all)}.write(entry, os.O_CREATE)
}

// write does not truncate, so that a reader always finds the sum.
func (s seal) write(entry string, flags int) error {
	f, err := os.OpenFile(filepath.Join(entry, sealName), os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, sealFormat, s.sum, s.stamp)
	return errors.Join(err, f.Close())
}

// inspect returns errDamaged unless an entry is as it was sealed, and then breaks
// the seal for others to see. The caller has the entry locked.
func inspect(ctx context.Context, entry string) error {
	err := compare(ctx, entry)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE), errors.Is(err, syscall.ENOMEM):
		return fmt.Errorf("check the cache: %w", err)
	}
	_ = os.Remove(filepath.Join(entry, sealName)) // if it stays, the entry is never replaced, and never used
	return errDamaged
}

func compare(ctx context.Context, entry string) error {
	text, err := os.ReadFile(filepath.Join(entry, sealName))
	if err != nil {
		return err
	}
	var sealed seal
	if _, err := fmt.Sscanf(string(text), sealFormat, &sealed.sum, &sealed.stamp); err != nil {
		return err
	}
	all, err := members(entry)
	if err != nil {
		return err
	}
	now := seal{stamp: stampOf(all)}
	if now.stamp == sealed.stamp {
		return nil
	}
	if now.sum, err = sumOf(ctx, entry, all); err != nil {
		return err
	}
	if now.sum != sealed.sum {
		return errDamaged
	}
	_ = now.write(entry, 0) // it only saves the next reading
	return nil
}

func isSealed(entry string) bool {
	info, err := os.Lstat(filepath.Join(entry, sealName))
	return err == nil && info.Mode().IsRegular()
}

// stampOf leaves out the time of an inode's last change, which the hard link into each jail moves.
func stampOf(all []member) uint32 {
	h := crc32.New(castagnoli())
	b := time.Now().UTC().AppendFormat(bytes.Clone(bootID()), time.DateOnly)
	for _, m := range all {
		b = append(append(b, m.name...), 0)
		for _, n := range []int64{m.Size(), int64(m.Mode()), m.ModTime().UnixNano(), int64(ownerOf(m.FileInfo))} {
			b = binary.AppendVarint(b, n)
		}
		h.Write(b)
		b = b[:0]
	}
	return h.Sum32()
}

func sumOf(ctx context.Context, entry string, all []member) (uint32, error) {
	home, err := os.Lstat(entry)
	if err != nil {
		return 0, err
	}
	h, buffer := crc32.New(castagnoli()), make([]byte, len(zeros))
	for _, m := range all {
		// Copying changes the owner, and the rights of others. Those count only for a file that was given away.
		mode, owner := m.Mode(), ownerOf(m.FileInfo)
		if owner == ownerOf(home) {
			mode, owner = mode&(fs.ModeType|0o500), 0
		}
		var link string
		switch {
		case mode.IsRegular():
			err = addContent(h, entry+m.name, m.Size(), buffer)
		case mode.Type() == fs.ModeSymlink:
			link, err = os.Readlink(entry + m.name)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		h.Write(fmt.Appendf(buffer[:0], "%s\x00%o %d %s\x00", m.name, uint32(mode), owner, link))
	}
	return h.Sum32(), nil
}

var zeros [64 << 10]byte

// addContent passes over zeros, and does not read holes: a snapshot has gigabytes of them.
func addContent(h hash.Hash, name string, size int64, buffer []byte) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	const step = int64(len(zeros))
	for at := int64(0); at < size; at += step {
		piece := buffer[:min(step, size-at)]
		if _, err := f.ReadAt(piece, at); err != nil {
			return err
		}
		if bytes.Equal(piece, zeros[:len(piece)]) {
			at = max(at, nextData(f, at+step, size)/step*step-step)
			continue
		}
		h.Write(binary.AppendVarint(nil, at))
		h.Write(piece)
	}
	h.Write(binary.AppendVarint(nil, size))
	return nil
}
