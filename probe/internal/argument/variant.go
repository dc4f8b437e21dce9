package argument

import (
	"slices"
	"strconv"
	"strings"
)

// A setting is a value of a boolean or an enum.
type setting struct {
	node  *node
	value any
}

// settings lists the values of the booleans and enums that the plan does not have.
func (p *Plan) settings() []setting {
	var settings []setting
	filled := p.leaves()
	for _, n := range p.nodes[1:] {
		values := n.enum
		if n.kind == typeBoolean && len(values) == 0 {
			values = []any{true, false}
		}
		if len(values) == 0 {
			continue
		}
		current := p.pick(n)
		// What is left out has its default. One that the schema does not give may be either value.
		known := n.hasHint || slices.Contains(filled, n)
		for _, v := range values {
			isCurrent := plain(current) == plain(v) && (notBool(v) || current == v)
			if fields(v) == nil && list(v) == nil && (!isCurrent || !known) {
				settings = append(settings, setting{n, v})
			}
		}
	}
	return settings
}

// Variants returns what makes the plan with each boolean flipped, and with each
// other value of each enum, one at a time. Any of them may switch a sink on.
func (p *Plan) Variants() []func() *Plan {
	var variants []func() *Plan
	for _, s := range p.settings() {
		variants = append(variants, func() *Plan { return p.with(s.node, s.value) })
	}
	return variants
}

// maxPairs is how many pairs of switches are tried in one tool.
const maxPairs = 200

// Switches are settings of booleans and enums that are made together.
type Switches []setting

// Pairs lists the switches that the plan does not have, two at a time, the booleans first. Before
// them comes the set of every boolean true. It also reports whether those are all the pairs.
func (p *Plan) Pairs() (pairs []Switches, all bool) {
	// A boolean that is left out is nearly always false, and the variants have tried it alone.
	settings := slices.DeleteFunc(p.settings(), func(s setting) bool { return s.value == false && p.pick(s.node) == false })
	slices.SortStableFunc(settings, func(a, b setting) int { return len(a.node.enum) - len(b.node.enum) })
	on := slices.DeleteFunc(slices.Clone(settings), func(s setting) bool { return s.value != true })
	if len(on) > 2 {
		pairs = append(pairs, on)
	}
	for i, second := range settings {
		for _, first := range settings[:i] {
			if first.node == second.node {
				break
			}
			if len(pairs) == maxPairs {
				return pairs, false
			}
			pairs = append(pairs, Switches{first, second})
		}
	}
	return pairs, true
}

// Switched returns the plan with the switches set.
func (p *Plan) Switched(all ...Switches) *Plan {
	plan := p.clone()
	for _, s := range slices.Concat(all...) {
		plan.put(s.node, s.value)
	}
	return plan
}

// Pack sorts pairs into packs, each of which fits in one call.
func Pack(pairs []Switches) (packs [][]Switches) {
	for _, pair := range pairs {
		i := slices.IndexFunc(packs, func(pack []Switches) bool { return !slices.ContainsFunc(pack, pair.clashes) })
		if i < 0 {
			i = len(packs)
			packs = append(packs, nil)
		}
		packs[i] = append(packs[i], pair)
	}
	return packs
}

// clashes reports whether one call cannot hold both: they give a switch two values, or need two branches of a union.
func (s Switches) clashes(other Switches) bool {
	for _, a := range s {
		for _, b := range other {
			if a.node == b.node && a.value != b.value || areAlternatives(a.node, b.node) {
				return true
			}
		}
	}
	return false
}

// areAlternatives reports whether two nodes are in different branches of a union.
func areAlternatives(a, b *node) bool {
	for x := a; x.parent != nil; x = x.parent {
		for y := b; y.parent != nil && x.parent.kind == typeUnion; y = y.parent {
			if y.parent == x.parent && y != x {
				return true
			}
		}
	}
	return false
}

// Filled lists the slots that the plan's arguments hold.
func (p *Plan) Filled() []Slot {
	leaves := p.leaves()
	return slices.DeleteFunc(p.Slots(), func(s Slot) bool { return !slices.Contains(leaves, s.node) })
}

// maxPlaces is how many of a tool's optional paths and URLs are tried as if it required them.
const maxPlaces = 4

// WithPlaces returns the plan with the optional paths and URLs that it lacks: with all
// of them, and then with each alone. A tool may need one, whatever its schema says.
func (p *Plan) WithPlaces() []*Plan {
	filled := p.leaves()
	places := slices.DeleteFunc(p.Slots(), func(s Slot) bool {
		return s.Kind != File && s.Kind != Folder && s.Kind != URL || slices.Contains(filled, s.node)
	})
	slices.SortStableFunc(places, func(a, b Slot) int { return strings.Count(a.Path, ".") - strings.Count(b.Path, ".") })
	places = places[:min(len(places), maxPlaces)]
	var plans []*Plan
	if len(places) > 1 {
		plans = append(plans, p.including(places...))
	}
	for _, slot := range places {
		plans = append(plans, p.including(slot))
	}
	return plans
}

// including returns the plan with some slots filled. Unlike [Plan.With] it leaves their values open to later guesses.
func (p *Plan) including(slots ...Slot) *Plan {
	next := p.clone()
	for _, slot := range slots {
		for n := slot.node; n.parent != nil; n = n.parent {
			next.include[n] = true
			if n.parent.kind == typeUnion {
				next.choice[n.parent] = slices.Index(n.parent.children, n)
			}
		}
	}
	return next
}

// Control returns the plan with other strings that the schema allows: nonsense, wherever it allows that.
func (p *Plan) Control(nonsense string) *Plan {
	control := p.clone()
	for _, slot := range p.Filled() {
		n := slot.node
		if n.format == "" && n.pattern == "" {
			control.set[n] = fit(nonsense, n)
			continue
		}
		// Other candidates fit a pattern, and need not fit a format.
		others := slices.DeleteFunc(p.candidates(n), func(v any) bool { return plain(v) == plain(p.pick(n)) })
		if n.takes == URL && n.pattern == "" {
			control.set[n] = "https://" + p.samples.Host + "/" + nonsense
		} else if n.format == "" && len(others) > 0 {
			control.set[n] = others[0]
		}
	}
	return control
}

// Renamed returns the plan with a number after each plain sample name.
func (p *Plan) Renamed(number int) *Plan {
	renamed := p.clone()
	for _, slot := range p.Filled() {
		if p.Value(slot) == "sample" || p.Value(slot) == p.samples.Table {
			renamed.set[slot.node] = p.Value(slot) + "x" + strconv.Itoa(number)
		}
	}
	return renamed
}

// Listed returns the plan with values that other tools have listed, in one slot at a time.
func (p *Plan) Listed() []*Plan {
	slots := slices.DeleteFunc(p.Filled(), func(s Slot) bool { return s.Kind == Command || s.Kind == Code || s.Kind == SQL })
	var plans []*Plan
	for _, value := range p.memory.listed(p.tool.Name) {
		for _, slot := range slots {
			if !p.samples.Private(value) && strings.Contains(value, "://") == (slot.Kind == URL) {
				plans = append(plans, p.With(slot, value))
			}
		}
	}
	return plans
}
