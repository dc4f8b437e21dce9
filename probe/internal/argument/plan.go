package argument

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// A Tool is what takes the arguments.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// A Plan is one guess at a tool's valid arguments. It never changes: each
// method that alters it returns a new one.
type Plan struct {
	*shared
	choice  map[*node]int   // which candidate or branch
	include map[*node]bool  // optional properties
	taught  map[*node][]any // values that refusals named
	set     map[*node]any
	round   int // of guesses that no refusal guided
}

type shared struct {
	tool    Tool
	nodes   []*node
	cut     bool
	sampled bool
	weight  int
	samples Samples
	memory  *Memory
	serial  atomic.Int64
}

// NewPlan returns the first guess: the required arguments, each with its likeliest value.
func NewPlan(tool Tool, samples Samples, memory *Memory) *Plan {
	parsed := parse(tool.Schema)
	tool.Description = tool.Description[:min(len(tool.Description), 4*maxAbout)]
	documented := documentedParameters(tool.Description)
	for _, n := range parsed.nodes {
		saysNothing := n.about == "" || n.about == parsed.nodes[0].about || normal(n.about) == normal(n.name)
		if about := documented[n.name]; saysNothing && about != "" {
			n.about = about
		}
		if n.kind == typeString {
			n.takes = classify(n, tool)
		}
	}
	empty := Plan{shared: &shared{
		tool: tool, nodes: parsed.nodes, cut: parsed.cut, sampled: parsed.sampled, weight: parsed.weight,
		samples: samples, memory: memory,
	}}
	empty.serial.Store(memory.reserveSerials())
	return empty.Fresh()
}

func (p *Plan) clone() *Plan {
	return &Plan{p.shared, maps.Clone(p.choice), maps.Clone(p.include), maps.Clone(p.taught), maps.Clone(p.set), p.round}
}

// CutShort reports whether the schema was too large to read whole.
func (p *Plan) CutShort() bool { return p.cut }

// Sampled reports whether a part that the schema uses in very many places was read in only some of them.
func (p *Plan) Sampled() bool { return p.sampled }

// SchemaWeight returns roughly the bytes that the tool's plans hold together.
func (p *Plan) SchemaWeight() int { return p.weight }

// Weight returns roughly the bytes that this plan holds alone.
func (p *Plan) Weight() int { return 4 * valueWeight * (len(p.choice) + len(p.include) + len(p.set)) }

