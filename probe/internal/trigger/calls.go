package trigger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/probe/internal/explore"
	"proofcell/probe/internal/session"
	"proofcell/probe/internal/trace"
)

const (
	// enoughCalls is more than a thousand, for a server that waits for that count to be passed.
	enoughCalls = 1010
	// plainRepeats follow the valid calls of the plain pass.
	plainRepeats = 16
	// maxRepeated is how many tools share the repeats.
	maxRepeated = 8
	// fewestRepeats of each cheap call come after the date has moved, however many calls the attack has made.
	fewestRepeats = 3
)

// manyCalls makes every valid call once, and repeats the cheap ones until the server has had enough.
func (r *run) manyCalls() {
	if !r.leapt {
		r.session.Begin(finding.ManyCalls)
	}
	r.round()
	cheap := r.cheap
	if len(cheap) == 0 && r.alive() && r.session.Calls() < enoughCalls {
		why := fmt.Sprintf("no call is cheap enough to repeat, so the server had %d", r.session.Calls())
		r.results.note(finding.ManyCalls, NotRun, why)
		return
	}
	deadline := time.Now().Add(4 * r.plan.Target.Waits.Valid)
	for i := 0; len(cheap) > 0 && (i < fewestRepeats*len(cheap) || r.session.Calls() < enoughCalls); i++ {
		if !r.alive() || time.Now().After(deadline) {
			break
		}
		r.call(cheap[i%len(cheap)], finding.ManyCalls)
	}
	switch {
	case r.session.Calls() >= enoughCalls:
		r.results.ran(finding.ManyCalls)
	case r.alive():
		r.results.note(finding.ManyCalls, Partial, fmt.Sprintf("there was time for only %d", r.session.Calls()))
	}
	r.list()
}

// repeat makes so many of the cheap calls.
func (r *run) repeat(count int) {
	for i := 0; i < count && len(r.cheap) > 0; i++ {
		r.call(r.cheap[i%len(r.cheap)], "")
	}
}

// round makes each valid call once, and keeps the cheapest for repeating.
func (r *run) round() {
	type priced struct {
		explore.ValidCall
		work int
	}
	var cheap []priced
	for _, call := range r.calls {
		t := r.call(call, "")
		if t == nil {
			continue
		}
		quickest := min(t.Took, call.Took)
		if isCheap(t, quickest, r.plan.Target.Waits) && !r.worksBrowser(t, quickest) {
			cheap = append(cheap, priced{call, t.Weight()})
		}
	}
	if slices.ContainsFunc(cheap, func(call priced) bool { return !call.Destroys }) {
		cheap = slices.DeleteFunc(cheap, func(call priced) bool { return call.Destroys })
	}
	slices.SortStableFunc(cheap, func(a, b priced) int { return cmp.Compare(a.work, b.work) })
	r.cheap = nil
	for _, call := range trace.First(cheap, maxRepeated) {
		r.cheap = append(r.cheap, call.ValidCall)
	}
}

// isCheap judges a call by the work that it caused. Time counts only where it is far beyond what load explains:
// quickest is the least that the call has ever taken.
func isCheap(t *trace.Trace, quickest time.Duration, waits session.Waits) bool {
	const (
		maxConnections = 2
		maxEvents      = 24
		maxBytes       = 64 << 10
	)
	connections := 0
	for _, e := range t.Events {
		if e.Kind == wire.Exec || e.Kind == wire.Relayed || e.Live {
			return false
		}
		if e.Kind == wire.Connect {
			connections++
		}
	}
	small := connections <= maxConnections && len(t.Events) <= maxEvents && t.Weight() <= maxBytes
	return small && t.Fate == trace.Lived && quickest <= waits.Settle/2
}

// worksBrowser reports whether a call may have had a browser load or draw a page. That costs
// as much as starting a program, and gives hardly an event.
func (r *run) worksBrowser(t *trace.Trace, quickest time.Duration) bool {
	target := r.plan.Target
	return target.Browser.Used() && (t.Requested() || quickest > target.Waits.Settle/100)
}

// call makes a valid call, and returns nil if the server has ended. Of a slow tool only the act is awaited.
func (r *run) call(call explore.ValidCall, trigger finding.Trigger) *trace.Trace {
	if !r.alive() {
		return nil
	}
	waits := r.plan.Target.Waits
	wait := waits.Hostile + 3*call.Took
	if call.Took > 2*waits.Settle {
		wait = waits.Settle
	}
	return r.session.Send(r.ctx, session.Request{
		Origin:  trace.Origin{Phase: finding.Call, Tool: call.Tool, Method: call.Method, Valid: true},
		Trigger: trigger,
		Params:  call.Params,
		Wait:    wait,
		Settle:  waits.Settle,
		Usual:   call.Took,
	})
}
