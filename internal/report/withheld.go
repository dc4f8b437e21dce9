package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"proofcell/internal/finding"
	"proofcell/internal/report/internal/phrase"
)

// WithheldNote ends the reason of a report from [Report.Withheld].
const WithheldNote = " The full report is private."

// IsWithheld reports whether a reason is that of a report from [Report.Withheld].
func IsWithheld(reason string) bool { return strings.HasSuffix(reason, WithheldNote) }

// Withheld returns what may be told of a report whose evidence is private: what was
// audited, the verdict, and the kind and number of its findings. It has no place of a
// finding, no launch, and none of the server's output. It shares memory with r.
//
// What is public is listed here, so a new field is private until it is added. Certificates bind
// these very bytes, so no text may be reworded: package plain has the words for readers.
func (r *Report) Withheld() *Report {
	t, s, c := r.Target, r.Server, r.Coverage
	w := &Report{
		Schema: r.Schema, Verdict: r.Verdict, Reason: r.plainReason() + r.plainPoisoning() + WithheldNote, Cause: r.Cause, Score: r.Score, Risk: r.Risk,
		Audit: r.Audit, Sandbox: r.Sandbox, Counts: r.Counts, Dependencies: r.Dependencies, Timings: r.Timings,
		Target: Target{
			Ref: t.Ref, Digest: t.Digest, Name: t.Name, Version: t.Version, Ecosystem: t.Ecosystem, Runtime: t.Runtime, Entry: t.Entry,
			Parts: t.Parts, Integrity: t.Integrity, Provenance: t.Provenance, BuiltBy: t.BuiltBy, TrustedRoot: t.TrustedRoot,
		},
		Server: Server{Name: s.Name, Version: s.Version, Protocol: s.Protocol, Transport: s.Transport},
		Coverage: Coverage{
			ToolsDiscovered: c.ToolsDiscovered, ToolsProbed: c.ToolsProbed, ToolsReached: c.ToolsReached,
			Calls: c.Calls, EventsDropped: c.EventsDropped, Starts: c.Starts, Restarts: c.Restarts,
			Clock: c.Clock,
		},
	}
	w.Sandbox.Skipped, w.Sandbox.Abandoned = nil, nil // they tell of the host, and quote the server
	w.Sandbox.Services = nil                          // the versions are the host's
	for _, layer := range c.NotRun {
		if public := (NotRun{layer.Layer, "wholly or in part"}); !slices.Contains(w.Coverage.NotRun, public) {
			w.Coverage.NotRun = append(w.Coverage.NotRun, public)
		}
	}
	for _, trigger := range c.Triggers {
		w.Coverage.Triggers = append(w.Coverage.Triggers, Trigger{Name: trigger.Name, Status: trigger.Status})
	}
	for i, f := range r.Findings {
		w.Findings = append(w.Findings, withheldFinding(f, i+1))
	}
	// With a finding, the inputs that each tool got and what each does would point to it.
	if !r.hasRuntimeFinding() {
		w.Capabilities, w.Coverage.Unreached, w.Coverage.StandIns = r.Capabilities, c.Unreached, c.StandIns
		for _, tool := range c.Tools {
			w.Coverage.Tools = append(w.Coverage.Tools, Tested{
				Name: tool.Name, Probed: tool.Probed, Reached: tool.Reached, Sensitive: tool.Sensitive, Calls: tool.Calls, Inputs: tool.Inputs,
			})
		}
	}
	w.fillLists()
	return w
}

func (r *Report) hasRuntimeFinding() bool {
	return slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Evidence.Phase != finding.Static })
}

// withheldFinding numbers a finding, since its id would confirm a guess at the tool and the parameter.
func withheldFinding(f finding.Finding, number int) finding.Finding {
	w := finding.New(f.Class, "", "", Meaning(f.Class), finding.Evidence{Phase: f.Evidence.Phase})
	w.ID, w.Severity, w.Confidence = fmt.Sprintf("PC-%012d", number), f.Severity, f.Confidence
	if f.Accepted != nil {
		w.Accepted = &finding.Acceptance{Reason: "the reason is withheld", Expires: f.Accepted.Expires}
	}
	return w
}

// plainReason words the verdict without a word of the server's.
func (r *Report) plainReason() string {
	switch r.Verdict {
	case Pass:
		return r.passReason() + "."
	case Fail:
		var classes []string
		for _, f := range r.Findings {
			if r.Fails(f) && !slices.Contains(classes, string(f.Class)) {
				classes = append(classes, string(f.Class))
			}
		}
		return "Confirmed: " + phrase.Some(classes) + "."
	}
	return cmp.Or(map[Cause]string{
		Remote:      "It runs elsewhere, so its code cannot be audited.",
		Unauditable: "It has no code that can be run here.",
		BuildFailed: "It could not be installed.",
		Stopped:     "The server stopped, and did not start again.",
		TimedOut:    "The time ran out.",
		Unprobed:    "Not every tool was probed.",
		Unreached:   "Too few of its tools accepted a call.",
		EventsLost:  "Not all that it did could be observed.",
		ListingCut:  "A listing was cut short.",
	}[r.Cause], "The server gave nothing to probe ("+string(r.Cause)+").")
}
