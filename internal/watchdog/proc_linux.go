package watchdog

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// Processes end while they are read, so throughout this file what cannot be read counts as nothing.

// A process is one that has memory.
type process struct {
	pid    int
	thread int    // one that is alive, which the first need not be
	dir    string // that thread's folder in /proc
	status []byte
}

// listProcesses reads a mounted /proc, in order of process id.
func listProcesses(proc string) []process {
	var found []process
	for _, pid := range numbersIn(proc) {
		p := process{pid: pid, thread: pid, dir: fmt.Sprintf("%s/%d", proc, pid)}
		if p.readStatus() || p.findThread() {
			found = append(found, p)
		}
	}
	return found
}

// readStatus reports whether the thread has memory.
func (p *process) readStatus() bool {
	p.status, _ = os.ReadFile(p.dir + "/status")
	return bytes.Contains(p.status, []byte("\nRssAnon:"))
}

func (p *process) findThread() bool {
	tasks := p.dir + "/task"
	for _, thread := range numbersIn(tasks) {
		p.thread = thread
		p.dir = fmt.Sprintf("%s/%d", tasks, thread)
		if p.readStatus() {
			return true
		}
	}
	return false
}

// private returns the process's anonymous memory and page tables. Pages that it shares since a fork count in full.
func (p process) private() int64 { return sizeOf(p.status, "RssAnon", "VmSwap", "VmPTE") }

// numbersIn returns the names in a folder that are numbers, in order.
func numbersIn(dir string) []int {
	entries, _ := os.ReadDir(dir)
	var numbers []int
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// field returns the number in a line such as "PPid: 1", which must not be the first.
func field(text []byte, name string) int64 {
	_, rest, _ := bytes.Cut(text, []byte("\n"+name+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	n, _ := strconv.ParseInt(string(bytes.Trim(line, " \tkB")), 10, 64)
	return n
}

// sizeOf adds up fields that are given in kB, and returns bytes.
func sizeOf(text []byte, names ...string) int64 {
	var sum int64
	for _, name := range names {
		sum += field(text, name) << 10
	}
	return sum
}

// sharedDevice returns the device on which the kernel keeps memfds and other shared memory that has no path.
func sharedDevice() (uint64, error) {
	fd, err := unix.MemfdCreate("probe", unix.MFD_CLOEXEC)
	if err != nil {
		return 0, fmt.Errorf("make a memfd: %w", err)
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	return stat.Dev, err
}

// memfds holds the bytes that each memfd takes, by inode.
type memfds map[uint64]int64

// addOpen adds those that a process has open.
func (m memfds) addOpen(p process, device uint64) {
	const blockSize = 512
	for _, fd := range numbersIn(p.dir + "/fd") {
		var stat unix.Stat_t
		if unix.Stat(p.dir+"/fd/"+strconv.Itoa(fd), &stat) == nil && stat.Dev == device {
			m[stat.Ino] = stat.Blocks * blockSize
		}
	}
}

func (m memfds) total() int64 {
	var sum int64
	for _, size := range m {
		sum += size
	}
	return sum
}
