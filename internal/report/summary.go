package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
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
			prefixed("prompts and resources: ", some(slices.Compact(names(c.Others, func(t Tested) bool { return t.Probed })))),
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
func SignerLines(s *Signer) []string {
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
func lastingChanges(changes []FileChange) (written, removed []string) {
	for _, c := range changes {
		temporary := slices.ContainsFunc([]string{".tmp", ".temp", ".lock", ".swp", "~", "-journal", "-wal", "-shm"},
			func(ending string) bool { return strings.HasSuffix(c.Path, ending) })
		replaces := func(other FileChange) bool { return other != c && strings.HasPrefix(c.Path, other.Path+".") }
		switch {
		case c.Change == FileRemoved && (temporary || strings.HasPrefix(c.Path, wire.TempDir+"/")):
		case c.Change == FileRemoved:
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

func (r *Report) took() time.Duration {
	return (time.Duration(r.Timings.Total) * time.Millisecond).Round(100 * time.Millisecond)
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
	memory := units.BytesSize(float64(s.Limits.Memory))
	if s.MemoryPolled {
		memory += " by watchdog"
	}
	var lacking []string
	for _, limit := range []struct {
		enforced   bool
		name, text string
	}{
		{s.Limits.Memory > 0, "memory", memory},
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
