package attest

import (
	"proofcell/internal/launcher"
	"proofcell/internal/report"
	"proofcell/internal/scan"
)

const (
	provenanceType = "https://slsa.dev/provenance/v1"
	buildType      = "urn:proofcell:image:v1"
	builderID      = "urn:proofcell:builder"
)

// provenance is a SLSA v1 predicate.
type provenance struct {
	BuildDefinition struct {
		BuildType          string          `json:"buildType"`
		ExternalParameters buildParameters `json:"externalParameters"`
		InternalParameters struct {
			Runtime string `json:"runtime,omitempty"`
		} `json:"internalParameters"`
		ResolvedDependencies []resource `json:"resolvedDependencies"`
	} `json:"buildDefinition"`
	// RunDetails has no times, since an image may come from the cache.
	RunDetails struct {
		Builder struct {
			ID      string            `json:"id"`
			Version map[string]string `json:"version"`
		} `json:"builder"`
	} `json:"runDetails"`
}

// buildParameters are the user's choices that shape an image.
type buildParameters struct {
	Target     string   `json:"target"`
	Command    []string `json:"command,omitempty"`
	Bin        string   `json:"bin,omitempty"`
	Requires   []string `json:"requires,omitempty"`
	With       []string `json:"with,omitempty"`
	Base       string   `json:"base,omitempty"`
	AllowHosts []string `json:"allow_hosts,omitempty"`

	Launcher launcher.Settings `json:"launcher,omitzero"`
}

// sealProvenance returns the signed provenance of a report's image.
func sealProvenance(r *report.Report, key *PrivateKey) (*envelope, error) {
	var p provenance
	build, given := &p.BuildDefinition, r.Server.Launch.Given
	build.BuildType = buildType
	build.ExternalParameters = buildParameters{
		Target: r.Target.Ref, Command: given.Command, Bin: given.Bin, Requires: given.Requires,
		With: given.With, Base: given.Base, AllowHosts: given.AllowHosts, Launcher: given.Launcher,
	}
	build.InternalParameters.Runtime = r.Target.Runtime
	build.ResolvedDependencies = []resource{newResource(r.Target.Ref, r.Target.Digest)}
	for _, d := range r.Dependencies {
		build.ResolvedDependencies = append(build.ResolvedDependencies, resource{URI: scan.PackageURL(d.Ecosystem, d.Name, d.Version)})
	}
	p.RunDetails.Builder.ID = builderID
	p.RunDetails.Builder.Version = map[string]string{"proofcell": r.Audit.Version}

	var parts []resource
	for _, part := range r.Target.Parts {
		parts = append(parts, newResource(part.Name, part.Digest))
	}
	return seal(key, parts, provenanceType, p)
}
