package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"proofcell/guest/wire"
	"proofcell/internal/excerpt"
	"proofcell/internal/journal"
	"proofcell/rootfs"
)

// CanSave reports whether the back end has snapshots.
func (s *Sandbox) CanSave() bool { return s.name != Seccomp }

// OpenSavable is like [Sandbox.Open], for a cell that is to be saved.
func (s *Sandbox) OpenSavable(ctx context.Context, parts []rootfs.Part, limits wire.Limits) (*Cell, error) {
	return s.open(ctx, &boot{parts: parts, setup: layout(parts, limits), savable: true}, (*Cell).setUp)
}

// A Snapshot is a cell with its running program, on disk in a folder of its own
// that ends with this process at the latest. The image must stay open for as long.
// It is safe for concurrent use.
type Snapshot struct {
	sandbox  *Sandbox
	parts    []rootfs.Part
	setup    wire.Setup
	enforced Enforced
	direct   bool // the program has the pipes
	run      *journal.Run
}

// Save turns a cell from [Sandbox.OpenSavable] into a snapshot, which holds all
// that the program has in memory. It returns the events since the last Sync.
// The cell is of no more use afterwards, and still has to be closed.
func (c *Cell) Save(ctx context.Context) (*Snapshot, wire.Batch, error) {
	b := c.boot
	if !b.savable || b.save == nil {
		return nil, wire.Batch{}, errors.New("save a cell: it was not opened for that")
	}
	run, err := journal.Begin(c.sandbox.host.Store.Home())
	if err != nil {
		return nil, wire.Batch{}, err
	}
	batch, err := c.Park(ctx)
	if err == nil {
		err = b.save(ctx, run.Dir())
	}
	if err != nil {
		return nil, batch, errors.Join(fmt.Errorf("save a %s cell: %w%s", c.sandbox.name, err, excerpt.End(b.diagnostics(), 12)), run.Close())
	}
	return &Snapshot{c.sandbox, b.parts, b.setup, b.enforced, b.direct != nil && b.direct.used, run}, batch, nil
}

// Restore opens a clone of the saved cell, and returns its program's streams.
func (s *Snapshot) Restore(ctx context.Context) (*Cell, wire.Stdio, error) {
	var stdio wire.Stdio
	b := &boot{parts: s.parts, setup: s.setup, from: s.run.Dir()}
	b.setup.Mounts = slices.Clone(b.setup.Mounts)
	cell, err := s.sandbox.open(ctx, b, func(c *Cell, ctx context.Context) (err error) {
		b.enforced = s.enforced
		stdio, err = c.Attach(ctx)
		if s.direct {
			stdio = b.direct.join(stdio)
		}
		return err
	})
	return cell, stdio, err
}

// Close deletes the snapshot. Its clones live on.
func (s *Snapshot) Close() error { return s.run.Close() }
