package report

import "proofcell/internal/finding"

// Coverage is what was and was not tested.
type Coverage struct {
	ToolsDiscovered int `json:"tools_discovered"`
	ToolsProbed     int `json:"tools_probed"`
	ToolsReached    int `json:"tools_reached"`
	Calls           int `json:"calls"`
	EventsDropped   int `json:"events_dropped"`
	// DroppedWhy gives the cause of the first event that was dropped.
	DroppedWhy string `json:"events_dropped_because,omitempty"`
	Restarts   int    `json:"restarts"`
	// Starts counts the servers that were started anew, for any reason.
	Starts int `json:"starts,omitempty"`
	// Clones counts the clean servers that came from a snapshot.
	Clones int `json:"clones,omitempty"`
	// Tools has one entry for each tool, and Others for prompts and resources.
	Tools  []Tested `json:"tools"`
	Others []Tested `json:"others,omitempty"`
	// CutShort says which listings may hold more than was read, and why.
	CutShort []string `json:"cut_short,omitempty"`
	// StandIns are programs that the server called and the image lacked.
	StandIns  []string `json:"stand_ins,omitempty"`
	Unreached []string `json:"unreached,omitempty"`
	// Triggers has one entry for each trigger. Clock says what moved the server's time, and Clients whom it met.
	Triggers []Trigger `json:"triggers,omitempty" secret:"none"`
	Clock    Clock     `json:"clock,omitempty" secret:"none"`
	Clients  []string  `json:"clients,omitempty" secret:"none"`
	// Lens is nil if no server was probed.
	Lens *Lens `json:"lens,omitempty"`
	// NotRun lists the layers that did not run, or not to their end.
	NotRun []NotRun `json:"layers_not_run" secret:"none"`
}

// Tested is how far the probe got with one tool, prompt or resource.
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

// NotRun is a layer that says nothing about the target.
type NotRun struct {
	Layer  Layer  `json:"layer"`
	Reason string `json:"reason"`
}

// A Layer is a part of an audit that can be missing while the others run.
type Layer string

// The layers that read the target's files.
const (
	DependencyLayer Layer = "dependencies"
	SecretLayer     Layer = "secrets"
	LicenseLayer    Layer = "licences"
	BehaviourLayer  Layer = "behaviour"
)

// StaticLayers lists the layers that read the target's files.
func StaticLayers() []Layer {
	return []Layer{DependencyLayer, SecretLayer, LicenseLayer, BehaviourLayer}
}

var layerOfClass = map[finding.Class]Layer{
	finding.VulnerableDependency: DependencyLayer,
	finding.EmbeddedSecret:       SecretLayer,
	finding.License:              LicenseLayer,
	finding.SuspiciousCode:       BehaviourLayer,
}

// Unchecked says why the target's files were not wholly checked for a class, or returns "".
func (r *Report) Unchecked(class finding.Class) string {
	for _, skipped := range r.Coverage.NotRun {
		if skipped.Layer == layerOfClass[class] {
			return skipped.Reason
		}
	}
	if class == finding.Provenance {
		return r.Target.ProvenanceReason // which only an unverified one has
	}
	return ""
}
