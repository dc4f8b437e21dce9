package explore

import (
	"proofcell/probe/internal/argument"
)

// manyPairs is how many pairs of switches a tool must have before several share a call.
const manyPairs = 32

// tryPairs returns the tasks that try a plan's switches two at a time.
func tryPairs(s *subject, plan *argument.Plan, known *knownModes) (tasks []task) {
	pairs, all := plan.Pairs()
	s.pairsCut = !all
	if len(pairs) < manyPairs || !s.valid.Relays("") {
		return eachPair(plan, pairs, known)
	}
	for _, pack := range argument.Pack(pairs) {
		tasks = append(tasks, tryPack{plan, pack, known})
	}
	return tasks
}

func eachPair(plan *argument.Plan, pairs []argument.Switches, known *knownModes) (tasks []task) {
	for _, pair := range pairs {
		switched := func() *argument.Plan { return plan.Switched(pair) }
		tasks = append(tasks, tryMode{plan: switched, paired: true, known: known})
	}
	return tasks
}

// tryPack sets several pairs of switches in one call of a tool that only makes a request.
// If the call does anything else, or gets a new reply, each pair is tried alone.
type tryPack struct {
	plan  *argument.Plan
	pairs []argument.Switches
	known *knownModes
}

func (t tryPack) run(c *caller, checks checker) ([]task, error) {
	plan := t.plan.Switched(t.pairs...)
	call, err := c.call(new(mode).validRequest(plan))
	if err != nil {
		return nil, err
	}
	if !call.Relays("") || !t.known.seen[effectsOf(call)] || !t.known.seen[replyOf(call)] {
		return eachPair(t.plan, t.pairs, t.known), nil
	}
	return nil, checks.judgeValid(c, call, plan)
}
