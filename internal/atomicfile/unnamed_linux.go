package atomicfile

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// createUnnamed returns a file beside path that vanishes with the process unless
// link gives it a name, or nil if that cannot be had here.
func createUnnamed(path string) (f *os.File, link func(name string) error) {
	fd, err := unix.Open(filepath.Dir(path), unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, nil
	}
	handle := fmt.Sprint("/proc/self/fd/", fd)
	if _, err := os.Lstat(handle); err != nil {
		_ = unix.Close(fd)
		return nil, nil
	}
	return os.NewFile(uintptr(fd), path), func(name string) error {
		return os.NewSyscallError("link", unix.Linkat(unix.AT_FDCWD, handle, unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW))
	}
}