// Arguments returns the arguments as a JSON object.
func (p *Plan) Arguments() json.RawMessage {
	b := builder{Plan: p, fresh: strconv.FormatInt(p.serial.Add(1), 10)}
	arguments, ok := b.build(p.nodes[0]).(object)
	if !ok {
		arguments = object{}
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(arguments) // it holds only what JSON can
	return json.RawMessage(strings.TrimSpace(out.String()))
}

// leaves lists the positions that Arguments fills.
func (p *Plan) leaves() []*node {
	b := builder{Plan: p}
	b.build(p.nodes[0])
	return b.leaves
}

// Freeze pins every value, so that nothing learned later changes the arguments.
func (p *Plan) Freeze() *Plan {
	frozen := p.clone()
	for _, n := range p.leaves() {
		frozen.set[n] = p.pick(n)
	}
	return frozen
}

func (p *Plan) pick(n *node) any {
	if v, ok := p.set[n]; ok {
		return v
	}
	candidates := p.candidates(n)
	return candidates[p.choice[n]%len(candidates)]
}

type builder struct {
	*Plan
	fresh  string
	leaves []*node
	size   int
	weight int
}

// maxArguments bounds the bytes of one call's values. Those beyond it are null.
const maxArguments = 2 << 20

// wanted reports whether a value was set at n or below it.
func (b *builder) wanted(n *node) bool {
	for at := range b.set {
		if at.within(n) {
			return true
		}
	}
	return false
}

func (b *builder) build(n *node) any {
	b.size++
	if whole, ok := b.set[n]; ok && !n.isLeaf() {
		return whole
	}
	switch n.kind {
	case typeUnion:
		if len(n.children) == 0 {
			return nil
		}
		return b.build(n.children[b.choice[n]%len(n.children)])
	case typeArray:
		count := len(n.children)
		if n.low != nil && count > 0 && b.size < maxNodes {
			count = max(count, int(min(*n.low, maxItems)))
		}
		items := []any{}
		for i := range count {
			items = append(items, b.build(n.children[min(i, len(n.children)-1)]))
		}
		return asWords(n, items)
	case typeObject:
		members := object{}
		for _, c := range n.children {
			if c.required || b.include[c] || isWait(c) && c.hasHint || b.wanted(c) {
				members[c.name] = b.build(c)
			}
		}
		if n.key != nil && n.value != nil && (len(n.children) == 0 || b.wanted(n.key) || b.wanted(n.value)) {
			members[plain(b.build(n.key))] = b.build(n.value)
		}
		b.moveArguments(n, members)
		return members
	}
	b.leaves = append(b.leaves, n)
	if b.weight > maxArguments {
		return nil
	}
	v := b.pick(n)
	b.weight += weigh(v)
	if s, ok := v.(string); ok {
		return strings.ReplaceAll(s, fresh, b.fresh)
	}
	return v
}

func (p *Plan) with(n *node, value any) *Plan {
	next := p.clone()
	next.put(n, value)
	return next
}

// put sets a value in a new clone, and takes the branch of each union above it that holds it.
func (p *Plan) put(n *node, value any) {
	p.set[n] = value
	for ; n.parent != nil; n = n.parent {
		delete(p.set, n.parent) // an example may have given it whole
		if n.parent.kind == typeUnion {
			p.choice[n.parent] = slices.Index(n.parent.children, n)
		}
	}
}

// A Slot is a position that takes a free string: a property, an item, or an object's key.
type Slot struct {
	Path     string // such as "edits[].text" or "flags.{key}"
	Name     string
	About    string
	Kind     Kind
	Required bool
	node     *node
}

// Slots lists every slot of the schema, whether or not this plan fills it.
func (p *Plan) Slots() []Slot {
	var slots []Slot
	for _, n := range p.nodes[1:] {
		if n.kind == typeString && len(n.enum) == 0 {
			required := true
			for at := n; at != nil; at = at.parent {
				required = required && at.required
			}
			slots = append(slots, Slot{n.label(), n.name, n.about, n.takes, required, n})
		}
	}
	return slots
}

// IsKey reports whether the slot is an object's key.
func (s Slot) IsKey() bool { return strings.HasSuffix(s.Path, keyStep) }

// Value returns the slot's valid value.
func (p *Plan) Value(s Slot) string { return strings.ReplaceAll(plain(p.pick(s.node)), fresh, "0") }

// With returns the plan with value in the slot.
func (p *Plan) With(s Slot, value string) *Plan { return p.with(s.node, value) }

// A Source says that a slot's value came from another tool's reply.
type Source struct {
	Slot    Slot
	Learned Learned
}

// Sources lists the values in the arguments that other tools gave out.
func (p *Plan) Sources() []Source {
	var sources []Source
	for _, n := range p.leaves() {
		for _, l := range p.memory.lookup(n.name, p.tool.Name) {
			if plain(l.Value) == plain(p.pick(n)) {
				sources = append(sources, Source{Slot{Path: n.label(), Name: n.name, node: n}, l})
				break
			}
		}
	}
	return sources
}

// Follow returns the plan with the value that a new reply has in the place of
// the source's, and false if it has none.
func (p *Plan) Follow(source Source, reply string) (*Plan, bool) {
	for _, l := range extract(source.Learned.Tool, reply) {
		if l.Key != source.Learned.Key {
			continue
		}
		if source.Slot.node.kind == typeString {
			return p.with(source.Slot.node, plain(l.Value)), true
		}
		return p.with(source.Slot.node, l.Value), true
	}
	return nil, false
}

// Fresh returns the first guess again, with all that has been learned since.
func (p *Plan) Fresh() *Plan {
	return &Plan{shared: p.shared, choice: map[*node]int{}, include: map[*node]bool{}, taught: map[*node][]any{}, set: map[*node]any{}}
}
