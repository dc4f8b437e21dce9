package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"time"

	"proofcell/internal/catalogue"
)

// A mishap happens once a share of the servers is done.
type mishap struct {
	at   float64
	what string
	do   func() error
}

// inflict returns once every mishap has happened and every job has ended.
func (t *testbed) inflict() error {
	mended := make(chan error, 1)
	mishaps := []mishap{
		{0.2, "worker0 is cut off", func() error { return t.cutOff(mended) }},
		{0.4, "the batch is killed", t.batch.kill},
		{0.6, "PostgreSQL crashes and restarts", t.postgres.Restart},
	}
	for i := range t.kills {
		// worker0 is spared from its cut on, so that it comes back with the job that it lost.
		at, w := 0.1+0.75*float64(i)/float64(t.kills), t.workers[i%3]
		if at >= 0.2 {
			w = t.workers[1+i%2]
		}
		mishaps = append(mishaps, mishap{at, w.name + " is killed", w.kill})
	}
	slices.SortStableFunc(mishaps, func(a, b mishap) int { return cmp.Compare(a.at, b.at) })
	for _, m := range append(mishaps, mishap{1, "every job has ended", func() error { return <-mended }}) {
		ended, err := t.progress(int64(m.at * float64(t.servers)))
		if err != nil {
			return err
		}
		log.Printf("%5d done: %s", ended, m.what)
		if err := m.do(); err != nil {
			return err
		}
	}
	return nil
}

// progress waits until so many jobs have ended. It fails if they stop ending.
func (t *testbed) progress(want int64) (ended int64, err error) {
	for last := time.Now(); ; time.Sleep(min(2*time.Second, 100*time.Millisecond+time.Duration(want-ended)*10*time.Millisecond)) {
		counts, _ := t.db.Counts(context.Background()) // it fails on the connections that a restart has ended
		if n := counts[catalogue.Done] + counts[catalogue.Failed] + counts[catalogue.Rejected]; n > ended {
			ended, last = n, time.Now()
		}
		switch dead := slices.IndexFunc(t.workers, func(w *process) bool { return !w.running() }); {
		case ended >= want:
			return ended, nil
		case dead >= 0:
			return ended, fmt.Errorf("worker%d ended by itself", dead)
		case time.Since(last) > 3*t.lease+2*time.Minute:
			return ended, fmt.Errorf("no job has ended since job number %d did", ended)
		}
	}
}

// cutOff cuts worker0's link in the middle of an audit, and mends it after two leases.
// The worker must then find that it cannot commit, and mended is sent whether it did.
func (t *testbed) cutOff(mended chan<- error) error {
	w, link := t.workers[0], t.segments[0]
	for inCell := false; !inCell; {
		if err := await("worker0 to open a cell", 2*time.Minute, w.hasCell); err != nil {
			return err
		}
		if err := link.cut(); err != nil {
			return err
		}
		if inCell = w.hasCell(); !inCell { // the audit ended first
			if err := link.mend(); err != nil {
				return err
			}
		}
	}
	go func() {
		time.Sleep(2*t.lease + 2*time.Second)
		log.Print("            worker0 is connected again")
		mended <- errors.Join(link.mend(), await("worker0 to find its job taken over", 2*time.Minute, func() bool { return w.logged("has taken it over") > 0 }))
	}()
	return nil
}

// hasCell reports whether a worker that has come up has a cell in its journal.
func (p *process) hasCell() bool {
	cells, _ := filepath.Glob(filepath.Join(p.home(), "runs", "*", "journal"))
	return len(cells) > 0 && p.logged("working on") > p.readyBefore
}
