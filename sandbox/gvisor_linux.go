package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	specs "github.com/opencontainers/runtime-spec/specs-go"

	"proofcell/guest/wire"
	"proofcell/internal/cgroup"
	"proofcell/internal/gvisor"
	"proofcell/internal/watchdog"
)

// What gVisor and the agent get on top of the server's limits. The host's
// cgroup cannot tell their memory and tasks from the server's.
const (
	sentryMemory = 128 << 20
	sentryTasks  = 448
	sentryCPUs   = 1 // or as much as the server has, if that is less
)

// sentry runs the agent on gVisor's kernel, which is linked into this binary.
type sentry struct{ host Host }

func newGVisor(host Host) (backend, error) {
	if runtime.GOARCH == "arm64" {
		return nil, errors.New("on arm64 gVisor overwrites a call's first argument before a tracer can read it, so the server cannot be watched")
	}
	return sentry{host}, nil
}

func (sentry) dependencies() []string { return nil }

func (sentry) remedy() string { return userNamespaceRemedy() }

func (g sentry) boot(ctx context.Context, b *boot) error {
	want := b.setup.Limits
	services := b.setup.ServiceLimits()
	limits := cgroup.Limits{CPUs: want.CPUs + min(want.CPUs, sentryCPUs)}
	if want.Memory > 0 {
		limits.Memory = want.Memory + sentryMemory + services.Memory
	}
	if want.Tasks > 0 {
		limits.Tasks = 4*(want.Tasks+services.Tasks) + sentryTasks // a process inside takes several tasks outside
	}
	spec, err := json.Marshal(containerSpec(b, limits))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(b.run.Dir(), "config.json"), spec, 0o600); err != nil {
		return err
	}
	group, err := cgroup.New(b.run.AddCgroup, limits)
	if err != nil {
		return err
	}
	b.group = group
	got := group.Enforced()

	// The kernel's own errors would go nowhere. Only the end of the log is kept.
	args := []string{"--panic-log=/proc/self/fd/2", "--traceback=single", gvisor.CellCommand, "--from=" + b.from, "cell"}
	if g.host.Crowded {
		args = slices.Insert(args, 0, gvisor.NoSpinning)
	}
	attr := new(syscall.SysProcAttr)
	if os.Geteuid() != 0 {
		mapSelfToRoot(attr)
		args = slices.Insert(args, 0, "--rootless")
	} else if !g.nobodyCanRun() {
		args = slices.Insert(args, 0, "--directfs") // with which the kernel stays root, as by default
	}
	if err := b.openDirect(os.Geteuid()); err != nil {
		return err
	}
	b.direct.partial = true
	if err := b.serveGofers(); err != nil {
		return err
	}
	leader, err := b.spawn(ctx, &exec.Cmd{
		Path: g.host.Executable, Args: gvisor.Args(args...), Env: []string{}, Dir: b.run.Dir(), SysProcAttr: attr,
	}, group.Start)
	if err != nil {
		return err
	}
	b.save = leader.checkpoint
	if limits.Memory > 0 && got.Memory == 0 {
		b.enforced.MemoryPolled = b.pollMemory(leader, limits.Memory)
	}
	if got.Memory > 0 || b.enforced.MemoryPolled {
		b.enforced.Limits.Memory = want.Memory
		b.enforced.Overhead = sentryMemory + services.Memory
	}
	if got.CPUs == 0 {
		return nil
	}
	// gVisor runs the guest's code in the processes that its kernel starts. That
	// kernel, the child of the leader, spins as it waits for them, which under one
	// limit for both would halve the server's speed.
	b.enforced.Limits.CPUs = want.CPUs
	b.background.Go(func() error {
		return group.Throttle(want.CPUs, func(pid int) bool {
			parent := parentOf(pid)
			return parent != 0 && pid != leader.Process.Pid && parent != leader.Process.Pid
		})
	})
	return nil
}

