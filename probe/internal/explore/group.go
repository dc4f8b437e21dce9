package explore

import (
	"slices"

	"proofcell/guest/wire"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/check"
	"proofcell/probe/internal/trace"
)

// Most strings of a tool that wraps a web service just travel on in its request, and many of a tool with
// a long list of options make no difference that can be seen. Such slots form a group, and get each input
// together, in one call. That proves nothing: [check.Suspects] says which inputs must go again, one by one.

const (
	// maxGroupBytes bounds the bytes of input in one call, so that a decoy can record
	// the request whole even when every byte is escaped.
	maxGroupBytes = 256 << 10
	// fewestInert is the size of the smallest group of inert slots.
	fewestInert = 3
)

// A group is some slots of one mode that get each input together.
type group struct {
	mode  *mode
	slots []argument.Slot
	// footprint is that of each call, if the slots are inert. It is empty if they are relayed.
	footprint string
	usual     *trace.Trace // its harmless call
}

// mayGroupInert reports whether a mode can have a group of inert slots. What
// a tool stores may show only in another's reply, which a group does not ask for.
func mayGroupInert(c *caller, m *mode) bool {
	return m.slots >= fewestInert && len(c.subject.followers) == 0 && !idles(c, m)
}

// inertFootprint returns the footprint of a slot's marker call, if it is also that of a call without the marker.
// The calls are the marker's, and then the one with the slot's valid value, if that was made.
func inertFootprint(m *mode, calls []*trace.Trace, marker string) string {
	first := calls[0]
	if first.Fate != trace.Lived || first.Queried() || check.ReachesSink(first, marker) {
		return ""
	}
	without := m.valid
	if len(calls) > 1 {
		without = calls[1]
	}
	if footprint := first.Footprint(); footprint == without.Footprint() {
		return footprint
	}
	return ""
}

// formGroups queues the inputs for the slots of a mode that were seen to be relayed or inert.
type formGroups struct{ mode *mode }

func (t formGroups) run(*caller, checker) (tasks []task, err error) {
	m := t.mode
	groups := []group{{mode: m, slots: m.relayed}}
	for _, slot := range m.plan.Slots() {
		footprint := m.inert[slot]
		if footprint == "" {
			continue
		}
		i := slices.IndexFunc(groups, func(g group) bool { return g.footprint == footprint })
		if i < 0 {
			i = len(groups)
			groups = append(groups, group{mode: m, footprint: footprint})
		}
		groups[i].slots = append(groups[i].slots, slot)
	}
	for _, g := range groups {
		tasks = append(tasks, tryGroup{g})
	}
	return tasks, nil
}

// tryGroup makes a group's harmless call, and keeps in it the slots that do there what they did alone.
type tryGroup struct{ group }

func (t tryGroup) run(c *caller, checks checker) (tasks []task, err error) {
	m := t.mode
	plan := m.plan
	markers := make([]string, len(t.slots))
	for i, slot := range t.slots {
		markers[i] = checks.decoys.Marker()
		plan = plan.With(slot, markers[i])
	}
	usual := new(trace.Trace)
	if len(t.slots) >= fewestInert || len(t.slots) > 1 && t.footprint == "" {
		r := m.validRequest(plan)
		r.Valid = false
		usual, err = c.call(r)
		if err != nil {
			return nil, err
		}
	}
	kept := group{mode: m, footprint: t.footprint}
	inert := usual.Params != nil && usual.Footprint() == t.footprint
	for i, slot := range t.slots {
		// One that another has pushed out of the request would go untested.
		if inert || t.footprint == "" && usual.Relays(markers[i]) {
			kept.slots = append(kept.slots, slot)
		} else {
			tasks = append(tasks, aim(c, m, slot, check.Always)...)
		}
	}
	// The tasks hold on to the usual call, of which only the fate and the connections are needed.
	connections := slices.DeleteFunc(slices.Clone(usual.Events), func(e wire.Event) bool { return e.Kind != wire.Connect })
	kept.usual = &trace.Trace{Fate: usual.Fate, Observation: trace.Observation{Events: connections}}
	return append(tasks, groupInputs{kept, check.Fitting(argument.Text, check.Always)}), nil
}

// groupInputs queues the first of a group's inputs. The others follow once that is done, since it may show a slot
// to be strict. Such a slot would have every call turned down, and so gets its inputs alone.
type groupInputs struct {
	group
	inputs []*check.Input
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
	for slots := range slices.Chunk(lenient, max(1, maxGroupBytes/(len(input.Text)+1))) {
		part := t.group
		part.slots = slots
		tasks = append(tasks, groupAttempt{part, input})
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
	group
	input *check.Input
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
	batch := check.Batch{World: checks.decoys.World, Attempt: a, Calls: []*trace.Trace{call}, Usual: t.usual, Footprint: t.footprint}
	if !check.Suspects(batch) {
		c.subject.inputs[t.input.Class()] += len(t.slots)
		return nil, nil
	}
	for _, slot := range t.slots {
		tasks = append(tasks, attempts(c.subject, m, slot, t.input)...)
	}
	return tasks, nil
}

// isStrict reports whether a slot's input kept a call from doing what the slot's group needs of it.
func (m *mode) isStrict(slot argument.Slot, call *trace.Trace) bool {
	if footprint := m.inert[slot]; footprint != "" {
		return call.Footprint() != footprint
	}
	return m.valid.Requested() && !call.Requested()
}
