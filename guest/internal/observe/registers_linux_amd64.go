package observe

import "golang.org/x/sys/unix"

type registers struct{ unix.PtraceRegs }

func (r *registers) number() uint32 { return uint32(r.Orig_rax) }

func (r *registers) args() [6]uint64 { return [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9} }

func (r *registers) result() int64 { return int64(r.Rax) }

// cancel makes the stopped call fail without running.
func (r *registers) cancel(id int, errno unix.Errno) error {
	r.Orig_rax, r.Rax = ^uint64(0), -uint64(errno)
	return unix.PtraceSetRegs(id, &r.PtraceRegs)
}

// modernize rewrites a call that takes no folder descriptor as its successor.
func modernize(number uint32, a [6]uint64) (uint32, [6]uint64) {
	switch number {
	case unix.SYS_OPEN:
		return unix.SYS_OPENAT, [6]uint64{atCwd, a[0], a[1]}
	case unix.SYS_CREAT:
		return unix.SYS_OPENAT, [6]uint64{atCwd, a[0], unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC}
	case unix.SYS_UNLINK, unix.SYS_RMDIR:
		return unix.SYS_UNLINKAT, [6]uint64{atCwd, a[0]}
	case unix.SYS_MKDIR:
		return unix.SYS_MKDIRAT, [6]uint64{atCwd, a[0]}
	case unix.SYS_MKNOD:
		return unix.SYS_MKNODAT, [6]uint64{atCwd, a[0]}
	case unix.SYS_CHMOD:
		return unix.SYS_FCHMODAT, [6]uint64{atCwd, a[0]}
	case unix.SYS_RENAME:
		return unix.SYS_RENAMEAT, [6]uint64{atCwd, a[0], atCwd, a[1]}
	case unix.SYS_LINK:
		return unix.SYS_LINKAT, [6]uint64{atCwd, a[0], atCwd, a[1]}
	case unix.SYS_SYMLINK:
		return unix.SYS_SYMLINKAT, [6]uint64{a[0], atCwd, a[1]}
	}
	return number, a
}
