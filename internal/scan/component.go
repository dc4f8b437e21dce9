package scan

import (
	"fmt"
	"slices"
	"strings"

	"proofcell/internal/finding"
)

// all returns the target, and then its components.
func (f *Facts) all() []Component { return slices.Concat([]Component{f.Target}, f.Components) }

func (c Component) label() string { return shown(strings.TrimSpace(c.Name + " " + c.Version)) }

// evidence places a finding about a component in the target's manifest.
func (f *Facts) evidence(c Component, events ...string) finding.Evidence {
	where := c.label() + " is a dependency of the target"
	if c.PURL == f.Target.PURL {
		where = c.label() + " is the target"
	} else if c.Via != "" {
		where = fmt.Sprintf("%s comes in through %s", c.label(), shown(c.Via))
	}
	if c.Path != "" {
		where += " (" + shown(c.Path) + ")"
	}
	e := finding.Evidence{Phase: finding.Static, File: f.Manifest, Events: append([]string{where + "."}, events...)}
	if e.File != "" {
		e.Line = max(1, c.Line)
	}
	return e
}

// packageFindings keeps one finding for each parameter, however many versions of
// a package are installed. The first one added sets the confidence.
type packageFindings struct {
	list []finding.Finding
	at   map[string]int
}

func (p *packageFindings) add(f finding.Finding) {
	if i, ok := p.at[f.Parameter]; ok {
		for _, event := range f.Evidence.Events {
			addEvent(&p.list[i], event)
		}
		return
	}
	if p.at == nil {
		p.at = map[string]int{}
	}
	p.at[f.Parameter], p.list = len(p.list), append(p.list, f)
}
