package probe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
)

// A Savable is a cell that can become a snapshot.
type Savable interface {
	Cell
	// Save also returns the events since the last Sync. Only Close may follow it.
	Save(context.Context) (Snapshot, wire.Batch, error)
}

// A Snapshot is a cell with a started server. It is safe for concurrent use.
type Snapshot interface {
	// Restore opens a clone, and returns its server's standard streams.
	Restore(context.Context) (Cell, wire.Stdio, error)
	Close() error
}

// A template is a clean started server, from which others are cloned. Making it
// costs more than a restart, so that waits until a clean server is asked for twice.
type template struct {
	mu       sync.RWMutex
	usable   bool          // cloning is possible, and is or promises to be quicker than a restart
	restart  time.Duration // what a restart took
	asked    int
	snapshot Snapshot
	original *server // closed; what the host knew of it when it was saved
}

// discard deletes the snapshot. The caller holds mu, or is the only user.
func (t *template) discard() error {
	snapshot := t.snapshot
	if t.snapshot, t.original = nil, nil; snapshot == nil {
		return nil
	}
	return snapshot.Close()
}

// restart replaces the worker's server with a clean one, set up as the first was.
func (w *worker) restart(ctx context.Context) error {
	if err := w.retire(ctx); err != nil {
		return err
	}
	err := w.renew(ctx)
	if failure, ok := errors.AsType[*StartError](err); ok && ctx.Err() == nil {
		return stopError{fmt.Sprintf("the server did not start again: %s", failure.Cause)}
	} else if err != nil {
		return err
	}
	if w.setUp(ctx); w.server == nil {
		return stopError{"the server died each time that it was set up"}
	}
	return nil
}

// setUp makes the calls that the other tools need first, on a server that is
// new or that a tool may have closed or cleared.
func (w *worker) setUp(ctx context.Context) {
	for _, s := range w.setups() {
		if w.server != nil {
			w.send(ctx, s, s.base(), origin{valid: true}, w.waits.valid)
		}
	}
}

// renew gives the worker a server that has been listed and never called. Whatever
// goes wrong with a snapshot only costs time: the server is then started anew.
func (w *worker) renew(ctx context.Context) error {
	if err := w.prepareTemplate(ctx); err != nil {
		return err
	}
	if w.clone(ctx) {
		return nil
	}
	if err := w.start(ctx, w.config.Open); err != nil {
		return err
	}
	w.relist(ctx)
	return nil
}

// prepareTemplate makes a snapshot, unless there is one that has seen all the
// stand-ins. Other workers wait for it, and are then spared their own starts.
func (w *worker) prepareTemplate(ctx context.Context) error {
	t := &w.template
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.asked++; !t.usable || t.asked < 2 || t.snapshot != nil && t.original.standIns == w.standInCount() {
		return nil
	}
	if err := t.discard(); err != nil {
		return err
	}
	began := time.Now()
	var cell Savable
	err := w.start(ctx, func(ctx context.Context) (_ Cell, err error) {
		cell, err = w.config.OpenSavable(ctx)
		return cell, err
	})
	if err != nil {
		return err
	}
	w.relist(ctx)
	t.restart = time.Since(began)
	s, last := w.server, w.server.observe(ctx, 0)
	limited, cancel := context.WithTimeout(ctx, w.waits.start)
	defer cancel()
	snapshot, batch, err := cell.Save(limited)
	last.events, last.dropped = slices.Concat(last.events, batch.Events), last.dropped+batch.Dropped
	w.record(&step{origin: origin{phase: finding.Start}, observation: last})
	if t.usable = err == nil && s.client == s.stdio; err == nil {
		t.snapshot, t.original = snapshot, s
	}
	return w.drop()
}

// clone reports whether it gave the worker a server from the snapshot.
func (w *worker) clone(ctx context.Context) bool {
	t := &w.template
	t.mu.RLock()
	if !t.usable || t.snapshot == nil {
		t.mu.RUnlock()
		return false
	}
	began := time.Now()
	err := w.restore(ctx, t.snapshot, t.original)
	gains := err == nil && time.Since(began) < t.restart
	t.mu.RUnlock()
	if !gains {
		t.mu.Lock()
		t.usable = false
		t.mu.Unlock()
	}
	return err == nil
}

func (w *worker) restore(ctx context.Context, snapshot Snapshot, original *server) error {
	limited, cancel := context.WithTimeout(ctx, w.waits.start)
	defer cancel()
	cell, stdio, err := snapshot.Restore(limited)
	if err != nil {
		return err
	}
	s := newServer(cell)
	s.info, s.tools, s.standIns = original.info, maps.Clone(original.tools), original.standIns
	s.attach(ctx, stdio, original.stdio.Fork(stdio.Stdin, stdio.Stdout))
	// A clone that is dead on arrival must not be blamed on the next input.
	if !s.answers(limited) {
		return errors.Join(errors.New("the clone does not answer"), s.close())
	}
	w.server = s
	w.ledger.cloned()
	return nil
}
