package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// delegate finds, from our own v2 cgroup upwards, the nearest that we may
// write and that can pass on the most controllers, and has it pass them on.
func (h hierarchy) delegate(wanted []controller) node {
	var candidates []node
	for dir := h.own; ; dir = filepath.Dir(dir) {
		// Moving a process takes the right to write cgroup.procs of the common ancestor.
		if writable(dir) && writable(filepath.Join(dir, "cgroup.procs")) {
			available, _ := read(dir, "cgroup.controllers")
			if some := among(wanted, available); len(some) > 0 {
				candidates = append(candidates, node{dir, true, some})
			}
		}
		if dir == h.top {
			break
		}
	}
	if len(candidates) == 0 {
		return node{}
	}
	highest := candidates[len(candidates)-1]
	slices.SortStableFunc(candidates, func(a, b node) int { return len(b.controllers) - len(a.controllers) })
	for _, n := range candidates {
		if n.enable() {
			return n
		}
	}
	// Processes may arrive while others are moved out.
	for range 5 {
		if highest.vacate() != nil {
			break
		}
		if highest.enable() {
			return highest
		}
	}
	return node{}
}

// enable gives n's controllers to its children. Only the true root, which has
// no cgroup.type, can do so while it holds processes: elsewhere the kernel
// refuses, or for cpu and pids makes a threaded subtree that none can join.
func (n node) enable() bool {
	if kind, err := read(n.dir, "cgroup.type"); !errors.Is(err, fs.ErrNotExist) {
		if processes, _ := read(n.dir, "cgroup.procs"); len(processes) > 0 || !slices.Equal(kind, []string{"domain"}) {
			return false
		}
	}
	enabled, _ := read(n.dir, "cgroup.subtree_control")
	var add []string
	for _, c := range n.controllers {
		if !slices.Contains(enabled, string(c)) {
			add = append(add, "+"+string(c))
		}
	}
	return len(add) == 0 || write(n.dir, "cgroup.subtree_control", strings.Join(add, " ")) == nil
}

// vacate moves n's processes into a child named init, as container runtimes do
// at the top of a container or a delegated service. They stay under every limit
// that they had. The child lasts as long as they do.
func (n node) vacate() error {
	processes, err := read(n.dir, "cgroup.procs")
	if err != nil || len(processes) == 0 {
		return err
	}
	// A process of another PID namespace is listed as 0, and cannot be moved.
	if slices.Contains(processes, "0") {
		return unix.EBUSY
	}
	leaf := filepath.Join(n.dir, "init")
	if err := os.Mkdir(leaf, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for _, pid := range processes {
		if err := write(leaf, "cgroup.procs", pid); err != nil && !errors.Is(err, unix.ESRCH) {
			_ = unix.Rmdir(leaf) // succeeds only if nothing was moved
			return err
		}
	}
	return nil
}

func writable(path string) bool {
	return unix.Access(path, unix.W_OK) == nil
}
