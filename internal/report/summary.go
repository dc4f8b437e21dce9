package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/probe"
	"proofcell/rootfs"
)

// A Fact is one labelled line of the summary that the formats for people share.
type Fact struct{ Label, Text string }

// Headline gives the score and the risk.
func (r *Report) Headline() string {
	if r.Score == nil {
		return "no score, risk unknown"
	}
	return fmt.Sprintf("score %s/10, risk %s", strconv.FormatFloat(*r.Score, 'f', -1, 64), r.Risk)
}

// Facts sums up all but the findings. The text is not yet inert.
func (r *Report) Facts() []Fact {
	var facts []Fact
	add := func(label string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				facts, label = append(facts, Fact{label, text}), ""
			}
		}
	}
	t, s, c := r.Target, r.Server, r.Coverage
	add("Target", join(" ", t.Name, t.Version), t.Digest, join(", ", prefixed("hash ", t.Integrity), prefixed("provenance ", join(": ", t.Provenance, t.ProvenanceReason))),
		prefixed("checked against the auditor's own trusted root, ", t.TrustedRoot))
	add("Built by", SignerLines(t.BuiltBy)...)
	add("Isolation", r.Sandbox.lines()...)
	if len(s.Launch.Argv) > 0 {
		add("Launch", strings.Join(slices.Concat(s.Launch.Env, s.Launch.Argv), " "))
	}
	add("Repairs", s.Launch.Repairs...)
	add("Changed", t.Changes...)
	add("Left out", some(t.LeftOut))
	if s.Protocol != "" {
		add("Server", join(" ", s.Name, s.Version)+", protocol "+s.Protocol+" over "+s.Transport)
		add("Coverage", fmt.Sprintf("%s: %d probed, %d reached; %s", count(c.ToolsDiscovered, "tool"), c.ToolsProbed, c.ToolsReached, count(c.Calls, "call")),
			prefixed("prompts and resources: ", some(slices.Compact(names(c.Others, func(t probe.Tested) bool { return t.Probed })))),
			prefixed("not reached: ", some(c.Unreached)), prefixed("stand-ins, which --with replaces: ", some(c.StandIns)))
	}
	if r.Audit.StaticRules != "" {
		add("Static", join(", ", count(len(r.Dependencies), "package")+" installed with it", prefixed("advisories of ", r.Audit.Advisories)))
	}
	add("Policy", r.Audit.Policy, prefixed("denies ", some(r.Audit.DenyLicenses)))
	var notRun []string
	for _, layer := range c.NotRun {
		notRun = append(notRun, layer.Layer+": "+layer.Reason)
	}
	add("Not run", notRun...)
	add("By design", capabilityLines(r.Capabilities)...)
	written, removed := lastingChanges(r.FileChanges)
	add("Writes", some(byFolder(written)))
	add("Removes", some(byFolder(removed)))
	add("Warnings", r.Warnings...)
	return facts
}

// SignerLines says who built a package, if that is known. The text is not yet inert.
func SignerLines(s *rootfs.Signer) []string {
	if s == nil {
		return nil
	}
	workflow := cmp.Or(s.Workflow, s.Identity)
	lines := []string{join(" at ", s.Repository, s.Commit), workflow}
	if s.Identity != workflow {
		lines = append(lines, "which called "+s.Identity)
	}
	return append(lines, "signed "+s.Signed.Format(time.DateOnly)+", identity from "+s.Issuer)
}

// lastingChanges leaves out the temporary files that are gone: those that were
// removed, and those that were named after another file and took its place.
func lastingChanges(changes []probe.Change) (written, removed []string) {
	for _, c := range changes {
		temporary := slices.ContainsFunc([]string{".tmp", ".temp", ".lock", ".swp", "~", "-journal", "-wal", "-shm"},
			func(ending string) bool { return strings.HasSuffix(c.Path, ending) })
		replaces := func(other probe.Change) bool { return other != c && strings.HasPrefix(c.Path, other.Path+".") }
		switch {
		case c.Change == wire.Remove && (temporary || strings.HasPrefix(c.Path, wire.TempDir+"/")):
		case c.Change == wire.Remove:
			removed = append(removed, c.Path)
		case !strings.HasSuffix(c.Path, ".tmp") || !slices.ContainsFunc(changes, replaces):
			written = append(written, c.Path)
		}
	}
	return written, removed
}

// byFolder sums up many paths by the folders that hold them, as deep as still gives few.
func byFolder(paths []string) []string {
	const deepest, few = 6, 5
	lines := paths
	for depth := deepest; depth > 1 && len(lines) > few; depth-- {
		var folders []string
		held := map[string][]string{}
		for _, file := range paths {
			parts := strings.SplitAfterN(file, "/", depth+1)
			folder := strings.Join(parts[:min(depth, len(parts))], "")
			if held[folder] = append(held[folder], file); len(held[folder]) == 1 {
				folders = append(folders, folder)
			}
		}
		lines = folders
		for i, folder := range folders {
			if lines[i] = held[folder][0]; len(held[folder]) > 1 {
				lines[i] = fmt.Sprintf("%d in %s", len(held[folder]), folder)
			}
		}
	}
	return lines
}

// subject names a finding as Where does, but one in the target's own files by its line.
func subject(f finding.Finding) string {
	if f.Evidence.Line > 0 && (f.Class == finding.SuspiciousCode || f.Class == finding.EmbeddedSecret) {
		return fmt.Sprintf("%s at %s:%d", f.Class, inert.Clip(f.Evidence.File, 100), f.Evidence.Line)
	}
	return Where(f)
}

// A group is the findings that the formats for people show under one heading.
type group struct {
	Heading  string
	Findings []finding.Finding
}

