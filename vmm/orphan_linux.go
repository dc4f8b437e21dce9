package vmm

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"proofcell/internal/cgroup"
)

// startWithHook starts cmd, and calls hook before its program can change its user,
// which would clear the parent-death signal. The caller's thread must be locked.
//
// Only root's child can do that. It is traced, and so stops after its exec, until hook has returned.
func startWithHook(cmd *exec.Cmd, group *cgroup.Group, hook func(pid int) error) (*exec.Cmd, error) {
	traced := os.Geteuid() == 0
	cmd.SysProcAttr.Ptrace = traced
	err := group.Start(cmd)
	if traced && errors.Is(err, unix.EPERM) {
		// The host forbids tracing. If we are killed within the next moment, the next run's sweep ends the VM.
		traced = false
		cmd.SysProcAttr.Ptrace = false
		cmd = &exec.Cmd{
			Path: cmd.Path, Args: cmd.Args, Env: cmd.Env, Dir: cmd.Dir, ExtraFiles: cmd.ExtraFiles,
			Stdout: cmd.Stdout, Stderr: cmd.Stderr, WaitDelay: cmd.WaitDelay, SysProcAttr: cmd.SysProcAttr,
		}
		err = group.Start(cmd)
	}
	if err != nil {
		return nil, err
	}
	pid := cmd.Process.Pid
	if traced {
		err = awaitStop(pid)
	}
	if err == nil {
		err = hook(pid)
	}
	if err == nil && traced {
		err = syscall.PtraceDetach(pid)
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, fmt.Errorf("tie it to this process: %w", err)
	}
	return cmd, nil
}

// awaitStop also returns if the child has ended, and leaves it to be reaped.
func awaitStop(pid int) error {
	for {
		if err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil); err != unix.EINTR {
			return err
		}
	}
}

// killOnExit has the kernel kill a child when we end, or when release is called.
//
// The parent-death signal is not enough, as the jailer's change of user clears
// it. So we hold both ends of a pipe, each set to send the child SIGKILL on an
// event: whichever closes first is an event at the other. The child holds
// neither end, and so cannot undo this.
func killOnExit(pid int) (release func(), err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	release = func() {
		_ = unix.Close(ends[0])
		_ = unix.Close(ends[1])
	}
	for _, end := range ends {
		for _, setting := range [][2]int{{unix.F_SETOWN, pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(end), setting[0], setting[1]); err != nil {
				release()
				return nil, err
			}
		}
	}
	return release, nil
}
