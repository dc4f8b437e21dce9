package confine

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// refused are the calls that are refused whatever their arguments.
var refused = []struct {
	number uint32
	name   string
}{
	{unix.SYS_PTRACE, "ptrace"},
	{unix.SYS_BPF, "bpf"},
	{unix.SYS_MOUNT, "mount"},
	{unix.SYS_UMOUNT2, "umount2"},
	{unix.SYS_PIVOT_ROOT, "pivot_root"},
	{unix.SYS_OPEN_TREE, "open_tree"},
	{unix.SYS_OPEN_TREE_ATTR, "open_tree_attr"},
	{unix.SYS_MOVE_MOUNT, "move_mount"},
	{unix.SYS_FSOPEN, "fsopen"},
	{unix.SYS_FSCONFIG, "fsconfig"},
	{unix.SYS_FSMOUNT, "fsmount"},
	{unix.SYS_FSPICK, "fspick"},
	{unix.SYS_MOUNT_SETATTR, "mount_setattr"},
	{unix.SYS_REBOOT, "reboot"},
	{unix.SYS_KEXEC_LOAD, "kexec_load"},
	{unix.SYS_KEXEC_FILE_LOAD, "kexec_file_load"},
	{unix.SYS_UNSHARE, "unshare"},
	{unix.SYS_SETNS, "setns"},
	{unix.SYS_INIT_MODULE, "init_module"},
	{unix.SYS_FINIT_MODULE, "finit_module"},
	{unix.SYS_DELETE_MODULE, "delete_module"},
	{unix.SYS_PERF_EVENT_OPEN, "perf_event_open"},
	{unix.SYS_NAME_TO_HANDLE_AT, "name_to_handle_at"},
	{unix.SYS_OPEN_BY_HANDLE_AT, "open_by_handle_at"},
	{unix.SYS_PROCESS_VM_READV, "process_vm_readv"},
	{unix.SYS_PROCESS_VM_WRITEV, "process_vm_writev"},
	{unix.SYS_PIDFD_GETFD, "pidfd_getfd"},
	{unix.SYS_ADD_KEY, "add_key"},
	{unix.SYS_REQUEST_KEY, "request_key"},
	{unix.SYS_KEYCTL, "keyctl"},
	{unix.SYS_SYSLOG, "syslog"}, // the host kernel's log, under seccomp
	{unix.SYS_USERFAULTFD, "userfaultfd"},
}

// absent are the calls that get ENOSYS and no report. Each hides its arguments
// from the filter, and ordinary programs try it and then fall back.
var absent = []uint32{
	unix.SYS_CLONE3, unix.SYS_OPENAT2, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
}

// watched are the calls that are observed whatever their arguments.
var watched = append([]uint32{
	unix.SYS_EXECVE, unix.SYS_EXECVEAT,
	unix.SYS_CONNECT, unix.SYS_BIND, unix.SYS_SENDMSG, unix.SYS_SENDMMSG,
	unix.SYS_UNLINKAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_MKDIRAT, unix.SYS_MKNODAT,
	unix.SYS_SYMLINKAT, unix.SYS_LINKAT, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_TRUNCATE,
}, watchedOnArch...)

// WriteFlags are the flags of an open that may change a file.
const WriteFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

const escapeFlags = unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC |
	unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_UNTRACED

// Refusal names the call if it must be refused, and is empty otherwise. It
// goes by the registers alone, which no other thread can change, and not by
// the filter's verdict, which a filter of the server's own can replace.
func Refusal(number uint32, args [6]uint64) string {
	switch number {
	case unix.SYS_CLONE:
		if args[0]&escapeFlags != 0 {
			return "clone"
		}
	case unix.SYS_SECCOMP:
		if args[1]&unix.SECCOMP_FILTER_FLAG_NEW_LISTENER != 0 {
			return "seccomp"
		}
	case unix.SYS_SOCKET, unix.SYS_SOCKETPAIR:
		return socketRefusal(uint32(args[0]), uint32(args[2]))
	}
	for _, call := range refused {
		if call.number == number {
			return call.name
		}
	}
	return ""
}

func socketRefusal(family, protocol uint32) string {
	switch family {
	case unix.AF_UNIX, unix.AF_INET, unix.AF_INET6:
		return ""
	case unix.AF_NETLINK:
		if protocol == unix.NETLINK_ROUTE {
			return ""
		}
		return "socket(AF_NETLINK)"
	case unix.AF_VSOCK:
		return "socket(AF_VSOCK)"
	case unix.AF_PACKET:
		return "socket(AF_PACKET)"
	}
	return fmt.Sprintf("socket(%d)", family)
}
