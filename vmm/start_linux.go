package vmm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"proofcell/internal/cgroup"
	"proofcell/internal/excerpt"
	"proofcell/internal/inert"
)

const (
	bootTime     = time.Minute
	consoleBytes = 16 << 10
	consoleLines = 30 // enough for a kernel panic and what led to it
)

// Start boots or restores a VM, and returns when its guest has dialled config.Port. The
// context bounds the boot, to a minute at most, and not the VM's life. The
// error of a failed boot quotes the end of the console.
func Start(ctx context.Context, config Config) (*VM, error) {
	vm := &VM{jailed: os.Geteuid() == 0, console: inert.NewTail(consoleBytes)}
	if err := vm.boot(ctx, config); err != nil {
		closeErr := vm.Close()
		return nil, errors.Join(fmt.Errorf("start a microVM: %w%s", err, excerpt.End(vm.Console(), consoleLines)), closeErr)
	}
	return vm, nil
}

func (vm *VM) boot(ctx context.Context, config Config) error {
	if err := config.check(); err != nil {
		return err
	}
	if err := Check(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, bootTime, fmt.Errorf("%w after %v", context.DeadlineExceeded, bootTime))
	defer cancel()

	base, err := os.MkdirTemp(config.Run.Dir(), "vm-")
	if err != nil {
		return err
	}
	vm.onClose(func() error { return os.RemoveAll(base) })
	var work workDir = plainDir{config.Programs, base}
	if vm.jailed {
		j, err := newJail(config.Programs, base, config.fileBytes())
		if err != nil {
			return err
		}
		vm.onClose(j.release)
		work = j
	}
	if err := placeFiles(work, config); err != nil {
		return err
	}
	listener, err := listen(work, config.Port)
	if err != nil {
		return err
	}
	// Closing it after the first connection refuses all others.
	defer func() { _ = listener.Close() }()

	group, err := cgroup.New(config.Run.AddCgroup, config.hostLimits())
	if err != nil {
		return err
	}
	vm.onClose(group.Close)
	firecracker, err := spawn(work.command(config.arguments()...), group, &throttledWriter{to: vm.console})
	if err != nil {
		return err
	}
	vm.onClose(firecracker.kill)
	vm.killed = func() bool { return firecracker.killed() && group.OOMKills() == 0 }
	control := api{work.dir(), firecracker}
	if config.Savable {
		vm.save = control.save
	} else if config.From != "" {
		if err := control.load(ctx); err != nil {
			return err
		}
	}

	conn, err := accept(ctx, listener, firecracker)
	if err != nil {
		if group.OOMKills() > 0 {
			return fmt.Errorf("%w, for lack of memory", err)
		}
		return err
	}
	vm.conn = conn
	vm.onClose(func() error {
		_ = conn.Close() // the caller may have closed it
		return nil
	})
	return nil
}

func (vm *VM) onClose(undo func() error) { vm.undo = append(vm.undo, undo) }

func (c Config) arguments() []string {
	args := []string{"--level", "error", "--api-sock", apiFile}
	if !c.Savable && c.From == "" {
		args = append(args[:2], "--no-api")
	}
	if c.From == "" {
		args = append(args, "--config-file", machineFile)
	}
	return args
}

// hostLimits bound Firecracker itself. Beyond the guest's memory it needs its
// own, page tables and socket buffers; and beyond a thread for each CPU, its
// main thread and KVM's workers. The pages of a snapshot count as well.
func (c Config) hostLimits() cgroup.Limits {
	memory := c.MemoryMiB + c.MemoryMiB/64 + 128
	if c.Savable || c.From != "" {
		memory += c.MemoryMiB
	}
	return cgroup.Limits{Memory: int64(memory) << 20, CPUs: c.CPUs, Tasks: c.VCPUs + 16}
}

// fileBytes is the size of the largest file that Firecracker has cause to write:
// a snapshot's memory, or else the jailer's few notes.
func (c Config) fileBytes() int64 {
	if c.Savable {
		return int64(c.MemoryMiB) << 20
	}
	return 4 << 10
}

// placeFiles puts the drives in the working folder, and the snapshot or else the kernel and the
// machine's description.
func placeFiles(work workDir, config Config) error {
	for i, path := range config.Drives {
		if err := provide(work, path, driveFile(i)); err != nil {
			return fmt.Errorf("use a drive: %w", err)
		}
	}
	if config.From != "" {
		if err := provideSnapshot(work, config.From); err != nil {
			return fmt.Errorf("use the snapshot: %w", err)
		}
		return nil
	}
	if err := provide(work, config.Kernel, kernelFile); err != nil {
		return fmt.Errorf("use the kernel: %w", err)
	}
	description, err := json.Marshal(config.machine())
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(work.dir(), machineFile), description, 0o600); err != nil {
		return err
	}
	return work.chown(machineFile)
}

func provide(work workDir, path, name string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return work.expose(path, info, name)
}

// listen opens the socket to which Firecracker relays the guest's connections
// to port.
func listen(work workDir, port uint32) (*net.UnixListener, error) {
	dir, err := os.Open(work.dir())
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	name := fmt.Sprintf("%s_%d", vsockFile, port)
	listener, err := net.ListenUnix("unix", socketIn(dir, name))
	if err != nil {
		return nil, fmt.Errorf("make a socket in %s: %w", work.dir(), err)
	}
	listener.SetUnlinkOnClose(false) // by then the descriptor's number means something else
	if err := work.chown(name); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// accept waits for the guest to dial, Firecracker to end, or ctx.
func accept(ctx context.Context, listener *net.UnixListener, firecracker *process) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-ctx.Done():
		case <-firecracker.ended:
		}
		_ = listener.Close()
	}()
	conn, err := listener.Accept()
	if !errors.Is(err, net.ErrClosed) {
		return conn, err
	}
	select {
	case <-firecracker.ended:
		if firecracker.result == nil {
			return nil, errors.New("the guest stopped before it dialled the host")
		}
		return nil, fmt.Errorf("firecracker ended before the guest dialled the host: %w", firecracker.result)
	default:
		return nil, fmt.Errorf("the guest did not dial the host: %w", context.Cause(ctx))
	}
}
