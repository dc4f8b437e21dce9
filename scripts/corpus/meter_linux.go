package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"proofcell/internal/cache"
	"proofcell/internal/cgroup"
)

// A cost is what one audit took from the host.
type cost struct {
	seconds float64 // of one core
	disk    int64   // bytes added to the cache
}

// A meter adds up the costs of audits.
type meter struct{ costs []cost }

// run runs cmd in a cgroup, which unlike wait also counts the cells that were killed.
func (m *meter) run(cmd *exec.Cmd) (c cost, err error) {
	top := "/sys/fs/cgroup/unified"
	if _, err := os.Stat(top); err != nil {
		top = "/sys/fs/cgroup"
	}
	dir, err := os.MkdirTemp(top, "corpus-")
	if err != nil {
		return c, fmt.Errorf("make a cgroup, which needs root: %w", err)
	}
	defer func() { err = errors.Join(err, cgroup.Remove(dir)) }()
	group, err := os.Open(dir)
	if err != nil {
		return c, err
	}
	defer func() { _ = group.Close() }()
	// On a host with cgroup v2 alone, cells get their groups beside this one, and only the top counts them.
	counter := dir
	if top == "/sys/fs/cgroup" {
		counter = top
	}
	before, beforeErr := reading(counter)
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(group.Fd())}
	runErr := cmd.Run()
	after, afterErr := reading(counter)
	c = cost{after.seconds - before.seconds, after.disk - before.disk}
	m.costs = append(m.costs, c)
	return c, errors.Join(runErr, beforeErr, afterErr)
}

func reading(group string) (c cost, err error) {
	stat, err := os.ReadFile(group + "/cpu.stat")
	if err != nil {
		return c, err
	}
	words := strings.Fields(string(stat))
	microseconds, err := strconv.ParseFloat(words[slices.Index(words, "usage_usec")+1], 64)
	if err != nil {
		return c, err
	}
	c.seconds = microseconds / 1e6
	store, err := cache.Open()
	if err != nil {
		return c, err
	}
	items, err := store.List()
	for _, item := range items {
		c.disk += item.Size
	}
	return c, err
}

func (m *meter) print() {
	if m == nil || len(m.costs) == 0 {
		return
	}
	var seconds, mebibytes []float64
	for _, c := range m.costs {
		seconds, mebibytes = append(seconds, c.seconds), append(mebibytes, float64(c.disk)/(1<<20))
	}
	fmt.Printf("per audit, over %d: core-seconds %s; MiB of cache %s\n\n", len(m.costs), spread(seconds), spread(mebibytes))
	m.costs = nil
}

func spread(values []float64) string {
	slices.Sort(values)
	var sum float64
	for _, v := range values {
		sum += v
	}
	return fmt.Sprintf("mean %.1f, median %.1f, most %.1f", sum/float64(len(values)), values[len(values)/2], values[len(values)-1])
}
