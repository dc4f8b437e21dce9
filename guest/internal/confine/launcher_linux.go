package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"proofcell/guest/wire"
)

// Role is the argument that makes the agent's binary call [Launch].
const Role = "launch"

// The launcher's descriptors after the standard ones. The cgroup files follow.
const (
	orderFD = 3 + iota
	firstCgroupFD
)

// An Order tells the launcher what to start, and how.
type Order struct {
	Command  wire.Command
	Root     string
	Writable []string // within Root
	Tasks    int      // RLIMIT_NPROC, if not zero
	OneUser  bool     // the server needs a user namespace to get an id of its own
	Holder   int      // a process whose PID namespace to start in, if not zero
	Cgroups  int
}

// A Launcher is one start of a program.
type Launcher struct {
	order   Order
	channel *os.File   // carries the order out and any failure back
	owned   []*os.File // the child's standard streams and its end of channel
	cgroups []*os.File
	started chan error
}

// Prepare readies a launch, and owns stdio from then on. Call Start and Result
// on different goroutines.
func Prepare(order Order, stdio [3]*os.File, cgroups []*os.File) (*Launcher, error) {
	if len(order.Command.Argv) == 0 {
		return nil, errors.New("the command is empty")
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	order.Cgroups = len(cgroups)
	return &Launcher{
		order:   order,
		channel: os.NewFile(uintptr(ends[0]), "launcher"),
		owned:   append(stdio[:], os.NewFile(uintptr(ends[1]), "launcher")),
		cgroups: cgroups,
		started: make(chan error, 1),
	}, nil
}

// Start forks the launcher, traced by the calling thread. That thread must be
// locked, and must end with its goroutine: it may have changed namespaces.
func (l *Launcher) Start() (pid int, err error) {
	defer func() {
		for _, f := range l.owned {
			_ = f.Close()
		}
		l.started <- err
	}()
	attr := &syscall.ProcAttr{Env: []string{"GOMAXPROCS=1"}, Sys: &syscall.SysProcAttr{Ptrace: true, Setsid: true}}
	for _, f := range append(l.owned, l.cgroups...) {
		attr.Files = append(attr.Files, f.Fd())
	}
	if l.order.OneUser {
		ids := []syscall.SysProcIDMap{{ContainerID: wire.ServerID, HostID: 0, Size: 1}}
		attr.Sys.Cloneflags = unix.CLONE_NEWUSER
		attr.Sys.UidMappings, attr.Sys.GidMappings = ids, ids
		attr.Sys.AmbientCaps = []uintptr{unix.CAP_SYS_CHROOT, unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP}
	}
	if l.order.Holder != 0 {
		if err := enterPIDNamespace(l.order.Holder); err != nil {
			return 0, fmt.Errorf("enter the server's PID namespace: %w", err)
		}
	}
	return syscall.ForkExec(wire.AgentPath, []string{wire.AgentPath, Role}, attr)
}

func enterPIDNamespace(pid int) error {
	ns, err := os.Open("/proc/" + strconv.Itoa(pid) + "/ns/pid")
	if err != nil {
		return err
	}
	return errors.Join(unix.Setns(int(ns.Fd()), unix.CLONE_NEWPID), ns.Close())
}

// Result waits until the program has replaced the launcher, or has failed to.
func (l *Launcher) Result() error {
	defer func() { _ = l.channel.Close() }()
	if err := <-l.started; err != nil {
		return fmt.Errorf("start the launcher: %w", err)
	}
	order, err := json.Marshal(l.order)
	if err == nil {
		_, err = l.channel.Write(order)
	}
	if err != nil {
		return fmt.Errorf("instruct the launcher: %w", err)
	}
	complaint, err := io.ReadAll(l.channel)
	if len(complaint) > 0 {
		return errors.New(string(complaint))
	}
	return err
}
