package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// dyingTime is how long killed processes get to leave their cgroup.
const dyingTime = 30 * time.Second

// Remove kills the processes of the cgroup at path and of those below it, and
// removes them all. An absent cgroup is no error. It never kills the caller.
func Remove(path string) error {
	if err := remove(path, time.Now().Add(dyingTime)); err != nil {
		return fmt.Errorf("remove the cgroup %s: %w", path, err)
	}
	return nil
}

func remove(dir string, deadline time.Time) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); gone(err) {
		return nil
	} else if err != nil {
		return err
	}
	v2 := stat.Type == unix.CGROUP2_SUPER_MAGIC
	if !v2 && stat.Type != unix.CGROUP_SUPER_MAGIC {
		return errors.New("it is not a cgroup")
	}
	// v1 has no event for a cgroup that became empty.
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		err := unix.Rmdir(dir)
		if err == nil || gone(err) {
			return nil
		}
		if !errors.Is(err, unix.EBUSY) {
			return err
		}
		if time.Now().After(deadline) {
			return errors.New("its processes were killed but do not end")
		}
		if err := kill(dir, v2); err != nil && !gone(err) {
			return err
		}
		children, _ := os.ReadDir(dir)
		for _, child := range children {
			if child.IsDir() {
				if err := remove(filepath.Join(dir, child.Name()), deadline); err != nil {
					return err
				}
			}
		}
		time.Sleep(pause)
	}
}

func gone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENODEV)
}

func kill(dir string, v2 bool) error {
	listed, err := read(dir, "cgroup.procs")
	if err != nil {
		return err
	}
	if i := slices.Index(listed, strconv.Itoa(os.Getpid())); i >= 0 {
		if v2 {
			return errors.New("this process is in it")
		}
		return withdraw(dir)
	}
	if v2 && write(dir, "cgroup.kill", "1") == nil {
		return nil
	}
	// Without cgroup.kill, stop new forks, take a handle to each process, and
	// signal those still listed: by then a number cannot mean another process.
	_ = write(dir, "pids.max", "0")
	handles := map[string]*os.Process{}
	for _, word := range listed {
		if pid, _ := strconv.Atoi(word); pid > 0 {
			if process, err := os.FindProcess(pid); err == nil {
				defer func() { _ = process.Release() }()
				handles[word] = process
			}
		}
	}
	if listed, err = read(dir, "cgroup.procs"); err != nil {
		return err
	}
	for _, word := range listed {
		if process := handles[word]; process != nil {
			if err := process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
				return fmt.Errorf("kill process %s: %w", word, err)
			}
		}
	}
	return nil
}

// withdraw moves our own threads out of a v1 cgroup.
func withdraw(dir string) error {
	threads, err := read(dir, "tasks")
	if err != nil {
		return err
	}
	for _, tid := range threads {
		if _, err := os.Stat("/proc/self/task/" + tid); err != nil {
			continue
		}
		if err := write(filepath.Dir(dir), "tasks", tid); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}
