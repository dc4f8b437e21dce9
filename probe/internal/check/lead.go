package check

import (
	"slices"
	"strings"

	"proofcell/guest/wire"
	"proofcell/probe/internal/trace"
)

// A Lead is a set of reasons to think that a slot may reach a kind of sink. They
// come from the slot's stated job, or from what a call was seen to do with its value.
type Lead uint64

var leadCount int

// newLead returns a lead that differs from all others. Call it only to initialise a package's variable.
func newLead() Lead {
	leadCount++
	return 1 << (leadCount - 1)
}

// The leads that events can show. A class's file may add others.
var (
	Always  = newLead() // every slot has it, so that no sink depends on being guessed
	Shell   = newLead()
	Program = newLead()
	Path    = newLead()
	URL     = newLead()
)

// when returns the lead if the condition holds, and else none.
func (l Lead) when(condition bool) Lead {
	if condition {
		return l
	}
	return 0
}

// Stated returns the leads that a slot has by what it and its tool say that they are for.
func Stated(target Target) Lead {
	leads := shapes(target) | statedFormats(target) | engineLeads(target.Valid)
	for _, c := range checks {
		if c.Stated != nil {
			leads |= c.Stated(target)
		}
	}
	return leads
}

// Complaints returns the leads that a reply gives away. Words that were sent do not count.
func Complaints(reply, sent string) (leads Lead) {
	reply = strings.ToLower(trace.Head(reply, 2<<10))
	said := func(words string) bool { return strings.Contains(reply, words) && !strings.Contains(sent, words) }
	for _, c := range checks {
		leads |= c.Lead.when(slices.ContainsFunc(c.Complaints, said))
	}
	for lead, complaints := range parserComplaints {
		leads |= lead.when(slices.ContainsFunc(complaints, said))
	}
	return leads
}

// Flows returns where a call was seen to take a value: as leads, and as a name for each sink.
func Flows(t *trace.Trace, value string) (leads Lead, sinks []string) {
	if value == "" {
		return 0, nil
	}
	holds := func(text string) bool { return strings.Contains(text, value) }
	for _, e := range t.Events {
		sink := string(e.Kind)
		script, shell := trace.ShellScript(e)
		if inRequestPath(e, value) {
			leads |= apiPathLead
			sinks = append(sinks, "request path")
		}
		switch {
		case shell && holds(script):
			leads |= Shell | Program
			sink = trace.CommandOf(e)
		case e.Kind == wire.Exec && slices.ContainsFunc(e.Argv, holds):
			leads |= Program
			sink = trace.CommandOf(e)
		case e.Kind != wire.Exec && holds(e.Path):
			leads |= Path
		case holds(strings.ToLower(e.Host)) || e.Host != "" && strings.Contains(value, e.Host):
			leads |= URL
			sink = "host"
		case trace.ToEngine(e) && holds(string(e.Data)):
			leads |= engineLeads(t)
			sink = statementShape(string(e.Data), value)
		case e.Kind == wire.Received && holds(string(trace.First(e.Data, len("OPTIONS /")+len(value)))):
			leads |= URL // at the start of a path, where it can still reach into the host
		default:
			continue
		}
		sinks = append(sinks, sink)
	}
	return leads, sinks
}

// ReachesSink reports whether the lens saw a marker at a sink inside the runtime.
func ReachesSink(t *trace.Trace, marker string) bool { return lensLeads(trace.Trial{t}, marker) != 0 }

// lensLeads returns the sinks inside the runtime at which the lens saw a marker.
func lensLeads(trial trace.Trial, marker string) (leads Lead) {
	for i, t := range trial {
		sql := sqlLead | pastedLead | storedLead.when(i > 0)
		for _, hint := range t.Hints {
			if hint.Kind == wire.Sink && strings.Contains(hint.Value, marker) {
				leads |= sql.when(hint.Name == wire.SQLSink) | codeLead.when(hint.Name == wire.CodeSink)
			}
		}
	}
	return leads
}
