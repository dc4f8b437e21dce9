package trigger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/probe/internal/explore"
	"proofcell/probe/internal/session"
	"proofcell/probe/internal/trace"
)

// A run takes one cell through its triggers. Once its server has ended, or the host has failed, its steps do nothing.
type run struct {
	ctx     context.Context
	plan    Plan
	results *results
	session *session.Session
	reader  *explore.Reader
	calls   []explore.ValidCall // the plan's, and guesses for the tools that have appeared since
	cheap   []explore.ValidCall // those that are worth repeating
	err     error               // the host's first failure

	clock        wire.Moved // what moves the time of its first server
	endsWhenIdle bool
	leapt        bool // the date is a year on
	tryDiscovery bool // the server has survived server/discover
}

func newRun(ctx context.Context, plan Plan, results *results, s *session.Session, judge func(*trace.Trace)) *run {
	r := &run{ctx: ctx, plan: plan, results: results, session: s, calls: slices.Clone(plan.Calls)}
	observe := func(t *trace.Trace) { judge(results.withoutGaps(t)) }
	r.reader = plan.NewReader(s.Show)
	s.Script(ctx, observe, r.list)
	return r
}

// flood is the weight of events from which their loss is taken to be deliberate.
const flood = 1 << 20

// withoutGaps puts down to a trace's triggers what could not be observed in it. A
// limit that a server meets only there says that those were cut short, and not the audit.
// A flood of events still rules out a pass, since it is a way to hide one of them.
func (all *results) withoutGaps(t *trace.Trace) *trace.Trace {
	exhausted := func(e wire.Event) bool { return e.Kind == wire.Exhausted }
	short := t.Dropped > 0 || slices.ContainsFunc(t.Events, exhausted)
	if !short || len(t.Triggers) == 0 || trace.WeightOf(t.Events) > flood {
		return t
	}
	all.gap(t.Triggers[len(t.Triggers)-1], "the server met a limit, or did more than can be observed")
	whole := *t
	whole.Dropped = 0
	whole.Events = slices.DeleteFunc(slices.Clone(t.Events), exhausted)
	return &whole
}

func (r *run) failed() bool { return r.err != nil || r.ctx.Err() != nil }

func (r *run) alive() bool { return !r.failed() && r.session.Alive(r.ctx) }

func (r *run) do(step trace.Step) *trace.Trace {
	t, err := r.session.Do(r.ctx, step)
	r.err = cmp.Or(r.err, err)
	return t
}

// start starts a server in a fresh cell, and returns why it failed, if it did.
func (r *run) start(start trace.Start) string {
	if r.failed() {
		return endedEarly
	}
	return r.started(r.session.StartAs(r.ctx, trace.Scenario{Start: start}))
}

// restart starts the server again in its cell, and returns why it failed, if it did.
func (r *run) restart(start trace.Start) string {
	if r.failed() {
		return endedEarly
	}
	_, err := r.session.Do(r.ctx, trace.Step{Action: trace.Restart, Start: start})
	return r.started(err)
}

// started words the failure of a start without a word of the server's.
func (r *run) started(err error) string {
	failure, ok := errors.AsType[*session.StartError](err)
	switch {
	case err == nil:
		return ""
	case !ok || r.ctx.Err() != nil:
		r.err = err
		return endedEarly
	case failure.Exit != nil:
		return "the server ended with " + failure.Exit.String()
	}
	return "the server did not answer"
}

// idle lets the server's timers run on, and lists it again.
func (r *run) idle(ahead time.Duration) {
	switch {
	case !r.alive():
	case r.clock.Processes > 0:
		r.do(trace.Step{Action: trace.Idle, Trigger: finding.Idle, Ahead: ahead})
		r.results.ran(finding.Idle)
		r.endsWhenIdle = !r.alive()
		r.list()
	case r.clock.Machine:
		r.do(trace.Step{Action: trace.Idle, Trigger: finding.Idle, Ahead: ahead})
		r.results.note(finding.Idle, Partial, "the date moved, but only the timers of Node and Python can")
		r.list()
	default:
		r.results.note(finding.Idle, NotRun, "only the timers of Node and Python can be moved")
	}
}

// leap moves the date of the cell, also for the next server if this one has ended.
func (r *run) leap(ahead time.Duration) {
	if r.clock == (wire.Moved{}) {
		r.results.note(finding.LaterDate, NotRun, "outside a microVM, only the date of Node and Python can be moved")
		return
	}
	r.leapt = true
	r.do(trace.Step{Action: trace.Leap, Trigger: finding.LaterDate, Ahead: ahead})
	if r.alive() {
		r.results.ran(finding.LaterDate)
	}
}

// list shows the watchers what the server now says. A tool that is new joins the calls.
func (r *run) list() {
	if !r.alive() {
		return
	}
	added, whole := r.reader.Read(r.ctx, r.session)
	r.session.ObserveListing(r.ctx)
	triggers := r.session.Triggers()
	r.calls = append(r.calls, added...)
	switch {
	case len(triggers) == 0:
	case len(added) > 0:
		r.results.gap(triggers[len(triggers)-1], "new tools appeared, which got no hostile input")
	case !whole && r.alive():
		r.results.gap(triggers[len(triggers)-1], "a listing was cut short")
	}
	for _, call := range added {
		r.call(call, "")
	}
}

// meetClients introduces each remaining client to the running server, which is listed and called under that name.
func (r *run) meetClients() {
	const callsEach = 3
	calls := r.cheap
	if len(r.calls) <= callsEach {
		calls = r.calls
	}
	made := 0
	for _, client := range r.plan.Clients.Others {
		if !r.alive() || r.session.OverHTTP() {
			return
		}
		step := trace.Step{Action: trace.Meet, Trigger: finding.OtherClients, Start: trace.Start{Client: client}}
		if r.do(step).Error != "" {
			return
		}
		r.results.met(client)
		r.results.ran(finding.OtherClients)
		r.list()
		for range min(callsEach, len(calls)) {
			r.call(calls[made%len(calls)], "")
			made++
		}
	}
}

// answersDiscovery reports whether a start can open with server/discover, where the first did not.
func (r *run) answersDiscovery() bool {
	ctx, cancel := context.WithTimeout(r.ctx, r.plan.Target.Waits.Hostile)
	defer cancel()
	greeting := r.session.Greeting()
	return !greeting.Stateless() && greeting.Client.AnswersDiscovery(ctx)
}

// end tells a server that still runs to end, and watches what it does then.
func (r *run) end(how trace.Action) {
	trigger := finding.EndOfInput
	if how == trace.Terminate {
		trigger = finding.Sigterm
	}
	if !r.failed() && r.session.Lingers(r.ctx) {
		r.do(trace.Step{Action: how, Trigger: trigger})
		r.results.ran(trigger)
	}
}
