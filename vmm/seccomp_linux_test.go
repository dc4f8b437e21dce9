package vmm

import (
	"errors"
	"os/exec"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestIsFiltered(t *testing.T) {
	if count, err := filtersOf("self"); count < 0 {
		t.Skipf("this kernel does not count filters (%v)", err)
	}
	bare, filtered := exec.Command("sleep", "600"), exec.Command("sleep", "600")
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, since it takes the filter
		allow := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
		err := errors.Join(bare.Start(), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&allow))); errno != 0 {
			err = errno
		}
		started <- errors.Join(err, filtered.Start())
	}()
	err := <-started
	for _, cmd := range []*exec.Cmd{bare, filtered} {
		if cmd.Process != nil {
			defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	for pid, want := range map[int]bool{filtered.Process.Pid: true, bare.Process.Pid: false} {
		if got, err := isFiltered(pid); got != want || err != nil {
			t.Errorf("got %v and %v, want %v", got, err, want)
		}
	}
}
