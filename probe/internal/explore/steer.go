package explore

import (
	"encoding/json"
	"slices"

	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/check"
	"proofcell/probe/internal/trace"
)

// The lens tells what a call's values were compared with, and which fields of an answer were read.
// Those only suggest further modes. What the calls then do is observed as for any other.

const (
	maxSuggested = 48 // modes of one subject, with a value that its code compares
	maxGuessed   = 4  // of those, with one that it may compare with something else
	maxShaped    = 16 // with an answer made for its code
	maxAffixes   = 4
)

// worthInspecting reports whether a call may have a string that is a switch, or an answer that is read.
func worthInspecting(plan *argument.Plan, t *trace.Trace) bool {
	return t.Requested() || slices.ContainsFunc(plan.Slots(), func(slot argument.Slot) bool { return slot.Kind == argument.Text })
}

// inspectMode makes a mode's valid call under the lens, and queues the modes that this suggests.
type inspectMode struct {
	mode  *mode
	known *knownModes
}

func (t inspectMode) run(c *caller, checks checker) ([]task, error) {
	m := t.mode
	r := m.validRequest(m.plan)
	r.inspect = true
	call, err := c.call(r)
	if err != nil {
		return nil, err
	}
	return t.known.steer(c, checks, m, call), nil
}

// steer returns the tasks for the modes that an inspected call suggests, and that are new.
func (k *knownModes) steer(c *caller, checks checker, m *mode, call *trace.Trace) (tasks []task) {
	for _, s := range m.plan.Suggest(call.Hints) {
		isPlace := s.Slot.Kind == argument.File || s.Slot.Kind == argument.Folder
		switch {
		case isPlace && s.Affix.Suffix == "" && c.subject.arrives: // its code is only taking the path apart
		case s.Guess && k.guesses == maxGuessed:
		case s.Plan.Value(s.Slot) == m.plan.Value(s.Slot):
			tasks = append(tasks, k.wrap(c, checks, m, s)...)
		case k.suggested < maxSuggested && k.isNew(c, "value "+s.Slot.Path+" "+s.Compared):
			k.suggested++
			if s.Guess {
				k.guesses++
			}
			plan := func() *argument.Plan { return s.Plan }
			tasks = append(tasks, tryMode{plan: plan, shape: m.shape, steered: true, guessed: s.Guess, inspected: !s.Guess, known: k})
		}
	}
	from := m.shape
	if from.object == nil {
		from.object = usualAnswer(checks)
	}
	for _, next := range from.next(call) {
		unchanged := from
		unchanged.hosts = next.hosts
		key := keyOf(next)
		if k.shaped < maxShaped && key != keyOf(unchanged) && k.isNew(c, key+string(call.Params)) {
			k.shaped++
			plan := func() *argument.Plan { return m.plan }
			tasks = append(tasks, tryMode{plan: plan, shape: next, steered: true, inspected: true, known: k})
		}
	}
	return tasks
}

// wrap queues a slot's inputs again, inside the affix that its valid value was seen to pass.
// Paths and URLs have inputs of their own that start as the valid value does.
func (k *knownModes) wrap(c *caller, checks checker, m *mode, s argument.Suggestion) []task {
	needed := s.Affix.Suffix != "" || s.Affix.Prefix != "" && s.Slot.Kind == argument.Text
	if !needed || s.Guess && c.subject.arrives || k.affixes == maxAffixes || !k.isNew(c, "affix "+s.Slot.Path+" "+s.Affix.Wrap(" ")) {
		return nil
	}
	k.affixes++
	wrapped := &mode{plan: m.plan, shape: m.shape, valid: m.valid, affix: s.Affix}
	leads, _ := check.Flows(m.valid, m.plan.Value(s.Slot))
	return aim(c, wrapped, s.Slot, leads|check.Always|check.Stated(checks.targetOf(c.subject, m, s.Slot)))
}

// isNew notes a key, and reports whether it had not been seen.
func (k *knownModes) isNew(c *caller, key string) bool {
	if k.seen[key] {
		return false
	}
	k.seen[key] = true
	c.hold(entryWeight + len(key))
	return true
}

func keyOf(s shape) string {
	key, _ := json.Marshal([]any{s.object, s.list}) // they hold only what JSON can
	return string(key)
}

// usualAnswer returns what the decoy of a service says to any request.
func usualAnswer(checks checker) (answer any) {
	answers := checks.target.World.Answers("", checks.target.Launch.Shape)
	_ = json.Unmarshal([]byte(answers[len(answers)-1].Body), &answer) // it is our own
	return answer
}
