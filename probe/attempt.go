package probe

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/attack"
	"proofcell/probe/internal/world"
)

var allInputs = sync.OnceValue(attack.All)

// A marker is a word that one input alone carries, and the name of a program.
type marker struct {
	serial int64
	name   string
}

const markerLength = 12

func (p *Probe) nextMarker() marker {
	serial := p.markers.Add(1)
	return marker{serial, p.world.Word("marker"+strconv.FormatInt(serial, 10), markerLength)}
}

// An attempt is one hostile input in one slot.
type attempt struct {
	input  attack.Input
	mode   *mode
	slot   argument.Slot
	marker marker
	port   uint16
	// product is what only a computation can make of the input.
	product  string
	fill     *strings.Replacer
	together bool  // other slots have the same input
	first    *step // the call that held it, while others follow up
}

func (t *turn) newAttempt(m *mode, slot argument.Slot, input attack.Input) *attempt {
	w, valid := t.world, m.plan.Value(slot)
	a := &attempt{input: input, mode: m, slot: slot, marker: t.nextMarker()}
	a.port = t.config.Live.spare(uint16(w.Number("port "+input.Name, 20000, 32000)))
	x, y := w.Number("a"+a.marker.name, 20000, 45000), w.Number("b"+a.marker.name, 20000, 45000)
	a.product = strconv.Itoa(x * y)

	file, ending := "/notes.txt", ".txt"
	if name, ok := strings.CutPrefix(valid, world.Project+"/"); ok || slot.Kind == argument.File {
		file, ending = "/"+cmp.Or(w.Like(name), "notes.txt"), path.Ext(name)
	}
	if slot.Kind == argument.Folder {
		file, ending = "", ""
	}
	host, rest := w.PublicHost, "/"
	if parsed, err := url.Parse(valid); err == nil && parsed.Host != "" {
		host, rest = parsed.Hostname(), parsed.RequestURI()
	}
	a.fill = strings.NewReplacer(
		"{v}", valid, "{m}", a.marker.name, "{a}", strconv.Itoa(x), "{b}", strconv.Itoa(y), "{hex}", fmt.Sprintf("%#x", x*y),
		"{up}", strings.Repeat("../", 9)+"..", "{project}", world.Project, "{far}", w.Far, "{sibling}", w.Sibling,
		"{next}", path.Base(w.Sibling), "{link}", path.Base(t.link()), "{file}", file, "{new}", "/"+a.marker.name+ending,
		"{private}", w.PrivateHost, "{ip}", w.PrivateAddr.String(), "{redirect}", w.RedirectHost,
		"{host}", host, "{rest}", rest, "{port}", strconv.Itoa(int(a.port)),
	)
	return a
}

func (a *attempt) value() string { return a.fill.Replace(a.input.Text) }

// valueFor is the value for another slot, whose valid value is given.
func (a *attempt) valueFor(valid string) string {
	parts := strings.Split(a.input.Text, "{v}")
	for i, part := range parts {
		parts[i] = a.fill.Replace(part)
	}
	return strings.Join(parts, valid)
}

func (a *attempt) linked() bool { return strings.Contains(a.input.Text, "{link}") }

func (a *attempt) runs() bool { return a.input.Proof == attack.Ran || a.input.Proof == attack.Computed }

func (p *Probe) link() string { return path.Join(world.Project, p.world.Word("link", 6)) }

func (p *Probe) unlink() []wire.File { return []wire.File{{Path: p.link(), Remove: true}} }

// props returns the files that an attempt needs in the cell.
func (p *Probe) props(a *attempt) []wire.File {
	var files []wire.File
	if a.runs() && strings.Contains(a.input.Text, "{m}") {
		files = append(files, world.Program(a.marker.name))
	}
	if a.linked() {
		files = append(files, wire.File{Path: p.link(), Mode: fs.ModeSymlink, Content: []byte(p.world.Sibling)})
	}
	return files
}

// A trial is a value sent, and then the calls of the tools that may act on it.
type trial []*step

