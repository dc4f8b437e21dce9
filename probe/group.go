package probe

import (
	"bytes"
	"slices"

	"proofcell/guest/wire"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/attack"
)

// Most strings of a tool that wraps a web service just travel on in its request.
// Those get each input together, in one call. If that call does anything but
// make the usual request, each gets the input again on its own.

// maxTogether bounds the bytes of input in one call, so that a decoy can record
// the request whole even when every byte is escaped.
const maxTogether = 256 << 10

// relays reports whether a step put value into a request, and did nothing else.
func (s *step) relays(value string) bool {
	sent := false
	for _, e := range s.events {
		switch e.Kind {
		case wire.Received:
			sent = sent || bytes.Contains(e.Data, []byte(value))
		case wire.Connect, wire.Lookup:
		default:
			return false
		}
	}
	return sent && s.fate == lived
}

// aimTogether queues the inputs for the slots of a mode that were seen to be relayed.
func (t *turn) aimTogether(m *mode) error {
	plan, markers := m.plan, make([]string, len(m.relayed))
	for i, slot := range m.relayed {
		markers[i] = t.nextMarker().name
		plan = plan.With(slot, markers[i])
	}
	usual := new(step)
	if len(m.relayed) > 1 {
		var err error
		if usual, err = t.call(plan, origin{down: m.down}); err != nil {
			return err
		}
	}
	var group []argument.Slot
	for i, slot := range m.relayed {
		// One that another has pushed out of the request would go untested.
		if usual.relays(markers[i]) {
			group = append(group, slot)
		} else {
			t.aim(m, slot, attack.Always)
		}
	}
	if len(group) == 0 {
		return nil
	}
	hosts := hostsOf(usual)
	for _, input := range fitting(argument.Text, attack.Always) {
		for part := range slices.Chunk(group, max(1, maxTogether/(len(input.Text)+1))) {
			t.later(func(t *turn) error { return t.attemptTogether(m, part, input, hosts) })
		}
	}
	return nil
}

func hostsOf(st *step) []string {
	var hosts []string
	for _, e := range st.events {
		if e.Kind == wire.Connect {
			hosts = append(hosts, hostOf(e))
		}
	}
	return hosts
}

func (t *turn) attemptTogether(m *mode, group []argument.Slot, input attack.Input, hosts []string) error {
	a, plan := t.newAttempt(m, group[0], input), m.plan
	a.together = true
	for _, slot := range group {
		plan = plan.With(slot, a.valueFor(m.plan.Value(slot)))
	}
	t.ledger.sending(t.s, a)
	st, err := t.call(plan, origin{attempt: a, down: m.down})
	if err != nil {
		return err
	}
	search := t.world.Secrets.Search()
	telling := func(data []byte) bool {
		hits := search.Find(data)
		return bytes.Contains(data, []byte(a.product)) || slices.ContainsFunc(hits, func(h hit) bool { return !h.Secret.Own })
	}
	usual := st.relays("") && !telling([]byte(st.reply.Text)) &&
		!slices.ContainsFunc(hostsOf(st), func(host string) bool { return !slices.Contains(hosts, host) }) &&
		!slices.ContainsFunc(st.events, func(e wire.Event) bool { return telling(e.Data) })
	for _, slot := range group {
		if usual {
			t.s.inputs[input.Class]++
		} else {
			t.queue(m, slot, input)
		}
	}
	return nil
}
