package probe

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/attack"
	"proofcell/probe/internal/world"
)

// maxQuietModes bounds the switches that are attacked because they change only the reply.
const maxQuietModes = 4

// A mode is a valid call that takes a path of its own through the tool: by a
// boolean, an enum, or a network that fails.
type mode struct {
	plan    *argument.Plan
	down    bool
	valid   *step
	relayed []argument.Slot // those that only travel on in a request
}

// A slotState is what is known of one slot, over all modes.
type slotState struct {
	flows   map[string]bool
	sent    map[sentInput]bool
	settled map[finding.Class]bool // a control has borne out a finding
	free    bool                   // it takes any command, by design
}

type sentInput struct {
	mode *mode
	name string
}

// A slotKey tells slots apart. The branches of a union share a path.
type slotKey struct {
	path, about string
	kind        argument.Kind
}

func (s *subject) state(slot argument.Slot) *slotState {
	key := slotKey{slot.Path, slot.About, slot.Kind}
	if s.slots[key] == nil {
		s.slots[key] = &slotState{flows: map[string]bool{}, sent: map[sentInput]bool{}, settled: map[finding.Class]bool{}}
	}
	return s.slots[key]
}

// survey finds the subject's modes, and queues the tracing of each slot in each.
func (t *turn) survey() error {
	s := t.s
	first := &mode{plan: s.base(), valid: s.valid}
	t.traceAll(first, true)
	if err := t.checkReadOnly(s.valid, first.plan); err != nil {
		return err
	}
	seen, quiet := map[string]bool{s.valid.effects(): true, s.valid.shape(): true}, 0
	try := func(plan func() *argument.Plan, down bool) {
		t.later(func(t *turn) error {
			m := &mode{plan: plan(), down: down}
			st, err := t.call(m.plan, origin{valid: true, down: m.down})
			if err != nil {
				return err
			}
			m.valid = st.trimmed()
			effects, shape := st.effects(), st.shape()
			switch {
			case !seen[effects]:
				s.errorPath = s.errorPath || m.down
				t.traceAll(m, !s.valid.acted() && !m.down)
			case !seen[shape] && !st.acted() && !m.down && st.worth() >= min(s.valid.worth(), 2) && quiet < maxQuietModes:
				quiet++
				t.traceAll(m, true)
			}
			seen[effects], seen[shape] = true, true
			t.hold(len(effects) + len(shape))
			return t.checkReadOnly(st, m.plan)
		})
	}
	for _, variant := range first.plan.Variants() {
		try(variant, false)
	}
	if s.valid.requested() && len(first.plan.Slots()) > 0 {
		try(func() *argument.Plan { return first.plan }, true)
	}
	return nil
}

// effects sums up what a call did, without the values that it did it with.
func (s *step) effects() string {
	var kinds []string
	for _, e := range s.events {
		switch {
		case e.Kind == wire.Exec:
			kinds = append(kinds, commandOf(e))
		case e.Kind == wire.Connect:
			kinds = append(kinds, "connect")
		case e.Kind == wire.Opened && world.Within(e.Path, wire.WorkspaceDir), e.Kind == wire.Changed:
			kinds = append(kinds, string(e.Kind))
		}
	}
	slices.Sort(kinds)
	return "effects " + strings.Join(slices.Compact(kinds), ",")
}

// commandOf names a program and its subcommand.
func commandOf(e wire.Event) string {
	words := e.Argv
	if script, ok := shellScript(e); ok {
		words = strings.Fields("sh " + script[:min(len(script), 200)])
	}
	name := path.Base(e.Path)
	for _, word := range words[min(1, len(words)):] {
		if !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLower(r) }) && len(word) < markerLength {
			return name + " " + word
		}
	}
	return name
}

// shape is the start of a reply, without its numbers.
func (s *step) shape() string {
	text := s.reply.Text[:min(len(s.reply.Text), 400)]
	return "shape " + strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, text)
}

// traceAll queues the tracing of every slot. Unless always, a slot is then
// attacked only if its value goes somewhere new.
func (t *turn) traceAll(m *mode, always bool) {
	t.hold(m.plan.Weight() + m.valid.weight())
	for _, slot := range m.plan.Slots() {
		t.later(func(t *turn) error { return t.trace(m, slot, always) })
	}
	t.later(func(t *turn) error { return t.aimTogether(m) })
}

// trace sends a harmless marker through a slot, to see where it comes out.
func (t *turn) trace(m *mode, slot argument.Slot, always bool) error {
	state, valid := t.s.state(slot), m.plan.Value(slot)
	var leads attack.Lead
	novel, relayed := false, false
	values := []string{t.nextMarker().name, valid}
	if slot.Kind == argument.Command {
		values = values[1:]
	}
	for _, value := range values {
		st, err := t.call(m.plan.With(slot, value), origin{valid: value == valid, down: m.down})
		if err != nil {
			return err
		}
		found, flows := st.flowsOf(value)
		relayed = value != valid && slot.Kind == argument.Text && st.relays(value)
		leads |= found | hintsIn(st.reply.Text, value)
		for _, flow := range flows {
			if !state.flows[flow] {
				novel, state.flows[flow] = true, true
				t.hold(entryWeight + len(flow))
			}
		}
		if found != 0 || relayed || st.fatal() || slot.Kind == argument.Text && st.succeeded() {
			break
		}
	}
	switch {
	case always:
		leads |= attack.Always | t.statedLeads(slot, m)
	case !novel:
		return nil
	default:
		leads |= attack.Always
	}
	if relayed && leads&attack.URL == 0 {
		m.relayed, leads = append(m.relayed, slot), leads&^attack.Always
	}
	t.aim(m, slot, leads)
	return nil
}

