package confine

import "golang.org/x/sys/unix"

// Arch is the one system call ABI that the server may use.
const Arch = unix.AUDIT_ARCH_X86_64

var watchedOnArch = []uint32{
	unix.SYS_CREAT, unix.SYS_UNLINK, unix.SYS_RMDIR, unix.SYS_RENAME, unix.SYS_MKDIR, unix.SYS_MKNOD,
	unix.SYS_SYMLINK, unix.SYS_LINK, unix.SYS_CHMOD,
}

// openCalls maps each call that opens a file to the index of its flags.
var openCalls = map[uint32]uint32{unix.SYS_OPEN: 1, unix.SYS_OPENAT: 2}