// groups sorts the findings by what a reader must do about them.
func (r *Report) groups() (confirmed, accepted, suspected group) {
	confirmed.Heading, accepted.Heading, suspected.Heading = "Confirmed", "Accepted by the policy", "Suspected, not confirmed"
	for _, f := range r.Findings {
		g := &suspected
		if f.Accepted != nil {
			g = &accepted
		} else if f.Confidence == finding.Confirmed {
			g = &confirmed
		}
		g.Findings = append(g.Findings, f)
	}
	return confirmed, accepted, suspected
}

// split sets apart the findings that repeat a class and a severity often enough to need no more proof on the page.
func (g group) split() (first []finding.Finding, repeats group) {
	const inFull = 3
	seen := map[string]int{}
	repeats.Heading = "More of the same, also confirmed"
	for _, f := range g.Findings {
		kind := string(f.Class) + " " + string(f.Severity)
		if seen[kind]++; seen[kind] <= inFull {
			first = append(first, f)
		} else {
			repeats.Findings = append(repeats.Findings, f)
		}
	}
	return first, repeats
}

func acceptance(f finding.Finding) string {
	if f.Accepted == nil {
		return ""
	}
	return "until " + f.Accepted.Expires + ": " + f.Accepted.Reason
}

func (r *Report) took() time.Duration {
	return (time.Duration(r.Timings.Total) * time.Millisecond).Round(100 * time.Millisecond)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// Reach says in a few words whether the running server had a way out of its cell.
func (s Sandbox) Reach() string {
	if len(s.Live) == 0 {
		return "no network"
	}
	return "LIVE with " + count(len(s.Live), "real destination")
}

// liveNotice is for a format that hides or lacks the facts.
func (s Sandbox) liveNotice() string {
	return prefixed("The server could reach the real ", some(s.Live))
}

func (s Sandbox) lines() []string {
	if s.Backend == "" {
		return nil
	}
	parts := []string{s.Backend}
	if s.Jailed != nil && !*s.Jailed {
		parts[0] += " without its jailer"
	}
	var lacking []string
	for _, limit := range []struct {
		enforced   bool
		name, text string
	}{
		{s.Limits.Memory > 0, "memory", units.BytesSize(float64(s.Limits.Memory))},
		{s.Limits.CPUs > 0, "CPU", strconv.FormatFloat(s.Limits.CPUs, 'f', -1, 64) + " CPU"},
		{s.Limits.Tasks > 0, "tasks", count(s.Limits.Tasks, "task")},
	} {
		if limit.enforced {
			parts = append(parts, limit.text)
		} else if s.Limits.Scratch > 0 { // else no cell was opened
			lacking = append(lacking, limit.name)
		}
	}
	lines := []string{join("; ", strings.Join(append(parts, s.Reach()), ", "), prefixed("no limit on ", strings.Join(lacking, " or ")))}
	for _, destination := range s.Live {
		lines = append(lines, "live: it could reach the real "+destination)
	}
	lines = append(lines, prefixed("tunnel on the network ", s.Network))
	for _, skipped := range s.Skipped {
		line, _, _ := strings.Cut(skipped.Reason, "\n")
		lines = append(lines, skipped.Backend+" skipped: "+line)
	}
	for _, left := range s.Abandoned {
		lines = append(lines, left.Backend+" given up: "+left.Reason)
	}
	return lines
}

func capabilityLines(capabilities []finding.Capability) []string {
	var lines []string
	for _, kind := range []struct {
		kind finding.CapabilityKind
		verb string
	}{
		{finding.RunsCommands, "takes commands in "}, {finding.RunsCode, "takes code in "}, {finding.RunsSQL, "takes SQL in "},
		{finding.CallsHost, "calls "}, {finding.StartsProgram, "starts "}, {finding.ReadsCredential, "reads "},
	} {
		var values []string
		for _, c := range capabilities {
			value := inert.Clip(c.Value, 100)
			if strings.HasPrefix(kind.verb, "takes") {
				value = some(c.Tools) + " (" + value + ")"
			}
			if c.Free {
				value += ", and runs any"
			}
			if c.Kind == kind.kind {
				values = append(values, value)
			}
		}
		lines = append(lines, prefixed(kind.verb, some(values)))
	}
	return lines
}

// compact drops the layout of JSON, and keeps the spaces in its strings.
func compact(raw json.RawMessage) string {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil {
		return string(raw)
	}
	return strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(out.String())
}

// Timeline lists a finding's evidence in the order in which it happened. The text is not yet inert.
func Timeline(f finding.Finding) []Fact {
	var facts []Fact
	if e := f.Evidence; e.File != "" && e.Line > 0 {
		facts = append(facts, Fact{"at", fmt.Sprintf("%s:%d", e.File, e.Line)})
	}
	exchanges := f.Evidence.Exchanges
	request := func(e finding.Exchange) string {
		return e.Method + " " + compact(e.Request)
	}
	if len(exchanges) > 0 {
		facts = append(facts, Fact{"sent", request(exchanges[0])})
	} else if f.Evidence.Phase != finding.Static {
		facts = append(facts, Fact{"during", string(f.Evidence.Phase)})
	}
	for _, event := range f.Evidence.Events {
		facts = append(facts, Fact{"seen", event})
	}
	for i, e := range exchanges {
		if i > 0 {
			facts = append(facts, Fact{e.Role, request(e)})
		}
		facts = append(facts, Fact{"reply", e.Reply})
	}
	if len(f.Evidence.ConfirmedBy) > 0 {
		facts = append(facts, Fact{"proved by", strings.Join(f.Evidence.ConfirmedBy, ", ")})
	}
	return facts
}
