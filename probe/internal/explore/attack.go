package explore

import (
	"cmp"

	"proofcell/internal/finding"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/check"
	"proofcell/probe/internal/session"
	"proofcell/probe/internal/trace"
	"proofcell/probe/internal/watch"
)

// A slotKey tells slots apart. The branches of a union share a path.
type slotKey struct {
	path, about string
	kind        argument.Kind
}

// A slotState is what is known of one slot, over all modes.
type slotState struct {
	check.Known
	sinks  map[string]bool
	queued map[queuedInput]bool
	stated bool // in some mode it has had the inputs that fit its stated job
	strict bool // an input in it has been turned down, so it would spoil a group
}

type queuedInput struct {
	mode  *mode
	input *check.Input
}

func (s *subject) state(slot argument.Slot) *slotState {
	key := slotKey{slot.Path, slot.About, slot.Kind}
	if s.slots[key] == nil {
		s.slots[key] = &slotState{
			Known:  check.Known{Settled: map[finding.Class]bool{}},
			sinks:  map[string]bool{},
			queued: map[queuedInput]bool{},
		}
	}
	return s.slots[key]
}

// aim returns the tasks for the inputs that fit the leads.
func aim(c *caller, m *mode, slot argument.Slot, leads check.Lead) []task {
	inputs := check.Fitting(slot.Kind, leads)
	single := attempts(c.subject, m, slot, inputs...) // a burst's inputs count as queued too
	if leads&check.Always != 0 && len(inputs) > 0 && idles(c, m) {
		return []task{burst{m, slot, inputs}}
	}
	return single
}

// attempts returns a task for each input that has not been queued for the slot in this mode, and notes that it now is.
func attempts(s *subject, m *mode, slot argument.Slot, inputs ...*check.Input) (tasks []task) {
	queued := s.state(slot).queued
	for _, input := range inputs {
		key := queuedInput{m, input}
		if !queued[key] {
			queued[key] = true
			tasks = append(tasks, attempt{m, slot, input})
		}
	}
	return tasks
}

// attempt is the task of letting a check prove one input in one slot.
type attempt struct {
	mode  *mode
	slot  argument.Slot
	input *check.Input
}

func (t attempt) run(c *caller, checks checker) (tasks []task, err error) {
	s := c.subject
	state := s.state(t.slot)
	if state.Free {
		return nil, nil // every other input would show the same
	}
	target := checks.targetOf(s, t.mode, t.slot)
	outcome, err := check.Prove(check.Case{
		Target:   target,
		Attempt:  checks.decoys.Attempt(target, t.input),
		Decoys:   checks.decoys,
		Run:      c.runner(t.mode, t.slot),
		Known:    &state.Known,
		StandIns: checks.target.StandIns.Paths,
	})
	checks.keep(s, outcome)
	if outcome.NotRun == "" {
		s.inputs[t.input.Class()]++
	}
	for _, leads := range outcome.Leads {
		tasks = append(tasks, aim(c, t.mode, t.slot, leads)...)
	}
	return tasks, err
}

// A checker is what tasks need to run checks, and to keep what they find.
type checker struct {
	target *session.Target
	decoys *check.Decoys
	ledger *watch.Ledger
}

func (k checker) targetOf(s *subject, m *mode, slot argument.Slot) check.Target {
	return check.Target{
		Tool:     s.tool(),
		Slot:     slot,
		Value:    m.plan.Value(slot),
		Valid:    m.valid,
		Settings: session.Settings(k.target.Launch),
	}
}

// judgeValid lets the checks judge a valid call that was made with the plan.
func (k checker) judgeValid(c *caller, call *trace.Trace, plan *argument.Plan) error {
	outcome, err := check.OfValid(c.subject.tool(), call, func() (*trace.Trace, error) {
		return c.call(request{Origin: trace.Origin{Valid: true}, plan: plan})
	})
	k.keep(c.subject, outcome)
	return err
}

// keep files an outcome. A subject on which a check could not run does not count as probed.
func (k checker) keep(s *subject, outcome check.Outcome) {
	k.ledger.Add(outcome.Notes)
	s.trouble = cmp.Or(outcome.Trouble, s.trouble, outcome.NotRun)
}
