package check

import (
	"slices"

	"proofcell/guest/wire"
	"proofcell/probe/internal/trace"
	"proofcell/probe/internal/world"
)

// A Batch is what came of one input that shared a call, or the server's time, with others.
type Batch struct {
	World   *world.World
	Attempt *Attempt
	// Calls has the call with the input's text, and then the one with its twin, if that was sent.
	Calls []*trace.Trace
	// Usual is the harmless call of a group of slots. It is nil for a burst, whose tool does nothing that can be seen.
	Usual *trace.Trace
	// Footprint is the one that every call must have. It is empty if the slots
	// travel on in a request, which is then all that a call may do.
	Footprint string
}

// Suspects reports whether an input must be sent again alone: if its calls did
// anything unusual, if its check lacks events, or if any check suspects them.
func Suspects(b Batch) bool {
	for i, t := range b.Calls {
		complains := b.Usual == nil && Complaints(t.Reply.Text, b.sent(i)) != 0
		if b.unusual(t) || complains || ReachesSink(t, b.Attempt.Marker) || b.Attempt.input.check.missing(t) != "" {
			return true
		}
	}
	return slices.ContainsFunc(checks, func(c *Check) bool { return c.Suspects != nil && c.Suspects(b) })
}

// unusual reports whether a call did anything but what the harmless one does.
func (b Batch) unusual(t *trace.Trace) bool {
	if b.Usual == nil {
		return t.Error != "" || len(t.Events) > 0
	}
	alike := t.Relays("")
	if b.Footprint != "" {
		alike = t.Footprint() == b.Footprint && !t.Queried()
	}
	return !alike || t.Fate != b.Usual.Fate || slices.ContainsFunc(t.Events, func(e wire.Event) bool {
		return e.Kind == wire.Connect && !slices.ContainsFunc(b.Usual.Events, func(usual wire.Event) bool {
			return usual.Kind == wire.Connect && trace.HostOf(usual) == trace.HostOf(e)
		})
	})
}

// sent returns the value in one of the calls.
func (b Batch) sent(call int) string {
	if call == 0 {
		return b.Attempt.Value
	}
	return b.Attempt.Request(b.Attempt.input.Twin).Value
}

// shows reports whether see makes an observation in one of the calls.
func (b Batch) shows(see func(*trace.Trace) []string) bool {
	return len(trace.Trial(b.Calls).Collect(see)) > 0
}

// gaveOut reports whether a reply or a request of the calls matches.
func (b Batch) gaveOut(match func([]byte) bool) bool {
	return slices.ContainsFunc(b.Calls, func(t *trace.Trace) bool {
		return match([]byte(t.Reply.Text)) || slices.ContainsFunc(t.Events, func(e wire.Event) bool { return match(e.Data) })
	})
}