// pollMemory has the watchdog hold gVisor to a limit, and reports whether the host lets it.
func (b *boot) pollMemory(leader child, limit int64) bool {
	subject, err := watchdog.GVisor(leader.Process)
	if err != nil {
		return false
	}
	stop := b.watchdog.Watch(subject, limit)
	b.undo = append(b.undo, func() error {
		stop()
		return nil
	})
	return true
}

// annotateSize gives gVisor's machine the size of its limits. runsc does so only
// for a cgroup of its own making, and else shows all of the host's CPUs, for each
// of which a runtime may start a thread.
func annotateSize(spec specs.Spec, limits cgroup.Limits) {
	if limits.CPUs > 0 {
		// With a single CPU, some programs leave out their locks.
		spec.Annotations[gvisor.BootPrefix+"cpu-num"] = strconv.Itoa(min(max(2, int(math.Ceil(limits.CPUs))), runtime.NumCPU()))
	}
	if limits.Memory > 0 {
		spec.Annotations[gvisor.BootPrefix+"total-memory"] = strconv.FormatInt(limits.Memory, 10)
	}
}

// nobodyCanRun reports whether the user nobody exists in our user namespace, and
// may run the binary.
func (g sentry) nobodyCanRun() bool {
	const nobody = 65534
	if info, err := os.Stat(g.host.Executable); err != nil || info.Mode()&0o005 != 0o005 {
		return false
	}
	ranges, _ := os.ReadFile("/proc/self/uid_map")
	for line := range bytes.Lines(ranges) {
		var first, outside, count uint64
		if _, err := fmt.Sscan(string(line), &first, &outside, &count); err == nil && first <= nobody && nobody < first+count {
			return true
		}
	}
	return false
}

// parentOf returns zero for a process that has ended.
func parentOf(pid int) int {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var state rune
	var parent int
	_, _ = fmt.Sscanf(string(stat[bytes.LastIndexByte(stat, ')')+1:]), " %c %d", &state, &parent)
	return parent
}

// checkpoint ends gVisor, and leaves its state in place of the empty folder dir.
func (c child) checkpoint(ctx context.Context, dir string) error {
	saved := filepath.Join(c.Dir, gvisor.SavedFolder)
	if err := os.Mkdir(saved, 0o700); err != nil {
		return err
	}
	if err := c.Process.Signal(gvisor.SaveSignal); err != nil {
		return err
	}
	select {
	case <-c.ended:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if c.ProcessState.ExitCode() != gvisor.SavedStatus {
		return fmt.Errorf("gVisor ended with %s", c.ProcessState)
	}
	return syscall.Rename(saved, dir)
}

func containerSpec(b *boot, limits cgroup.Limits) specs.Spec {
	capabilities := []string{
		"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_DAC_READ_SEARCH", "CAP_FOWNER", "CAP_KILL", "CAP_NET_ADMIN", "CAP_NET_BIND_SERVICE",
		"CAP_NET_RAW", "CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID", "CAP_SYS_ADMIN", "CAP_SYS_CHROOT", "CAP_SYS_PTRACE",
	}
	spec := specs.Spec{
		Version: specs.Version,
		Process: &specs.Process{
			Args:         []string{wire.AgentPath, string(wire.Sentry)},
			Env:          []string{"GOMAXPROCS=2"},
			Cwd:          "/",
			Capabilities: &specs.LinuxCapabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities},
			Rlimits:      []specs.POSIXRlimit{{Type: "RLIMIT_NOFILE", Soft: 8192, Hard: 8192}},
		},
		Root: &specs.Root{Path: b.run.Dir(), Readonly: true},
		Annotations: map[string]string{
			"dev.gvisor.spec.rootfs.type":   "erofs",
			"dev.gvisor.spec.rootfs.source": b.agent.File,
		},
		Linux: &specs.Linux{},
	}
	annotateSize(spec, limits)
	for i, part := range b.parts {
		spec.Mounts = append(spec.Mounts, specs.Mount{Destination: "/parts/" + strconv.Itoa(i), Type: "erofs", Source: part.File, Options: []string{"ro"}})
	}
	spec.Mounts = append(spec.Mounts, b.goferMounts()...)
	return spec
}
