package probe

import "proofcell/probe/internal/trace"

// Tap gives record every trace, before the watchers see it.
func (p *Probe) Tap(record func(*trace.Trace)) {
	observe := p.target.Observe
	p.target.Observe = func(t *trace.Trace) {
		record(t)
		observe(t)
	}
}
