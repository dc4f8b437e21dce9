package cgroup

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

// Start starts cmd so that it is in the group from its first instruction. On v1
// the calling thread is in the group during the fork, and counts as one task.
func (g *Group) Start(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	visited, err := g.startFromInside(cmd)
	for _, dir := range visited {
		if stuck := write(filepath.Dir(dir), "tasks", "0"); stuck != nil {
			if err == nil {
				_ = cmd.Process.Kill()
				_ = cmd.Wait()
			}
			// The thread stays locked, so that it runs no other goroutine.
			return errors.Join(err, fmt.Errorf("leave a cgroup: %w", stuck))
		}
	}
	runtime.UnlockOSThread()
	return err
}

// startFromInside returns the v1 cgroups that the thread joined, even on failure.
func (g *Group) startFromInside(cmd *exec.Cmd) (visited []string, err error) {
	for _, n := range g.nodes {
		if !n.v2 {
			if err := write(n.dir, "tasks", "0"); err != nil {
				return visited, fmt.Errorf("join a cgroup: %w", err)
			}
			visited = append(visited, n.dir)
			continue
		}
		dir, err := os.Open(n.dir)
		if err != nil {
			return visited, fmt.Errorf("join a cgroup: %w", err)
		}
		defer func() { _ = dir.Close() }()
		if cmd.SysProcAttr == nil {
			cmd.SysProcAttr = &syscall.SysProcAttr{}
		}
		cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(dir.Fd())
	}
	return visited, cmd.Start()
}
