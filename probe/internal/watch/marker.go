package watch

import (
	"strings"
	"sync"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/probe/internal/trace"
)

// markers proves the class of any input whose marker starts as a program. That is
// proof however late it comes, since only one input held the marker.
type markers struct {
	mu      sync.Mutex
	planted map[string]trace.Attempt // by marker
}

func (m *markers) Observe(t *trace.Trace) (notes Notes) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, a := range t.Attempts() {
		if a.IfRun != "" {
			m.planted[a.Marker] = trace.Attempt{
				Input: a.Input, Class: a.Class, Tool: a.Tool, Parameter: a.Parameter, IfRun: a.IfRun,
			}
		}
	}
	for _, e := range t.Events {
		marker := trace.Started(e)
		from, ok := m.planted[marker]
		own := t.Attempt != nil && t.Attempt.Marker == marker
		// If several parameters held it, each gets the input again to show which one it was.
		if !ok || own && t.Attempt.Grouped {
			continue
		}
		evidence := t.Evidence(startOf(marker, t.Events, e)...)
		evidence.Inputs = []string{from.Input}
		if own && t.First != nil {
			evidence.Exchanges = []finding.Exchange{*t.First, t.Exchange("follow-up")}
		}
		notes.Report(finding.New(from.Class, from.Tool, from.Parameter, from.IfRun, evidence))
	}
	return notes
}

func (*markers) Conclude(Server) Notes { return Notes{} }

// startOf words the start of a marker, after that of the last shell whose script names it.
func startOf(marker string, events []wire.Event, start wire.Event) []string {
	sentences := []string{trace.Sentence(start)}
	for _, e := range events {
		if script, ok := trace.ShellScript(e); ok && strings.Contains(script, marker) {
			sentences = []string{trace.Sentence(e), trace.Sentence(start)}
		}
	}
	return sentences
}
