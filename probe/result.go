package probe

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
)

// A Result is what a probe learned. All of its text may be the server's.
type Result struct {
	Server       Server
	Coverage     Coverage
	Findings     []finding.Finding // without ids
	Capabilities []finding.Capability
	Changes      []Change
	Counts       Counts
	// Warnings say what a limit left out, where that does not rule out a pass.
	Warnings []string
	// Stopped says why the probe ended before all was sent.
	Stopped string
	// Stderr is the end of what the last server wrote there.
	Stderr string
}

// A Server is what a server says of itself.
type Server struct {
	Name         string   `json:"name"`
	Version      string   `json:"version"`
	Protocol     string   `json:"protocol"`
	Transport    string   `json:"transport,omitempty" secret:"none"` // "stdio" or "http"
	Instructions string   `json:"instructions,omitempty"`
	Tools        []Tool   `json:"tools"`
	Resources    []string `json:"resources,omitempty"` // URIs and templates
	Prompts      []string `json:"prompts,omitempty"`
}

// A Tool is a tool as it was first listed.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema,omitempty"`
	ReadOnly    bool            `json:"read_only,omitempty"`
}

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
	// Clones counts the clean servers that came from a snapshot.
	Clones int `json:"clones,omitempty"`
	// Tools has one entry for each tool, and Others for prompts and resources.
	Tools  []Tested `json:"tools"`
	Others []Tested `json:"others,omitempty"`
	// CutShort says which listings may hold more than was read, and why.
	CutShort []string `json:"cut_short,omitempty"`
	// StandIns are programs that the server called and the image lacked.
	StandIns []string `json:"stand_ins,omitempty"`
}

// Tested says how far one tool was tested.
type Tested struct {
	Name    string `json:"name"`
	Probed  bool   `json:"probed"`
	Reached bool   `json:"reached"`
	// Sensitive says that it takes a path, URL, command or SQL, so that no pass is given without reach.
	Sensitive bool `json:"sensitive,omitempty"`
	Calls     int  `json:"calls"`
	// Inputs counts the hostile inputs sent, by class. A class that is absent fits none of its parameters.
	Inputs map[finding.Class]int `json:"inputs,omitempty"`
	// Why says what kept it from being probed or reached.
	Why string `json:"why,omitempty"`
}

// A Change is one entry of the file system's diff, from the start and the valid calls.
type Change struct {
	Path   string      `json:"path"`
	Change wire.Change `json:"change"`
	Tool   string      `json:"tool,omitempty"`
}

// Counts are totals over the start and the valid calls.
type Counts struct {
	Connections      int `json:"connections"`
	StartConnections int `json:"start_connections"`
	FilesCreated     int `json:"files_created"`
	CredentialReads  int `json:"credential_reads"`
}

func (p *Probe) summarize() {
	r := &p.result
	var sampled []string
	for _, s := range slices.Concat(p.subjects, p.ledger.takeArrivals()) {
		tested := s.tested()
		if paths := s.base().Sampled(); len(paths) > 0 {
			sampled = append(sampled, s.name+": "+inert.Clip(strings.Join(paths, ", "), 200))
		}
		if s.method != callTool {
			r.Coverage.Others = append(r.Coverage.Others, tested)
			continue
		}
		r.Coverage.Tools = append(r.Coverage.Tools, tested)
		r.Server.Tools = append(r.Server.Tools, Tool{s.name, s.description, s.schema, s.readOnly})
		r.Coverage.ToolsDiscovered++
		if tested.Probed {
			r.Coverage.ToolsProbed++
		}
		if tested.Reached {
			r.Coverage.ToolsReached++
		}
	}
	if len(sampled) > 0 {
		r.Warnings = append(r.Warnings, "only the first values of a long enum were tried, in "+inert.Clip(strings.Join(sampled, "; "), 1000))
	}
	for _, file := range p.standIns {
		r.Coverage.StandIns = append(r.Coverage.StandIns, path.Base(file))
	}
	slices.Sort(r.Coverage.StandIns)
	r.Coverage.StandIns = slices.Compact(r.Coverage.StandIns)
	p.ledger.report(r)
}

func (l *ledger) report(r *Result) {
	r.Findings = l.conclude()
	r.Capabilities = slices.SortedFunc(maps.Values(l.capabilities), func(a, b finding.Capability) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Value, b.Value))
	})
	r.Changes = slices.SortedFunc(maps.Values(l.changes), func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	r.Counts, r.Coverage.CutShort = l.counts, slices.Sorted(maps.Keys(l.cutShort))
	r.Coverage.DroppedWhy = l.droppedWhy
	r.Coverage.Calls, r.Coverage.EventsDropped, r.Coverage.Restarts = l.calls, l.dropped, l.restarts
	r.Coverage.Clones = l.clones
	for _, what := range slices.Sorted(maps.Keys(l.overfull)) {
		r.Warnings = append(r.Warnings, "there are more "+what+" than the report lists")
	}
}
