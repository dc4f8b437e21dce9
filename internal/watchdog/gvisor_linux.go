package watchdog

import (
	"errors"
	"fmt"
	"os"
)

// gVisor keeps all its guest's memory, with tmpfs and shared memory, in memfds
// of its kernel. The guest's pipes and sockets are in that kernel's heap.
type gVisor struct {
	head   *os.Process
	proc   string
	device uint64
}

// GVisor returns the subject for a running gVisor, which is killed as a whole.
// head is process 1 of its PID namespace, has mounted that namespace's /proc, and
// has started the kernel. It fails if the host hides the kernel's memory from us.
func GVisor(head *os.Process) (Subject, error) {
	device, err := sharedDevice()
	if err != nil {
		return nil, err
	}
	g := gVisor{head: head, proc: fmt.Sprintf("/proc/%d/root/proc", head.Pid), device: device}
	if g.guestMemory(listProcesses(g.proc)) == 0 {
		return nil, errors.New("gVisor's memory cannot be read")
	}
	return g, nil
}

func (g gVisor) Measure(int64) (used int64, kill func()) {
	processes := listProcesses(g.proc)
	used = g.guestMemory(processes)
	for _, p := range processes {
		used += p.private()
	}
	return used, func() { _ = g.head.Kill() } // it may have ended already
}

func (g gVisor) guestMemory(processes []process) int64 {
	files := memfds{}
	for _, p := range processes {
		if field(p.status, "PPid") == 1 {
			files.addOpen(p, g.device)
		}
	}
	return files.total()
}
