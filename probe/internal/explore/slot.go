package explore

import (
	"slices"
	"strings"

	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/check"
	"proofcell/probe/internal/trace"
)

// manySlots is how many slots a tool must have before one that makes no difference in a mode gets fewer inputs there.
const manySlots = 8

// traceSlots returns the tasks that trace every slot of a mode.
func traceSlots(c *caller, m *mode, always bool) (tasks []task) {
	c.hold(m.plan.Weight() + m.valid.Weight())
	for _, e := range m.valid.Events {
		m.quoting += quotingIn(e, m.valid)
	}
	m.inert = map[argument.Slot]string{}
	for _, slot := range m.plan.Slots() {
		tasks = append(tasks, traceSlot{m, slot, always})
		m.slots++
	}
	return append(tasks, formGroups{m})
}

// traceSlot sends a harmless marker through a slot, to see where it comes out, and queues the inputs that fit.
type traceSlot struct {
	mode   *mode
	slot   argument.Slot
	always bool // else the slot is attacked only if its value goes somewhere new
}

// A route is where a slot's harmless values were seen to go.
type route struct {
	marker  string
	calls   []*trace.Trace // the marker's, and then the valid value's, as far as they were made
	leads   check.Lead
	novel   bool // to a sink that they had not reached in another mode
	relayed bool // the marker only travelled on in a request
}

func (t traceSlot) run(c *caller, checks checker) ([]task, error) {
	m := t.mode
	state := c.subject.state(t.slot)
	r, err := t.follow(c, checks.decoys.Marker())
	if err != nil || !t.always && !r.novel {
		return nil, err
	}
	// A long list of options, times the tool's modes, would take thousands of calls that show nothing.
	repeated := state.stated && m.slots >= manySlots
	isPlace := t.slot.Kind == argument.File || t.slot.Kind == argument.Folder || t.slot.Kind == argument.URL
	mayShare := t.slot.Kind == argument.Text || repeated && isPlace
	relayed := mayShare && r.relayed
	var footprint string
	if mayShare && !relayed && r.leads == 0 && mayGroupInert(c, m) {
		footprint = inertFootprint(m, r.calls, r.marker)
	}
	leads := r.leads
	if t.always && (!repeated || !relayed && footprint == "") {
		leads |= check.Stated(checks.targetOf(c.subject, m, t.slot))
		state.stated = true
	}
	switch {
	case relayed && leads&check.URL == 0:
		if !slices.Contains(m.relayed, t.slot) {
			m.relayed = append(m.relayed, t.slot)
		}
	case footprint != "":
		m.inert[t.slot] = footprint
		c.hold(entryWeight + len(footprint))
	default:
		leads |= check.Always // the others get these in a group
	}
	return aim(c, m, t.slot, leads), nil
}

// follow sends the marker, and then the valid value if the marker shows nothing.
func (t traceSlot) follow(c *caller, marker string) (route, error) {
	m := t.mode
	state := c.subject.state(t.slot)
	valid := m.plan.Value(t.slot)
	values := []string{marker, valid}
	if t.slot.Kind == argument.Command {
		values = values[1:]
	}
	r := route{marker: marker}
	for _, value := range values {
		request := m.validRequest(m.plan.With(t.slot, value))
		request.Valid = value == valid
		call, err := c.call(request)
		if err != nil {
			return r, err
		}
		r.calls = append(r.calls, call)
		if reply := replyOf(call); value != valid && !c.subject.markerReplies[reply] {
			c.subject.markerReplies[reply] = true
			c.hold(entryWeight + len(reply))
		}
		flows, sinks := check.Flows(call, value)
		complaints := check.Complaints(call.Reply.Text, value)
		r.leads |= flows | complaints
		if value != valid {
			r.relayed = call.Relays(value) && (call.Fate == trace.Lived || call.Fate == m.valid.Fate)
		}
		echoed := value != valid && strings.Contains(call.Reply.Text, value)
		if echoed && !call.Succeeded() && complaints&check.Path != 0 && !call.Requested() {
			c.subject.namesPath = true
		}
		for _, sink := range sinks {
			sink += m.quoting
			if !state.sinks[sink] {
				r.novel = true
				state.sinks[sink] = true
				c.hold(entryWeight + len(sink))
			}
		}
		if flows != 0 || call.Fatal() || t.slot.Kind == argument.Text && (r.relayed || call.Succeeded()) {
			break
		}
	}
	return r, nil
}
