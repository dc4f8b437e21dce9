package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"

	"golang.org/x/sys/unix"

	"proofcell/internal/fault"
)

type controller string

const (
	memory controller = "memory"
	cpu    controller = "cpu"
	pids   controller = "pids"
)

const (
	period   = 100_000 // microseconds, the kernel's default
	minCPUs  = 0.01    // the kernel's least quota is a millisecond
	maxCPUs  = 1 << 16
	maxTasks = 1 << 22 // PID_MAX_LIMIT
)

func (l Limits) check() error {
	switch {
	case l.Memory < 0:
		return fault.Input("a memory limit of %d bytes is negative", l.Memory)
	case l.CPUs != 0 && (math.IsNaN(l.CPUs) || l.CPUs < minCPUs || l.CPUs > maxCPUs):
		return fault.Input("a limit of %g CPUs is out of range: give %g to %d", l.CPUs, minCPUs, maxCPUs)
	case l.Tasks < 0 || l.Tasks > maxTasks:
		return fault.Input("a limit of %d tasks is out of range: give 1 to %d", l.Tasks, maxTasks)
	}
	return nil
}

func (l Limits) controllers() []controller {
	var needed []controller
	if l.Memory > 0 {
		needed = append(needed, memory)
	}
	if l.CPUs > 0 {
		needed = append(needed, cpu)
	}
	if l.Tasks > 0 {
		needed = append(needed, pids)
	}
	return needed
}

// limit sets one controller's limit, and copies it to enforced if it holds.
func (n node) limit(c controller, want Limits, enforced *Limits) error {
	switch c {
	case memory:
		if holds, err := n.limitMemory(want.Memory); !holds {
			return err
		}
		enforced.Memory = want.Memory
	case cpu:
		if holds, err := n.limitCPU(want.CPUs); !holds {
			return err
		}
		enforced.CPUs = want.CPUs
	case pids:
		if err := write(n.dir, "pids.max", strconv.Itoa(want.Tasks)); err != nil {
			return err
		}
		enforced.Tasks = want.Tasks
	}
	return nil
}

func (n node) limitMemory(bytes int64) (holds bool, err error) {
	size := strconv.FormatInt(bytes, 10)
	file, swapFile, swap := "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", size
	if n.v2 {
		file, swapFile, swap = "memory.max", "memory.swap.max", "0"
	}
	if err := write(n.dir, file, size); err != nil {
		return false, err
	}
	if err = write(n.dir, swapFile, swap); !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	// The kernel does not account for swap, which matters only if there is some.
	var host unix.Sysinfo_t
	if err := unix.Sysinfo(&host); err != nil {
		return false, fmt.Errorf("ask for the size of swap: %w", err)
	}
	return host.Totalswap == 0, nil
}

func (n node) limitCPU(cpus float64) (holds bool, err error) {
	quota := int64(math.Round(cpus * period))
	file, value, burstFile := "cpu.cfs_quota_us", fmt.Sprint(quota), "cpu.cfs_burst_us"
	if n.v2 {
		file, value, burstFile = "cpu.max", fmt.Sprint(quota, period), "cpu.max.burst"
	}
	err = write(n.dir, file, value)
	if !n.v2 && errors.Is(err, unix.EINVAL) {
		// v1 refuses a quota above an ancestor's, and that tighter one applies.
		return true, nil
	}
	// One period's share may be saved up. A runtime's helper threads then do not
	// stall its start, and the average stays. An old kernel does without.
	_ = write(n.dir, burstFile, fmt.Sprint(quota))
	return err == nil, err
}
