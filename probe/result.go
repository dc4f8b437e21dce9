package probe

import (
	"path"
	"slices"

	"proofcell/internal/finding"
	"proofcell/probe/internal/explore"
	"proofcell/probe/internal/locate"
	"proofcell/probe/internal/session"
	"proofcell/probe/internal/trigger"
	"proofcell/probe/internal/watch"
)

// A Result is what a probe learned. All of its text may be the server's.
type Result struct {
	Server       Server
	Coverage     Coverage
	Findings     []finding.Finding // without ids, and with the cell's paths in their stacks
	Lens         Lens
	Capabilities []finding.Capability
	Flows        []finding.Flow
	Changes      []Change
	Counts       Counts
	// Warnings say what a limit left out, where that does not rule out a pass.
	Warnings []string
	// Stopped says why the probe ended before all was sent.
	Stopped string
	// Stderr is the end of what the last server wrote there.
	Stderr string
}

type (
	// A Server is what a server says of itself.
	Server = explore.Server
	// A Lens is what the lens has seen of the target's own code.
	Lens = locate.Summary
	// Lines is what it has seen of one file.
	Lines = locate.Lines
	// A Tool is a tool as it was first listed.
	Tool = explore.Tool
	// Tested says how far one tool was tested.
	Tested = explore.Tested
	// A Trigger says how far one trigger ran.
	Trigger = trigger.Outcome
	// A Change is one entry of the file system's diff, from the start and the valid calls.
	Change = watch.Change
	// Counts are totals over the start and the valid calls.
	Counts = watch.Counts
)

// Coverage says what was tested.
type Coverage struct {
	ToolsDiscovered int `json:"tools_discovered"`
	ToolsProbed     int `json:"tools_probed"`
	ToolsReached    int `json:"tools_reached"`
	Calls           int `json:"calls"`
	EventsDropped   int `json:"events_dropped"`
	// DroppedWhy gives the cause of the first event that was dropped.
	DroppedWhy string `json:"events_dropped_because,omitempty"`
	Restarts   int    `json:"restarts"`
	// Starts counts the servers that were started anew.
	Starts int `json:"starts,omitempty"`
	// Clones counts the clean servers that came from a snapshot.
	Clones int `json:"clones,omitempty"`
	// Tools has one entry for each tool, and Others for prompts and resources.
	Tools  []Tested `json:"tools"`
	Others []Tested `json:"others,omitempty"`
	// CutShort says which listings may hold more than was read, and why.
	CutShort []string `json:"cut_short,omitempty"`
	// StandIns are programs that the server called and the image lacked.
	StandIns []string `json:"stand_ins,omitempty"`
	// Triggers says which triggers ran.
	Triggers trigger.Coverage `json:"-"`
}

func coverageOf(tested explore.Summary, found watch.Summary, target *session.Target) Coverage {
	c := Coverage{
		ToolsDiscovered: len(tested.Tools),
		Calls:           found.Calls,
		EventsDropped:   found.Dropped,
		DroppedWhy:      found.DroppedWhy,
		Restarts:        int(target.Restarts.Load()),
		Starts:          int(target.Starts.Load()),
		Clones:          int(target.Clones.Load()),
		Tools:           tested.Tools,
		Others:          tested.Others,
		CutShort:        tested.CutShort,
	}
	for _, tool := range tested.Tools {
		if tool.Probed {
			c.ToolsProbed++
		}
		if tool.Reached {
			c.ToolsReached++
		}
	}
	for _, file := range target.StandIns.Paths() {
		c.StandIns = append(c.StandIns, path.Base(file))
	}
	slices.Sort(c.StandIns)
	c.StandIns = slices.Compact(c.StandIns)
	return c
}
