package confine

import "golang.org/x/sys/unix"

// Arch is the one system call ABI that the server may use.
const Arch = unix.AUDIT_ARCH_AARCH64

var watchedOnArch []uint32

// openCalls maps each call that opens a file to the index of its flags.
var openCalls = map[uint32]uint32{unix.SYS_OPENAT: 2}
