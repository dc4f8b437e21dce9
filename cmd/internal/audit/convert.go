package audit

import (
	"proofcell/internal/report"
	"proofcell/internal/scan"
	"proofcell/probe"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

// convert returns what one makes of each item, and nil for an empty list.
func convert[From, To any](list []From, one func(From) To) []To {
	var converted []To
	for _, item := range list {
		converted = append(converted, one(item))
	}
	return converted
}

func reportParts(parts []rootfs.Part) []report.Part {
	return convert(parts, func(p rootfs.Part) report.Part { return report.Part{Name: p.Name, Mount: p.Mount, Digest: p.Digest} })
}

func reportSkipped(skipped []sandbox.Skipped) []report.Skipped {
	return convert(skipped, func(s sandbox.Skipped) report.Skipped { return report.Skipped(s) })
}

func reportServer(s probe.Server, launch report.Launch, log string) report.Server {
	return report.Server{
		Name: s.Name, Version: s.Version, Protocol: s.Protocol, Transport: s.Transport,
		Instructions: s.Instructions, Resources: s.Resources, Prompts: s.Prompts, Launch: launch, Stderr: log,
		Tools: convert(s.Tools, func(t probe.Tool) report.Tool { return report.Tool(t) }),
	}
}

func reportCoverage(c probe.Coverage) report.Coverage {
	tested := func(t probe.Tested) report.Tested { return report.Tested(t) }
	return report.Coverage{
		ToolsDiscovered: c.ToolsDiscovered, ToolsProbed: c.ToolsProbed, ToolsReached: c.ToolsReached,
		Calls: c.Calls, EventsDropped: c.EventsDropped, DroppedWhy: c.DroppedWhy,
		Starts: c.Starts, Restarts: c.Restarts, Clones: c.Clones,
		Tools: convert(c.Tools, tested), Others: convert(c.Others, tested), CutShort: c.CutShort, StandIns: c.StandIns,
		Triggers: convert(c.Triggers.Outcomes, reportTrigger), Clock: report.Clock(c.Triggers.Clock), Clients: c.Triggers.Clients,
	}
}

func reportTrigger(t probe.Trigger) report.Trigger {
	return report.Trigger{Name: t.Name, Status: report.TriggerStatus(t.Status), Why: t.Why}
}

func reportChanges(changes []probe.Change) []report.FileChange {
	return convert(changes, func(c probe.Change) report.FileChange {
		return report.FileChange{Path: c.Path, Change: report.FileAction(c.Change), Tool: c.Tool}
	})
}

func reportDependencies(components []scan.Component) []report.Dependency {
	return convert(components, func(c scan.Component) report.Dependency {
		return report.Dependency{Ecosystem: c.Ecosystem, Name: c.Name, Version: c.Version, License: c.License}
	})
}
