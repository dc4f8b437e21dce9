package observe

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

const (
	pageSize = 4096
	// maxArgv bounds the arguments that are read for one exec, in bytes. JSON can
	// take six for each, and an event must fit in one message.
	maxArgv = 256 << 10

	atCwd = ^uint64(-unix.AT_FDCWD - 1)
)

var errTooLong = errors.New("it is too long")

func readRegisters(id int) (*registers, error) {
	r := new(registers)
	return r, unix.PtraceGetRegs(id, &r.PtraceRegs)
}

func (c call) read(addr uint64, into []byte) error {
	local := []unix.Iovec{{Base: &into[0], Len: uint64(len(into))}}
	n, err := unix.ProcessVMReadv(c.id, local, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(into)}}, 0)
	if err == nil && n < len(into) {
		return unix.EFAULT
	}
	return err
}

func (c call) readWord(addr uint64) (uint64, error) {
	var word [8]byte
	err := c.read(addr, word[:])
	return binary.NativeEndian.Uint64(word[:]), err
}

// readString reads a page at a time, since the next one may not be mapped.
func (c call) readString(addr uint64, limit int) (string, error) {
	var text []byte
	var page [pageSize]byte
	for len(text) <= limit {
		chunk := page[addr%pageSize:]
		if err := c.read(addr, chunk); err != nil {
			return "", err
		}
		before, _, ended := bytes.Cut(chunk, []byte{0})
		text = append(text, before...)
		if ended {
			return string(text), nil
		}
		addr += uint64(len(chunk))
	}
	return string(text), errTooLong
}

// readArgv returns, with an error, the arguments that it could read.
func (c call) readArgv(addr uint64) ([]string, error) {
	var argv []string
	for room := maxArgv; addr != 0; addr += 8 {
		pointer, err := c.readWord(addr)
		if err != nil || pointer == 0 {
			return argv, err
		}
		arg, err := c.readString(pointer, room)
		if err != nil {
			return argv, err
		}
		argv = append(argv, arg)
		room -= len(arg) + 8
	}
	return argv, nil
}

// link reads one of the task's links in /proc. A file comes back as the server sees it.
func (c call) link(name string) (string, error) {
	target, err := os.Readlink("/proc/" + strconv.Itoa(c.id) + "/" + name)
	if target == c.Root {
		return "/", err
	}
	return strings.TrimPrefix(target, c.Root), err
}

func (c call) descriptor(fd uint64) (string, error) {
	if int32(fd) == unix.AT_FDCWD {
		return c.link("cwd")
	}
	return c.link("fd/" + strconv.Itoa(int(int32(fd))))
}

// readPath returns the file that a folder descriptor and a name stand for. A
// link at the end is resolved only with follow.
func (c call) readPath(dirfd, addr uint64, follow bool) (string, error) {
	name, err := c.readString(addr, unix.PathMax)
	if err == errTooLong {
		err = unix.ENAMETOOLONG
	}
	if err != nil {
		return "", err
	}
	if name, err = c.absolute(dirfd, name); err != nil {
		return "", err
	}
	last := ""
	if !follow {
		name, last = path.Split(strings.TrimRight(name, "/"))
	}
	if resolved, err := securejoin.SecureJoin(c.Root, name); err == nil {
		name = strings.TrimPrefix(resolved, c.Root)
	}
	return path.Join("/", name, last), nil
}

// absolute also resolves the links that mean something else to each process.
func (c call) absolute(dirfd uint64, name string) (string, error) {
	if !path.IsAbs(name) {
		dir, err := c.descriptor(dirfd)
		return dir + "/" + name, err
	}
	for prefix, links := range map[string]string{"/proc/self/fd/": "fd/", "/dev/fd/": "fd/", "/proc/self/": ""} {
		rest, ok := strings.CutPrefix(name, prefix)
		if !ok {
			continue
		}
		first, rest, _ := strings.Cut(rest, "/")
		if target, err := c.link(links + first); err == nil && path.IsAbs(target) {
			return target + "/" + rest, nil
		}
	}
	return name, nil
}
