package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Throttle holds some of the group's processes, and all that they start, to a
// CPU limit below the group's own. Its other limits go on holding them too. The
// group must have a CPU limit in force.
func (g *Group) Throttle(cpus float64, pick func(pid int) bool) error {
	i := slices.IndexFunc(g.nodes, func(n node) bool { return slices.Contains(n.controllers, cpu) })
	if i < 0 {
		return errors.New("make an inner cgroup: there is no CPU controller")
	}
	if err := g.nodes[i].throttle(cpus, pick); err != nil {
		return fmt.Errorf("make an inner cgroup: %w", err)
	}
	return nil
}

func (n node) throttle(cpus float64, pick func(pid int) bool) error {
	inner := node{dir: filepath.Join(n.dir, "inner"), v2: n.v2}
	if err := os.Mkdir(inner.dir, 0o755); err != nil {
		return err
	}
	// On v2 only a threaded child may have a controller while its parent has processes.
	if n.v2 {
		if err := errors.Join(write(inner.dir, "cgroup.type", "threaded"), write(n.dir, "cgroup.subtree_control", "+cpu")); err != nil {
			return err
		}
	}
	if _, err := inner.limitCPU(cpus); err != nil {
		return err
	}
	// One may start another while the rest are being moved.
	for moved := map[string]bool{}; ; {
		listed, err := read(n.dir, "cgroup.procs")
		if err != nil {
			return err
		}
		before := len(moved)
		for _, word := range listed {
			if pid, _ := strconv.Atoi(word); !moved[word] && pick(pid) {
				if err := write(inner.dir, "cgroup.procs", word); err != nil && pick(pid) { // unless it has ended
					return err
				}
				moved[word] = true
			}
		}
		if len(moved) == before {
			return nil
		}
	}
}
