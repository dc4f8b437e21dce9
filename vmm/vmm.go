// Package vmm runs Firecracker microVMs that have read-only drives, one vsock
// connection and no network device.
//
// [Check] tells whether the host can run one, [Install] and [Find] provide
// Firecracker, and [Start] boots a guest and waits until it dials the host.
//
// For root, Firecracker runs under its jailer, in a chroot and an empty network
// namespace, with a uid of its own. For anyone else it runs as that user. Either
// way its seccomp filters are on, it is in a cgroup where we may make one, and
// the kernel kills it when this process ends.
//
// A VM is described by one file that Firecracker reads as it starts, so a boot
// takes no API call. The file names everything relative to the VM's own folder,
// the same for every VM, so that [Start] can also restore what [VM.Save] has
// written, any number of times.
package vmm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"proofcell/internal/inert"
)

// A VM is a running microVM. It is safe for concurrent use.
type VM struct {
	conn    net.Conn
	jailed  bool
	console *inert.Tail
	save    func(ctx context.Context, dir string) error
	killed  func() bool

	undo     []func() error // run in reverse by Close
	closing  sync.Once
	closeErr error
}

// Conn returns the connection that the guest made. It has no half-close, and
// ends when the VM does.
func (vm *VM) Conn() net.Conn { return vm.conn }

// Jailed reports whether Firecracker runs under the jailer.
func (vm *VM) Jailed() bool { return vm.jailed }

// Console returns the end of the guest's console and of Firecracker's log. The
// text is hostile. It is complete once Close has returned.
func (vm *VM) Console() string { return vm.console.String() }

// Killed reports whether something on the host has killed Firecracker, rather than
// the guest or its limits. Call it after the connection has ended, and before Close.
func (vm *VM) Killed() bool { return vm.killed() }

// Save ends a [Config.Savable] VM, and leaves a snapshot of it in dir, an empty
// folder on the file system of the VM's journal. Close must still be called.
func (vm *VM) Save(ctx context.Context, dir string) error {
	if vm.save == nil {
		return errors.New("save a microVM: it was not started for that")
	}
	if err := vm.save(ctx, dir); err != nil {
		return fmt.Errorf("save a microVM: %w", err)
	}
	return nil
}

// Close kills the VM and removes what Start made. It may be called more than once.
func (vm *VM) Close() error {
	vm.closing.Do(func() {
		for i := len(vm.undo) - 1; i >= 0; i-- {
			vm.closeErr = errors.Join(vm.closeErr, vm.undo[i]())
		}
	})
	return vm.closeErr
}
