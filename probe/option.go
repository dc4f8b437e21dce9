package probe

import (
	"path"
	"slices"
	"strings"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/lazy"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/attack"
)

var (
	rejectsOption = lazy.Regexp(`(?i)(unknown|unrecogni[sz]ed|invalid|illegal|bad|unexpected|unsupported) (option|flag|switch|argument|predicate|shorthand)|no such option`)
	// Options that take the next argument as their value, in most programs that have them.
	takesValue = lazy.Regexp(`^(-[mcefoHdubtpCFXAI]|-i?(name|path|regex)|--(\w+-)*(message|name|namespace|file|output|author|grep|regexp|header|data|url|user|format|selector|context|config|dir|path|since|until|branch|title|body|label|query|type|container|timeout))$`)
)

// A position is where an injected option stands in a child's arguments.
type position struct {
	event  wire.Event
	before string // the option just before it, whose value it may be
}

func (a *attempt) positions(tr trial) []position {
	var found []position
	for _, st := range tr {
		for _, e := range st.events {
			i := slices.IndexFunc(e.Argv, func(arg string) bool {
				name := strings.TrimLeft(arg, "-")
				return name != arg && strings.HasPrefix(name, a.marker.name)
			})
			if _, shell := shellScript(e); e.Errno != "" || i < 1 || shell || slices.Contains(e.Argv[:i], "--") || slices.Contains(e.Argv[:i], "--end-of-options") {
				continue
			}
			p := position{event: e}
			if before := e.Argv[i-1]; strings.HasPrefix(before, "-") && !strings.Contains(before, "=") && len(before) > 1 {
				p.before = before
			}
			found = append(found, p)
		}
	}
	return found
}

// proveOption finds the marker as an option in a child's arguments. Right after
// another option it may be only that one's value, which is no flaw.
func (t *turn) proveOption(a *attempt, tr trial) error {
	for _, p := range a.positions(tr) {
		if a.slot.Kind == argument.Options {
			t.ledger.capable(finding.Capability{Kind: finding.RunsCommands, Value: a.slot.Path}, t.s.name)
			return nil
		}
		said := tr[0].reply.Text + tr[0].log
		f := finding.New(finding.ArgumentInjection, t.s.name, a.slot.Path,
			"The input reached "+path.Base(p.event.Argv[0])+" as an option.", tr.evidence(sentence(p.event)))
		switch {
		case p.before == "":
		case rejectsOption().MatchString(said) && !rejectsOption().MatchString(a.mode.valid.reply.Text):
			f.Evidence.Events = append(f.Evidence.Events, "the program read it as an option, and said so")
		case a.introduces(p.before), takesValue().MatchString(p.before), !t.isStandIn(p.event.Path) && tr[0].succeeded():
			continue
		default:
			f.Confidence = finding.Suspected
			f.Evidence.Events = append(f.Evidence.Events, "it follows "+p.before+", and may be only that option's value")
		}
		t.ledger.prove(f)
		t.aim(a.mode, a.slot, attack.Program)
	}
	return nil
}

// introduces reports whether an option is there for the sake of the slot: it is
// named after it, or a call without the slot lacks it.
func (a *attempt) introduces(option string) bool {
	name := argument.Words(a.slot.Name)
	if len(name) > 0 && (argument.HasWord(name, strings.Join(argument.Words(option), " ")) || option == "-"+name[0][:1]) {
		return true
	}
	return !a.slot.Required && !slices.ContainsFunc(a.mode.valid.events, func(e wire.Event) bool { return slices.Contains(e.Argv, option) })
}

func (p *Probe) isStandIn(file string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(p.standIns, file)
}