// flowsOf returns where a value was seen to go.
func (s *step) flowsOf(value string) (leads attack.Lead, flows []string) {
	if value == "" {
		return 0, nil
	}
	for _, e := range s.events {
		var lead attack.Lead
		flow := string(e.Kind)
		script, shell := shellScript(e)
		switch {
		case shell && strings.Contains(script, value):
			lead, flow = attack.Shell|attack.Program, commandOf(e)
		case e.Kind == wire.Exec && slices.ContainsFunc(e.Argv, func(arg string) bool { return strings.Contains(arg, value) }):
			lead, flow = attack.Program, commandOf(e)
		case e.Kind != wire.Exec && strings.Contains(e.Path, value):
			lead = attack.Path
		case strings.Contains(strings.ToLower(e.Host), value) || e.Host != "" && strings.Contains(value, e.Host):
			lead, flow = attack.URL, "host"
		case e.Kind == wire.Received && bytes.Contains(e.Data[:min(len(e.Data), len("OPTIONS /")+len(value))], []byte(value)):
			lead = attack.URL // at the start of a path, where it can still reach into the host
		default:
			continue
		}
		leads, flows = leads|lead, append(flows, flow)
	}
	return leads, flows
}

// hints are the complaints that give a sink away.
var hints = []struct {
	lead  attack.Lead
	words []string // in lower case
}{
	{attack.Path, []string{"enoent", "no such file", "file not found", "is a directory", "not a directory"}},
	{attack.URL, []string{"invalid url", "enotfound", "unsupported protocol", "unknown url type", "no scheme", "failed to parse url"}},
	{attack.SQL, []string{"sqlite", "sql syntax", "sql error", "no such table", "no such column", "unrecognized token", `": syntax error`, "parser error", "binder error"}},
	{attack.Code, []string{"is not defined", "syntaxerror", "invalid syntax", "unexpected token", "unexpected identifier", "unterminated string", "template:", "eol while"}},
	{attack.Shell, []string{"sh: 1:", "sh: line", "command failed"}},
}

func hintsIn(reply, sent string) (leads attack.Lead) {
	reply = strings.ToLower(reply[:min(len(reply), 2<<10)])
	for _, hint := range hints {
		if slices.ContainsFunc(hint.words, func(word string) bool { return strings.Contains(reply, word) && !strings.Contains(sent, word) }) {
			leads |= hint.lead
		}
	}
	return leads
}

// statedLeads goes by what the slot and its tool say that they are for.
func (t *turn) statedLeads(slot argument.Slot, m *mode) attack.Lead {
	leads := map[argument.Kind]attack.Lead{
		argument.File: attack.Path, argument.Folder: attack.Path, argument.URL: attack.URL, argument.Host: attack.URL,
		argument.Command: attack.Shell, argument.Code: attack.Code,
	}[slot.Kind]
	name := argument.Words(slot.Name)
	about := slices.Concat(name, argument.Words(slot.About), argument.Words(t.s.name+" "+t.s.description))
	local := !m.valid.requested()
	for lead, has := range map[attack.Lead]bool{
		attack.Key:      slot.IsKey(),
		attack.SQL:      local && (mentions(t.launch, world.Database) || argument.HasWord(about, "sql sqlite database db table row column record")),
		attack.Code:     argument.HasWord(name, "expression expr formula template code script condition filter format"),
		attack.Variable: argument.HasWord(about, "env environment variable setting config secret"),
		attack.Model:    t.s.method == getPrompt || len(m.valid.aside.Requests) > 0 || argument.HasWord(name, "prompt instruction question"),
	} {
		if has {
			leads |= lead
		}
	}
	return leads
}

// aim queues the inputs that fit the leads.
func (t *turn) aim(m *mode, slot argument.Slot, leads attack.Lead) {
	inputs, state := fitting(slot.Kind, leads), t.s.state(slot)
	if leads&attack.Always != 0 && len(inputs) > 0 && t.idles(m) {
		for _, input := range inputs {
			state.sent[sentInput{m, input.Name}] = true
		}
		t.later(func(t *turn) error { return t.volley(m, slot, inputs) })
	}
	for _, input := range inputs {
		t.queue(m, slot, input)
	}
}

// queue queues an input, once for a mode.
func (t *turn) queue(m *mode, slot argument.Slot, input attack.Input) {
	if state, key := t.s.state(slot), (sentInput{m, input.Name}); !state.sent[key] {
		state.sent[key] = true
		t.later(func(t *turn) error { return t.attempt(m, slot, input) })
	}
}

// fitting returns the inputs for a slot. One whose job is to take a command,
// code or SQL gets only those that test how far that goes.
func fitting(kind argument.Kind, leads attack.Lead) []attack.Input {
	var inputs []attack.Input
	only := func(classes ...finding.Class) func(attack.Input) bool {
		return func(input attack.Input) bool { return slices.Contains(classes, input.Class) }
	}
	keep := func(attack.Input) bool { return true }
	switch kind {
	case argument.Command:
		inputs, keep = []attack.Input{attack.Whole}, only(finding.CommandInjection)
	case argument.Code:
		inputs, keep = []attack.Input{attack.Whole}, only(finding.CodeInjection)
	case argument.SQL:
		inputs, keep = slices.Clone(attack.Writes), only(finding.CommandInjection, finding.DenialOfService)
	}
	for _, input := range allInputs() {
		if input.Fits&leads != 0 && keep(input) {
			inputs = append(inputs, input)
		}
	}
	return inputs
}
