package probe

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"proofcell/internal/finding"
	"proofcell/internal/mcp"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/attack"
)

// A tool that only takes its time gets a slot's inputs all at once. Events
// cannot be tied to one call then, so if there are any, or a reply holds a
// proof, the inputs are sent again one by one.

// idles reports whether the mode's valid call was slow, and did nothing that can be seen.
func (t *turn) idles(m *mode) bool {
	return m.valid.fate == lived && m.valid.took > t.waits.settle/4 && len(m.valid.events) == 0 && len(t.s.sources)+len(t.s.followers) == 0
}

// A shot is one call of a volley.
type shot struct {
	*step
	value string
}

func (t *turn) volley(m *mode, slot argument.Slot, inputs []attack.Input) error {
	overlaps, err := t.overlaps(m)
	if err != nil {
		return err
	}
	var shots []shot
	if overlaps {
		shots = t.fire(m, slot, inputs)
	}
	if t.ctx.Err() != nil {
		return t.ctx.Err()
	}
	quiet := overlaps && !t.telling(shots)
	for _, input := range inputs {
		if quiet {
			t.s.inputs[input.Class]++
		} else {
			t.later(func(t *turn) error { return t.attempt(m, slot, input) })
		}
	}
	return nil
}

// overlaps reports whether the server answers a ping while the tool is at work.
func (t *turn) overlaps(m *mode) (bool, error) {
	st, err := t.callWithin(m.plan, origin{valid: true}, m.valid.took/8)
	if err != nil || st.fate != slow {
		return false, err
	}
	return st.pinged < m.valid.took/2, nil
}

func (t *turn) fire(m *mode, slot argument.Slot, inputs []attack.Input) []shot {
	var shots []shot
	for _, input := range inputs {
		a := t.newAttempt(m, slot, input)
		t.ledger.sending(t.s, a)
		t.plant(t.ctx, t.props(a))
		for _, text := range []string{input.Text, input.Twin}[:1+min(1, len(input.Twin))] {
			value := a.fill.Replace(text)
			o := origin{phase: finding.Call, subject: t.s, attempt: a}
			shots = append(shots, shot{&step{origin: o, params: t.s.params(m.plan.With(slot, value).Arguments())}, value})
		}
	}
	ctx, cancel := context.WithTimeout(t.ctx, t.waits.hostile+3*m.valid.took)
	defer cancel()
	var calls sync.WaitGroup
	var weight atomic.Int64
	for _, s := range shots {
		calls.Go(func() {
			s.reply, s.err = t.server.client.Call(ctx, t.s.method, s.params)
			if weight.Add(int64(s.weight())) > bulky {
				s.reply, s.err = mcp.Reply{}, mcp.ErrTooLong // so the inputs go one by one
			}
		})
	}
	calls.Wait()
	all := &step{origin: origin{phase: finding.Call, subject: t.s}, observation: t.server.observe(t.ctx, t.waits.settle), params: shots[0].params}
	t.ledger.judge(all)
	shots[0].events = all.events
	for _, s := range shots[1:] {
		t.ledger.judge(s.step)
	}
	t.s.calls.Add(int64(len(shots)))
	t.plant(t.ctx, t.unlink())
	return shots
}

// telling reports whether a volley holds anything that calls for a closer look.
func (t *turn) telling(shots []shot) bool {
	for i, s := range shots {
		text := s.reply.Text
		differs := i > 0 && shots[i-1].attempt == s.attempt && withoutEcho(shots[i-1].reply.Text, shots[i-1].value) != withoutEcho(text, s.value)
		if s.err != nil || len(s.events) > 0 || differs || hintsIn(text, s.value) != 0 || len(s.attempt.computed(s.step)) > 0 ||
			strings.Contains(text, t.world.Mark) || slices.ContainsFunc(t.world.Secrets.Find([]byte(text)), func(h hit) bool { return h.Secret.Named }) {
			return true
		}
	}
	return false
}
