package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"proofcell/internal/journal"
)

// A process is a run of proofcell that can be started again. Its name is that of its home and its log.
type process struct {
	*drill
	name      string
	wrap, env []string
	args      []string

	cmd    *exec.Cmd
	exited chan struct{}
	// readyBefore is how often a worker had come up before its last start.
	readyBefore int
}

func (p *process) home() string { return p.path("homes", p.name) }

func (p *process) start() error {
	log, err := os.OpenFile(p.path(p.name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	p.readyBefore = p.logged("working on")
	argv := slices.Concat(p.wrap, []string{p.path("proofcell")}, p.args)
	cmd, exited := exec.Command(argv[0], argv[1:]...), make(chan struct{})
	cmd.Env = slices.Concat(os.Environ(), []string{"PROOFCELL_HOME=" + p.home()}, p.env)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // its state says how it ended
		close(exited)
	}()
	return nil
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// kill ends the process with SIGKILL, and starts it again.
func (p *process) kill() error {
	if err := p.cmd.Process.Kill(); err != nil {
		return fmt.Errorf("kill %s: %w", p.name, err)
	}
	<-p.exited
	return p.start()
}

func (p *process) drain() error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("stop %s: %w", p.name, err)
	}
	return p.wait(0)
}

func (p *process) wait(status int) error {
	if <-p.exited; p.cmd.ProcessState.ExitCode() != status {
		return fmt.Errorf("%s ended with %s, and not with status %d", p.name, p.cmd.ProcessState, status)
	}
	return nil
}

// logged counts a text in all that the process has written.
func (p *process) logged(text string) int {
	log, _ := os.ReadFile(p.path(p.name + ".log"))
	return strings.Count(string(log), text)
}

// sweep removes the cgroups of a drill that failed or was interrupted.
func (d *drill) sweep() error {
	homes, err := filepath.Glob(d.path("homes", "*"))
	for _, home := range homes {
		err = errors.Join(err, journal.Sweep(home))
	}
	return err
}
