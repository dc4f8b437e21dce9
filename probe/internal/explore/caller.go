package explore

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/experiment"
	"proofcell/probe/internal/session"
	"proofcell/probe/internal/trace"
)

// A caller calls one subject during one turn of a worker. It decides how long
// to wait, and puts in the ids that are valid on the running server.
type caller struct {
	ctx     context.Context
	worker  *worker
	subject *subject
	outages *atomic.Int64 // the time that all slow calls have spent on a failing network

	server  session.ID // the one that gave the replies
	replies []string   // of the subject's sources

	current     *attendance   // of the task that is running
	unconfirmed []*attendance // the tasks since the server was last known to listen
	revived     bool          // no task has run since it was made to listen again
}

// hold counts bytes that are kept until the subject is done.
func (c *caller) hold(bytes int) {
	c.subject.held += bytes
	c.worker.catalog.budget.add(bytes)
}

// maxVainWaits bounds the calls of one subject that are repeated with the longest wait, and still give no reply.
const maxVainWaits = 2

// call sends a request. Unless that has a wait of its own, it gets one that suits the subject,
// and is repeated with the longest if that ended before the call had done its work.
func (c *caller) call(r request) (*trace.Trace, error) {
	if r.wait != 0 {
		return c.callTimed(r)
	}
	s := c.subject
	r.wait = c.patience(r)
	t, err := c.callTimed(r)
	if err != nil || t.Fate != trace.Slow || r.wait >= c.worker.waits.Valid || s.vainWaits >= maxVainWaits {
		return t, err
	}
	if s.arrived(t) && (r.Down || hasEffectsOf(t, s.valid)) {
		return t, nil
	}
	r.wait = c.worker.waits.Valid
	t, err = c.callTimed(r)
	if err == nil && t.Fate == trace.Slow {
		s.vainWaits++
	} else {
		s.actsLate = true
	}
	return t, err
}

// callTimed sends a request, and notes how slow it was.
func (c *caller) callTimed(r request) (*trace.Trace, error) {
	t, err := c.callUntimed(r)
	if err == nil && t.Took > c.worker.waits.Settle && (t.Acted() || t.Fate == trace.Slow) {
		if r.Down {
			c.outages.Add(int64(t.Took))
		} else {
			c.subject.slowCalls++
		}
	}
	return t, err
}

// provedByReply lists the classes whose proof compares a reply with another.
var provedByReply = []finding.Class{finding.SQLInjection, finding.CodeInjection}

// patience returns how long to wait for a reply. Some tools act at once and then wait for
// seconds, on a stand-in or between retries. Of those only the act is awaited, unless the
// proof lies in the reply. Late replies are still searched.
func (c *caller) patience(r request) time.Duration {
	s := c.subject
	waits := c.worker.waits
	repliesLate := s.usual() > waits.Settle && s.valid.Acted() || s.slowCalls >= 3
	compared := r.Attempt != nil && s.works.Load() && slices.Contains(provedByReply, r.Attempt.Class)
	switch {
	case r.Down && s.errorPath:
		return 2 * waits.Hostile
	case s.actsLate:
	case r.Down && time.Duration(c.outages.Load()) > waits.Valid, !r.Down && repliesLate && !compared:
		return waits.Settle / 4
	}
	return min(waits.Hostile+3*s.usual(), waits.Valid)
}

// callUntimed sends a request whose time has no bearing on later waits. It
// repeats a call that meets a limit, since earlier calls may have led up to it.
func (c *caller) callUntimed(r request) (*trace.Trace, error) {
	t, err := c.callOnce(r)
	if err != nil || t.Limit == "" || c.subject.trouble != "" {
		return t, err
	}
	t, err = c.callOnce(r)
	if err == nil && t.Limit != "" {
		c.subject.trouble = "on a clean start too, " + t.Limit
	}
	return t, err
}

func (c *caller) callOnce(r request) (*trace.Trace, error) {
	if err := c.callSources(); err != nil {
		return nil, err
	}
	s := c.subject
	for i, reply := range c.replies {
		src := s.sources[i]
		next, ok := r.plan.Follow(src.Source, reply)
		if ok && r.plan.Value(src.Slot) == s.base().Value(src.Slot) {
			r.plan = next
		}
	}
	if s.listening.renames {
		s.listening.names++
		r.plan = r.plan.Renamed(s.listening.names)
	}
	began := time.Now()
	t, err := c.worker.call(c.ctx, s, r)
	if err == nil {
		c.noteReply(t)
	}
	sameServer := c.server == c.worker.session.ID()
	if err == nil && t.Fate == trace.Lived && sameServer && time.Since(began)-t.Took >= c.worker.waits.Settle {
		s.lingers.Store(true)
	}
	c.server = c.worker.session.ID()
	return t, err
}

// callSources makes anew, on each server, the things that the subject's valid call names by id.
func (c *caller) callSources() error {
	if c.worker.session.Running() && c.server == c.worker.session.ID() {
		return nil
	}
	c.replies = nil
	for _, src := range c.subject.sources {
		t, err := c.worker.call(c.ctx, src.from, c.worker.validRequest(src.from.base()))
		if err != nil {
			return err
		}
		c.replies = append(c.replies, t.Reply.Text)
	}
	return nil
}

// runner returns the function with which a check sends values to one slot.
func (c *caller) runner(m *mode, slot argument.Slot) experiment.Run {
	return func(r experiment.Request) (trace.Trial, error) {
		if r.Clean {
			if err := c.worker.retire(c.ctx); err != nil {
				return nil, err
			}
		}
		req := m.request(slot, r)
		call := c.call
		if r.Patient {
			req.wait = c.worker.waits.Valid
		}
		if r.Patient && r.Attempt == nil {
			call = c.callUntimed
		}
		first, err := call(req)
		if err != nil {
			return nil, err
		}
		if r.Attempt != nil && m.isStrict(slot, first) {
			c.subject.state(slot).strict = true
		}
		if r.Attempt == nil || !first.Succeeded() {
			return trace.Trial{first}, nil
		}
		trial, err := c.followUp(first, req, slot)
		first.Reply.Failed = c.subject.refusesPlace(m.valid, first, slot)
		return trial, err
	}
}

// followUp calls the tools that may act on what a request has stored in a slot.
func (c *caller) followUp(first *trace.Trace, r request, slot argument.Slot) (trace.Trial, error) {
	trial := trace.Trial{first}
	for _, f := range c.subject.followers {
		plan := f.base()
		ok := f.shared != slot.Path
		if l := c.subject.listening; l.renames && f.shared != "" {
			plan = plan.Renamed(l.names) // as the first call was
		}
		if f.source != nil {
			plan, ok = plan.Follow(*f.source, first.Reply.Text)
		}
		if !ok || trial.Fatal() {
			continue
		}
		r.Origin = trace.Origin{Tool: c.subject.name, Attempt: r.Attempt, First: new(first.Exchange(""))}
		r.plan = plan
		r.wait = c.worker.waits.Hostile
		t, err := c.worker.call(c.ctx, f.subject, r)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(t.Events, func(e wire.Event) bool { return trace.Carries(e, r.Attempt.Marker) }) {
			c.subject.reached.Store(true)
		}
		trial = append(trial, t)
	}
	return trial, nil
}
