package explore

import (
	"slices"

	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/check"
	"proofcell/probe/internal/experiment"
	"proofcell/probe/internal/trace"
)

// maxQuietModes bounds the switches that are attacked because they change only the reply.
const maxQuietModes = 24

// A mode is a valid call that takes a path of its own through the tool: by a
// switch, a string that its code looks for, a service's answer, or a network that fails.
type mode struct {
	plan    *argument.Plan
	down    bool
	shape   shape          // of the services' answers
	affix   argument.Affix // around every input
	valid   *trace.Trace
	quoting string // of the values in its shell scripts

	slots   int                      // how many it has
	relayed []argument.Slot          // those that only travel on in a request
	inert   map[argument.Slot]string // those whose value makes no difference, with the footprint of their calls
}

// request returns the mode's call with a value in one slot.
func (m *mode) request(slot argument.Slot, r experiment.Request) request {
	plan := m.plan.With(slot, m.affix.Wrap(r.Value))
	if r.Member != nil {
		plan = plan.WithMember(slot, r.Member)
	}
	hostile := m.validRequest(plan)
	hostile.Valid = r.Attempt == nil
	hostile.Attempt = r.Attempt
	hostile.Answers = slices.Concat(r.Answers, hostile.Answers)
	hostile.plant = r.Plant
	hostile.cleanup = r.Cleanup
	return hostile
}

// validRequest returns a harmless call on the mode's network.
func (m *mode) validRequest(plan *argument.Plan) request {
	return request{Origin: trace.Origin{Valid: true, Down: m.down, Answers: m.shape.answers()}, plan: plan}
}

// survey is a subject's first task. It queues the tracing of each slot, and the search for other modes.
type survey struct{}

func (survey) run(c *caller, checks checker) ([]task, error) {
	s := c.subject
	first := &mode{plan: s.base(), valid: s.valid}
	tasks := traceSlots(c, first, true)
	known := &knownModes{seen: map[string]bool{effectsOf(s.valid): true, replyOf(s.valid): true}}
	for _, variant := range first.plan.Variants() {
		tasks = append(tasks, tryMode{plan: variant, known: known})
	}
	for _, fuller := range first.plan.WithPlaces() {
		tasks = append(tasks, tryMode{plan: func() *argument.Plan { return fuller }, addsPlace: true, known: known})
	}
	if worthInspecting(first.plan, s.valid) {
		tasks = append(tasks, inspectMode{first, known})
	}
	tasks = append(tasks, tryPairs(s, first.plan, known)...)
	if s.valid.Requested() && len(first.plan.Slots()) > 0 {
		tasks = append(tasks, tryMode{plan: s.base, down: true, known: known})
	}
	if s.valid.Requested() {
		tasks = append(tasks, tryRefusal{})
	}
	return tasks, checks.judgeValid(c, s.valid, first.plan)
}

// knownModes is what a subject's valid calls have done so far.
type knownModes struct {
	seen  map[string]bool // effects, replies and what the lens has suggested
	quiet int             // modes that changed only the reply

	suggested, guesses, shaped, affixes int // modes that came from the lens
}

// tryMode makes a variant of the valid call, and queues its slots if it takes a new path.
type tryMode struct {
	plan      func() *argument.Plan // made only when it is needed, since a tool may have thousands
	down      bool
	paired    bool // each of its switches has been tried alone
	addsPlace bool // it has an optional path or URL that the valid call lacks
	shape     shape
	steered   bool // the lens suggested it
	guessed   bool // and did not see which value the code compares
	inspected bool // its call is made under the lens at once
	known     *knownModes
}

func (t tryMode) run(c *caller, checks checker) (tasks []task, err error) {
	s := c.subject
	plan, call, err := t.enter(c)
	if err != nil {
		return nil, err
	}
	if !s.reached.Load() && !t.down && t.shape.hosts == nil && call.Succeeded() && !t.known.seen[replyOf(call)] {
		if _, err := judge(c.ctx, c.worker, s, plan, call); err != nil {
			return nil, err
		}
	}
	if t.addsPlace && !s.arrived(call) || t.steered && t.isDeadEnd(s, call) {
		return nil, checks.judgeValid(c, call, plan)
	}
	m := &mode{plan: plan, down: t.down, shape: t.shape, valid: call.Trimmed()}
	effects := effectsOf(call)
	reply := replyOf(call)
	newReply := !t.known.seen[reply] && !s.arrived(call) && !t.down && s.rankOf(call) >= min(s.rank, refused)
	if t.steered && s.markerReplies[reply] {
		newReply = false // any other word gets it too
	}
	switch {
	case !t.known.seen[effects]:
		s.errorPath = s.errorPath || t.down
		tasks = traceSlots(c, m, (!s.arrives || t.steered) && !t.down)
	case newReply && t.known.quiet < maxQuietModes && (!t.paired || t.known.quiet < maxQuietModes/3):
		t.known.quiet++
		tasks = traceSlots(c, m, true)
	}
	if t.addsPlace && !s.arrives && !t.known.seen[effects] { // without it, no switch may have had a say
		for _, variant := range plan.Variants() {
			tasks = append(tasks, tryMode{plan: variant, known: t.known})
		}
	}
	t.known.seen[effects] = true
	t.known.seen[reply] = true
	c.hold(len(effects) + len(reply))
	if t.inspected {
		tasks = append(tasks, t.known.steer(c, checks, m, call)...)
	} else if len(tasks) > 0 && !t.down && worthInspecting(plan, call) {
		tasks = append(tasks, inspectMode{m, t.known})
	}
	return tasks, checks.judgeValid(c, call, plan)
}

// isDeadEnd reports whether a suggested value was just turned down: as any other word is,
// or, if it was a guess, with no sign of a sink. No input in another slot would get further.
func (t tryMode) isDeadEnd(s *subject, call *trace.Trace) bool {
	if call.Succeeded() || len(call.Events) > 0 || !s.arrives {
		return false
	}
	return s.markerReplies[replyOf(call)] || t.guessed && check.Complaints(call.Reply.Text, "") == 0
}

// maxModeGuesses bounds the calls that try to get into one mode.
const maxModeGuesses = 4

// enter makes the mode's call. One that fails in a new way is made again, since the first of its kind may fail
// by chance, and then with what its refusal asks for. It returns the call that got furthest, and its plan.
func (t tryMode) enter(c *caller) (best *argument.Plan, bestCall *trace.Trace, err error) {
	s := c.subject
	plan := t.plan()
	for guess := 0; guess < maxModeGuesses && plan != nil; guess++ {
		r := (&mode{down: t.down, shape: t.shape}).validRequest(plan)
		r.inspect = t.inspected
		call, err := c.call(r)
		if err != nil {
			return nil, nil, err
		}
		if bestCall == nil || s.rankOf(call) > s.rankOf(bestCall) {
			best = plan
			bestCall = call
		}
		slow := call.Took > c.worker.waits.Settle
		if t.down || call.Succeeded() || s.arrived(call) || t.known.seen[replyOf(call)] || slow && guess > 0 {
			break
		}
		if guess > 0 {
			plan = plan.Completed(call.Reply.Text)
		}
	}
	return best, bestCall, nil
}
