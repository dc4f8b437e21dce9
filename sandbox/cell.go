package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"

	"proofcell/guest/wire"
	"proofcell/internal/excerpt"
	"proofcell/internal/journal"
	"proofcell/rootfs"
)

// Enforced is what a cell is really held to. A limit that is zero is not enforced.
type Enforced struct {
	Limits wire.Limits
	// Overhead is memory on top of the limit that the sandbox shares with the server.
	Overhead int64
	// MemoryPolled says that a watchdog holds the memory limit, for lack of a cgroup.
	MemoryPolled bool
	Landlock     bool
	// Unjailed says that Firecracker ran without its jailer, which needs root.
	Unjailed bool
}

// A Cell is a sealed sandbox with an image mounted in it.
type Cell struct {
	*wire.Client
	sandbox *Sandbox
	boot    *boot
	close   func() error
}

// Open starts a cell. parts begins with the base. If none is the app, the cell
// gets an empty folder in its place. The context bounds the start, not the cell.
func (s *Sandbox) Open(ctx context.Context, parts []rootfs.Part, limits wire.Limits) (*Cell, error) {
	return s.open(ctx, &boot{parts: parts, setup: layout(parts, limits)}, (*Cell).setUp)
}

// open starts an agent, and has ready make a cell of it.
func (s *Sandbox) open(ctx context.Context, b *boot, ready func(*Cell, context.Context) error) (*Cell, error) {
	b.diagnostics = func() string { return "" }
	c := &Cell{sandbox: s, boot: b, close: sync.OnceValue(func() error { return s.end(b) })}
	err := s.start(ctx, b)
	greeted := err == nil
	if greeted {
		c.Client = b.client
		err = errors.Join(ready(c, ctx), b.background.Wait())
	}
	if err != nil {
		err = errors.Join(err, c.close())
		err = fmt.Errorf("open a %s cell: %w%s", s.name, err, excerpt.End(c.boot.diagnostics(), 12))
		if !greeted && strings.Contains(strings.ToLower(err.Error()), "no space left on device") {
			err = diskFull{err}
		}
		return nil, err
	}
	return c, nil
}

// A diskFull is how runsc or the jailer tells of ENOSPC: only in words.
type diskFull struct{ error }

func (e diskFull) Unwrap() []error { return []error{e.error, syscall.ENOSPC} }

func layout(parts []rootfs.Part, limits wire.Limits) wire.Setup {
	setup := wire.Setup{Limits: limits}
	for _, part := range parts {
		setup.Mounts = append(setup.Mounts, wire.Mount{Path: part.Mount, Writable: part.Mount == rootfs.AppDir})
	}
	if !slices.ContainsFunc(setup.Mounts, func(m wire.Mount) bool { return m.Writable }) {
		setup.Mounts = append(setup.Mounts, wire.Mount{Path: rootfs.AppDir, Writable: true, Empty: true})
	}
	return setup
}

func (s *Sandbox) start(ctx context.Context, b *boot) (err error) {
	b.partCache = &s.partCache
	b.undo = append(b.undo, s.Hold())
	if b.agent, err = s.partCache.agentPart(ctx, s.host); err != nil {
		return err
	}
	if b.run, err = journal.Begin(s.host.Store.Home()); err != nil {
		return err
	}
	b.undo = append(b.undo, b.run.Close)
	return s.backend.boot(ctx, b)
}

func (c *Cell) setUp(ctx context.Context) error {
	b := c.boot
	inside, err := c.Setup(ctx, b.setup)
	if err != nil {
		return err
	}
	host := &b.enforced.Limits
	*host = wire.Limits{
		Memory:  max(host.Memory, inside.Limits.Memory),
		CPUs:    max(host.CPUs, inside.Limits.CPUs),
		Tasks:   max(host.Tasks, inside.Limits.Tasks),
		Scratch: inside.Limits.Scratch,
	}
	b.enforced.Landlock = inside.Landlock
	return nil
}

func (b *boot) cleanUp() error {
	var errs []error
	for _, undo := range slices.Backward(b.undo) {
		errs = append(errs, undo())
	}
	return errors.Join(errs...)
}

// ranOutOfMemory is for a cell that has a group.
func (b *boot) ranOutOfMemory() bool { return b.group.OOMKills() > 0 || b.watchdog.OOMKills() > 0 }

// Enforced returns what the cell is held to.
func (c *Cell) Enforced() Enforced { return c.boot.enforced }

// Wait waits for the program to end, and adds what the host's cgroup and watchdog saw.
func (c *Cell) Wait(ctx context.Context) (wire.Exit, error) {
	exit, err := c.Client.Wait(ctx)
	if group := c.boot.group; group != nil {
		exit.OutOfTasks = exit.OutOfTasks || group.TaskRefusals() > 0
		exit.OutOfMemory = exit.OutOfMemory || c.boot.ranOutOfMemory()
	}
	if errors.Is(err, wire.ErrClosed) && exit.OutOfMemory {
		// gVisor shares the server's limit, and dies with it.
		const sigkill = 9
		exit.Code, exit.Signal, err = 128+sigkill, sigkill, nil
	}
	if errors.Is(err, wire.ErrClosed) {
		err = fmt.Errorf("%w%s", err, excerpt.End(c.boot.diagnostics(), 12))
	}
	return exit, err
}

// Close ends the cell and removes all that it took from the host. It may be
// called more than once, and while other calls are under way. It fails as
// [Sandbox.Killed] does if the cell had been killed.
func (c *Cell) Close() error { return c.close() }
