package probe

import (
	"context"
	"slices"
	"time"

	"proofcell/internal/finding"
	"proofcell/probe/internal/trace"
	"proofcell/probe/internal/watch"
	"proofcell/probe/internal/world"
)

// A Record is what a step of a build was seen to do.
type Record struct {
	Findings     []finding.Finding    `json:"findings,omitempty"`
	Capabilities []finding.Capability `json:"capabilities,omitempty"`
	Dropped      int                  `json:"events_dropped,omitempty"`
}

// buildPoll is how often a build's events are collected, which keeps each batch within its limit.
const buildPoll = 250 * time.Millisecond

// WatchBuild plants decoys in a cell and judges what happens while run runs a
// program there, with the variables that it is handed. run returns the end of
// the program's output. The decoy network fails every request.
func WatchBuild(ctx context.Context, cell Cell, seed uint64, run func(env []string) (string, error)) (Record, error) {
	w, err := world.New(seed, "")
	if err != nil {
		return Record{}, err
	}
	if err := cell.Plant(ctx, w.Plant()); err != nil {
		return Record{}, err
	}
	ledger := watch.NewLedger(w)
	judge := func(log string) {
		batch, _ := cell.Sync(ctx, 0) // a failure counts as a dropped event
		ledger.Observe(&trace.Trace{
			Origin:      trace.Origin{Phase: finding.Build},
			Observation: trace.Observation{Events: batch.Events, Log: log, Dropped: batch.Dropped},
		})
	}
	var log string
	done := make(chan struct{})
	go func() {
		defer close(done)
		log, err = run(w.Env)
	}()
	ticker := time.NewTicker(buildPoll)
	defer ticker.Stop()
	for running := true; running; {
		select {
		case <-ticker.C:
			judge("")
		case <-done:
			judge(log)
			running = false
		}
	}
	found := ledger.Conclude("")
	// A build runs compilers by design; where it connects to is the news.
	hosts := slices.DeleteFunc(found.Capabilities, func(c finding.Capability) bool { return c.Kind != finding.CallsHost })
	return Record{found.Findings, hosts, found.Dropped}, err
}
