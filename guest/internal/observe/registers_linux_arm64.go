package observe

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

type registers struct{ unix.PtraceRegs }

func (r *registers) number() uint32 { return uint32(r.Regs[8]) }

func (r *registers) args() [6]uint64 { return [6]uint64(r.Regs[:6]) }

func (r *registers) result() int64 { return int64(r.Regs[0]) }

// cancel makes the stopped call fail without running. The number that the
// kernel goes by is in a register set of its own.
func (r *registers) cancel(id int, errno unix.Errno) error {
	const systemCallSet = 0x404 // NT_ARM_SYSTEM_CALL
	none := int32(-1)
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(&none)), Len: 4}
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SETREGSET, uintptr(id), systemCallSet, uintptr(unsafe.Pointer(&vector)), 0, 0); errno != 0 {
		return errno
	}
	r.Regs[0] = -uint64(errno)
	return unix.PtraceSetRegs(id, &r.PtraceRegs)
}

// modernize has nothing to do: arm64 has only the calls that take a folder descriptor.
func modernize(number uint32, args [6]uint64) (uint32, [6]uint64) { return number, args }
