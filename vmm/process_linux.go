package vmm

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"proofcell/internal/cgroup"
)

// A process is a Firecracker that cannot outlive us.
type process struct {
	cmd    *exec.Cmd
	ended  chan struct{} // closed once it is reaped and its output is read
	result error         // of Wait; valid once ended
}

func spawn(cmd *exec.Cmd, group *cgroup.Group, console io.Writer) (*process, error) {
	cmd.Env = []string{}
	cmd.Stdout, cmd.Stderr = console, console
	cmd.WaitDelay = 5 * time.Second
	cmd.SysProcAttr.Setsid = true // away from our terminal and its signals
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL

	p := &process{cmd: cmd, ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.ended)
		// The parent-death signal follows the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := group.Start(cmd); err != nil {
			started <- err
			return
		}
		untether, err := tether(cmd.Process.Pid)
		if err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
			started <- fmt.Errorf("tie it to this process: %w", err)
			return
		}
		defer untether()
		started <- nil
		p.result = cmd.Wait()
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("run Firecracker: %w", err)
	}
	return p, nil
}

func (p *process) kill() error {
	if err := p.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("kill Firecracker: %w", err)
	}
	<-p.ended
	return nil
}

// tether has the kernel kill a child when we end, or when untether is called.
//
// The parent-death signal is not enough, as the jailer's change of user clears
// it. So we hold both ends of a pipe, each set to send the child SIGKILL on an
// event: whichever closes first is an event at the other. The child holds
// neither end, and so cannot undo this.
func tether(pid int) (untether func(), err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	untether = func() {
		_ = unix.Close(ends[0])
		_ = unix.Close(ends[1])
	}
	for _, end := range ends {
		for _, setting := range [][2]int{{unix.F_SETOWN, pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(end), setting[0], setting[1]); err != nil {
				untether()
				return nil, err
			}
		}
	}
	return untether, nil
}
