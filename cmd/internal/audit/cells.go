package audit

import (
	"context"
	"errors"
	"sync"
	"time"

	"proofcell/guest/wire"
	"proofcell/probe"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

// cells opens the probe's cells, with the image and the limits of the recipe that is being tried.
type cells struct {
	sandbox *sandbox.Sandbox
	tunnel  *Tunnel // nil if the server gets none
	parts   []rootfs.Part
	limits  wire.Limits

	mu        sync.Mutex
	firstOpen time.Duration
	enforced  *sandbox.Enforced // in the latest
}

func (c *cells) open(ctx context.Context) (probe.Cell, error) {
	began := time.Now()
	cell, err := c.sandbox.Open(ctx, c.parts, c.limits)
	if err != nil {
		return nil, err
	}
	if c.tunnel != nil {
		if err := cell.Connect(ctx, c.tunnel.Tunnel, true); err != nil {
			return nil, errors.Join(err, cell.Close())
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.enforced == nil {
		c.firstOpen = time.Since(began)
	}
	c.enforced = new(cell.Enforced())
	return cell, nil
}

func (c *cells) openSavable(ctx context.Context) (probe.Savable, error) {
	cell, err := c.sandbox.OpenSavable(ctx, c.parts, c.limits)
	return savable{cell}, err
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
