package vmm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// isFiltered reports whether a running Firecracker has put itself under a
// seccomp filter. Its debug and glibc builds have none, and start all the same.
// It installs the filter before it relays the guest's first connection.
func isFiltered(pid int) (bool, error) {
	inherited, err := filtersOf("thread-self")
	if err != nil {
		return false, err
	}
	filters, err := filtersOf(strconv.Itoa(pid))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return true, nil // it has ended, as its connection will tell
	}
	return inherited < 0 || filters > inherited, err
}

// filtersOf returns how many seccomp filters a task has, or -1 before Linux 5.9,
// which does not tell.
func filtersOf(task string) (int, error) {
	status, err := os.ReadFile("/proc/" + task + "/status")
	if err != nil {
		return 0, fmt.Errorf("count seccomp filters: %w", err)
	}
	for line := range strings.Lines(string(status)) {
		if count, ok := strings.CutPrefix(line, "Seccomp_filters:"); ok {
			return strconv.Atoi(strings.TrimSpace(count))
		}
	}
	return -1, nil
}
