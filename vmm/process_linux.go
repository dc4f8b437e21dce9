package vmm

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"proofcell/internal/cgroup"
)

// A process is a Firecracker that cannot outlive us.
type process struct {
	cmd        *exec.Cmd
	ended      chan struct{} // closed once it is reaped and its output is read
	result     error         // of Wait; valid once ended
	killedByUs atomic.Bool
}

func spawn(cmd *exec.Cmd, group *cgroup.Group, console io.Writer) (*process, error) {
	cmd.Env = []string{}
	cmd.Stdout, cmd.Stderr = console, console
	cmd.WaitDelay = 5 * time.Second
	cmd.SysProcAttr.Setsid = true // away from our terminal and its signals
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL

	p := &process{ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.ended)
		// The parent-death signal follows the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		release := func() {}
		defer func() { release() }()
		var err error
		p.cmd, err = startWithHook(cmd, group, func(pid int) error {
			undo, err := killOnExit(pid)
			if err == nil {
				release = undo
			}
			return err
		})
		started <- err
		if err == nil {
			p.result = p.cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("run Firecracker: %w", err)
	}
	return p, nil
}

func (p *process) kill() error {
	p.killedByUs.Store(true)
	if err := p.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("kill Firecracker: %w", err)
	}
	<-p.ended
	return nil
}

// killed reports whether Firecracker, whose guest has hung up, was ended by someone else's signal.
func (p *process) killed() bool {
	select {
	case <-p.ended:
	case <-time.After(10 * time.Second):
		return false
	}
	exit, ok := errors.AsType[*exec.ExitError](p.result)
	if !ok || p.killedByUs.Load() {
		return false
	}
	signal := exit.Sys().(syscall.WaitStatus).Signal()
	return signal == syscall.SIGKILL || signal == syscall.SIGTERM
}
