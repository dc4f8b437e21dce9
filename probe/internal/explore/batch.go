package explore

import (
	"slices"

	"proofcell/guest/wire"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/check"
	"proofcell/probe/internal/session"
	"proofcell/probe/internal/trace"
)

// Two short cuts send inputs in batches. Neither proves anything: [check.Suspects]
// says which inputs must go again, one by one.
//
// Most strings of a tool that wraps a web service just travel on in its request.
// Those slots form a group, and get each input together, in one call.
//
// A tool that only takes its time gets a slot's inputs in a burst, all at once.

// maxGroupBytes bounds the bytes of input in one call, so that a decoy can record
// the request whole even when every byte is escaped.
const maxGroupBytes = 256 << 10

// groupSlots queues the inputs for the slots of a mode that were seen to be relayed.
type groupSlots struct{ mode *mode }

func (t groupSlots) run(c *caller, checks checker) (tasks []task, err error) {
	m := t.mode
	plan := m.plan
	markers := make([]string, len(m.relayed))
	for i, slot := range m.relayed {
		markers[i] = checks.decoys.Marker()
		plan = plan.With(slot, markers[i])
	}
	usual := new(trace.Trace)
	if len(m.relayed) > 1 {
		r := m.validRequest(plan)
		r.Valid = false
		usual, err = c.call(r)
		if err != nil {
			return nil, err
		}
	}
	var group []argument.Slot
	for i, slot := range m.relayed {
		// One that another has pushed out of the request would go untested.
		if usual.Relays(markers[i]) {
			group = append(group, slot)
		} else {
			tasks = append(tasks, aim(c, m, slot, check.Always)...)
		}
	}
	// The tasks hold on to the usual call, of which only the connections are needed.
	connections := slices.DeleteFunc(slices.Clone(usual.Events), func(e wire.Event) bool { return e.Kind != wire.Connect })
	usual = &trace.Trace{Observation: trace.Observation{Events: connections}}
	return append(tasks, groupInputs{m, group, check.Fitting(argument.Text, check.Always), usual}), nil
}

// groupInputs queues the first of a group's inputs. The others follow once that is done, since it may show a slot
// to be strict. Such a slot would have every call turned down, and so gets its inputs alone.
type groupInputs struct {
	mode   *mode
	slots  []argument.Slot
	inputs []*check.Input
	usual  *trace.Trace
}

func (t groupInputs) run(c *caller, _ checker) (tasks []task, err error) {
	var lenient []argument.Slot
	for _, slot := range t.slots {
		if c.subject.state(slot).strict {
			tasks = append(tasks, attempts(c.subject, t.mode, slot, t.inputs...)...)
		} else {
			lenient = append(lenient, slot)
		}
	}
	if len(lenient) == 0 || len(t.inputs) == 0 {
		return tasks, nil
	}
	input := t.inputs[0]
	for part := range slices.Chunk(lenient, max(1, maxGroupBytes/(len(input.Text)+1))) {
		tasks = append(tasks, groupAttempt{t.mode, part, input, t.usual})
	}
	t.slots = lenient
	t.inputs = t.inputs[1:]
	return append(tasks, deferred{t}), nil
}

// deferred puts a task behind those that the tasks before it will queue.
type deferred struct{ next task }

func (t deferred) run(*caller, checker) ([]task, error) { return []task{t.next}, nil }

// groupAttempt sends one input in several slots of one call.
type groupAttempt struct {
	mode  *mode
	slots []argument.Slot
	input *check.Input
	usual *trace.Trace
}

func (t groupAttempt) run(c *caller, checks checker) (tasks []task, err error) {
	m := t.mode
	a := checks.decoys.Attempt(checks.targetOf(c.subject, m, t.slots[0]), t.input)
	a.Grouped = true
	r := m.request(t.slots[0], a.Request(a.Template))
	for _, slot := range t.slots[1:] {
		r.plan = r.plan.With(slot, a.ValueFor(m.plan.Value(slot)))
	}
	call, err := c.call(r)
	if err != nil {
		return nil, err
	}
	if !check.Suspects(check.Batch{World: checks.decoys.World, Attempt: a, Calls: []*trace.Trace{call}, Usual: t.usual}) {
		c.subject.inputs[t.input.Class()] += len(t.slots)
		return nil, nil
	}
	for _, slot := range t.slots {
		tasks = append(tasks, attempts(c.subject, m, slot, t.input)...)
	}
	return tasks, nil
}

// idles reports whether the mode's valid call was slow, and did nothing that can be seen.
func idles(c *caller, m *mode) bool {
	alone := len(c.subject.sources)+len(c.subject.followers) == 0 && c.subject.timing.Load() == nil
	return alone && m.valid.Fate == trace.Lived && m.valid.Took > c.worker.waits.Settle/4 && len(m.valid.Events) == 0
}

// burst sends a slot's inputs at once, if the server works on several calls at a time.
type burst struct {
	mode   *mode
	slot   argument.Slot
	inputs []*check.Input
}

func (t burst) run(c *caller, checks checker) (tasks []task, err error) {
	// The server works on several if it answers a ping while the tool is at work.
	took := t.mode.valid.Took
	call, err := c.callUntimed(request{Origin: trace.Origin{Valid: true}, plan: t.mode.plan, wait: took / 8})
	if err != nil {
		return nil, err
	}
	overlaps := call.Fate == trace.Slow && call.Pinged < took/2
	quiet := overlaps && !slices.ContainsFunc(t.send(c, checks), check.Suspects)
	if c.ctx.Err() != nil {
		return nil, c.ctx.Err()
	}
	for _, input := range t.inputs {
		if quiet {
			c.subject.inputs[input.Class()]++
		} else {
			tasks = append(tasks, attempt{t.mode, t.slot, input})
		}
	}
	return tasks, nil
}

// send sends each input and its twin, and returns a batch for each input.
func (t burst) send(c *caller, checks checker) []check.Batch {
	target := checks.targetOf(c.subject, t.mode, t.slot)
	batches := make([]check.Batch, len(t.inputs))
	var requests []session.Request
	var owners []*check.Batch // of each request
	for i, input := range t.inputs {
		a := checks.decoys.Attempt(target, input)
		batches[i] = check.Batch{World: checks.decoys.World, Attempt: a}
		texts := []string{input.Text}
		if input.Twin != "" {
			texts = append(texts, input.Twin)
		}
		for _, text := range texts {
			r := t.mode.request(t.slot, a.Request(text))
			r.wait = c.worker.waits.Hostile + 3*t.mode.valid.Took
			requests = append(requests, c.worker.encode(c.subject, r))
			owners = append(owners, &batches[i])
		}
	}
	for i, call := range c.worker.session.Burst(c.ctx, requests) {
		owners[i].Calls = append(owners[i].Calls, call)
		c.noteReply(call)
	}
	c.subject.calls.Add(int64(len(requests)))
	return batches
}
