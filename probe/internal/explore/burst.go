package explore

import (
	"slices"

	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/check"
	"proofcell/probe/internal/session"
	"proofcell/probe/internal/trace"
)

// A tool that only takes its time gets a slot's inputs in a burst, all at once.
// That proves nothing: [check.Suspects] says whether they must go again, one by one.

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