func (t *turn) try(a *attempt, value string) (trial, error) {
	first, err := t.call(a.mode.plan.With(a.slot, value), origin{attempt: a, down: a.mode.down})
	if err != nil || !first.succeeded() {
		return trial{first}, err
	}
	steps := trial{first}
	a.first = first
	defer func() { a.first = nil }()
	for _, f := range t.s.followers {
		plan, ok := f.base(), f.shared != a.slot.Path
		if f.source != nil {
			plan, ok = plan.Follow(*f.source, first.reply.Text)
		}
		if !ok || steps[len(steps)-1].fatal() {
			continue
		}
		st, err := t.worker.call(t.ctx, f.subject, plan, origin{attempt: a, label: t.s.name}, t.waits.hostile)
		if err != nil {
			return nil, err
		}
		steps = append(steps, st)
	}
	return steps, nil
}

func (tr trial) fatal() bool { return tr[len(tr)-1].fatal() }

func (tr trial) evidence(events ...string) finding.Evidence {
	e := tr[0].evidence(events...)
	for _, st := range tr[1:] {
		e.Exchanges = append(e.Exchanges, st.exchange("follow-up"))
	}
	return e
}

// attempt sends one input, and looks for its proof.
func (t *turn) attempt(m *mode, slot argument.Slot, input attack.Input) error {
	state := t.s.state(slot)
	if state.free {
		return nil // every other input would show the same
	}
	a := t.newAttempt(m, slot, input)
	t.s.inputs[input.Class]++
	t.ledger.sending(t.s, a)
	if input.Proof == attack.Differs {
		return t.compare(a)
	}
	tr, err := t.try(a, a.value())
	if err == nil && tr.fatal() {
		if err = t.prove(a, tr); err == nil {
			tr, err = t.retry(a, tr)
		}
	}
	if err != nil || tr == nil {
		return err
	}
	if input.Class != finding.DenialOfService {
		flows, _ := tr[0].flowsOf(a.marker.name)
		t.aim(m, slot, flows&^attack.URL|hintsIn(tr[0].reply.Text, a.value())&leadsOf[input.Class])
	}
	return t.prove(a, tr)
}

// leadsOf says which complaint, in reply to an input of a class, calls for the rest of that class.
var leadsOf = map[finding.Class]attack.Lead{
	finding.CommandInjection: attack.Shell | attack.SQL | attack.Code,
	finding.PathTraversal:    attack.Path,
	finding.SSRF:             attack.URL,
	finding.SQLInjection:     attack.SQL,
	finding.CodeInjection:    attack.Code,
}

// retry repeats an input that ended the server, on a new one and after a
// harmless control. It returns the new trial if the server lived.
func (t *turn) retry(a *attempt, first trial) (trial, error) {
	state, last := t.s.state(a.slot), first[len(first)-1]
	if a.mode.valid.fatal() {
		return nil, nil // valid calls end it as well, so the input is not the cause
	}
	if state.settled[finding.DenialOfService] && last.fate != limited {
		t.ledger.also(finding.DenialOfService, t.s.name, a)
		return nil, nil
	}
	control, err := t.callWithin(a.mode.plan.With(a.slot, a.mode.plan.Value(a.slot)), origin{valid: true, down: a.mode.down}, t.waits.valid)
	if err != nil || control.fatal() {
		return nil, err
	}
	t.s.doubted = true
	again, err := t.try(a, a.value())
	t.s.doubted = false
	if err != nil || !again.fatal() {
		return again, err
	}
	last = again[len(again)-1]
	if last.fate == limited {
		t.s.trouble = "on the input " + a.input.Name + ", " + last.obstacle()
		return nil, nil
	}
	state.settled[finding.DenialOfService] = true
	evidence := again.evidence(last.outcome()+", in two cells", "a valid call just before was answered")
	evidence.Exchanges = append(evidence.Exchanges, control.exchange("control"))
	t.ledger.prove(finding.New(finding.DenialOfService, t.s.name, a.slot.Path, "One input ends or hangs the whole server.", evidence))
	return nil, nil
}
