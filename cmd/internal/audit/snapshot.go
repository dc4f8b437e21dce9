package audit

import (
	"context"

	"proofcell/guest/wire"
	"proofcell/probe"
	"proofcell/sandbox"
)

// openSavable returns nil where the server may not be saved. A snapshot lies on
// disk, where no secret may go, and a clone has no tunnel.
func (c *cells) openSavable() func(context.Context) (probe.Savable, error) {
	if !c.sandbox.CanSave() || c.Live || c.Launch.Private() {
		return nil
	}
	return func(ctx context.Context) (probe.Savable, error) {
		cell, err := c.sandbox.OpenSavable(ctx, c.image.Parts, c.limits)
		return savable{cell}, err
	}
}

// These two give the sandbox's types the signatures that the probe asks for.
type (
	savable  struct{ *sandbox.Cell }
	snapshot struct{ *sandbox.Snapshot }
)

func (c savable) Save(ctx context.Context) (probe.Snapshot, wire.Batch, error) {
	s, batch, err := c.Cell.Save(ctx)
	return snapshot{s}, batch, err
}

func (s snapshot) Restore(ctx context.Context) (probe.Cell, wire.Stdio, error) {
	return s.Snapshot.Restore(ctx)
}
