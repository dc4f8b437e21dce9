package scan

import (
	"fmt"
	"io"

	"proofcell/internal/report"

	cdx "github.com/CycloneDX/cyclonedx-go"
)

// WriteSBOM writes what is installed as CycloneDX 1.6 JSON. It has no time and no
// serial number, so the same facts give the same bytes.
func (f *Facts) WriteSBOM(w io.Writer) error {
	target := f.Target.cyclone(cdx.ComponentTypeApplication)
	components := make([]cdx.Component, len(f.Components))
	for i, c := range f.Components {
		components[i] = c.cyclone(cdx.ComponentTypeLibrary)
	}
	var edges []cdx.Dependency
	for _, c := range f.all() {
		edges = append(edges, cdx.Dependency{Ref: c.PURL, Dependencies: new(append([]string{}, c.DependsOn...))})
	}
	bom := &cdx.BOM{
		JSONSchema: "http://cyclonedx.org/schema/bom-1.6.schema.json",
		BOMFormat:  cdx.BOMFormat, SpecVersion: cdx.SpecVersion1_6, Version: 1,
		Metadata: &cdx.Metadata{
			Component: &target,
			Tools:     &cdx.ToolsChoice{Components: &[]cdx.Component{{Type: cdx.ComponentTypeApplication, Name: "proofcell"}}},
		},
		Components: &components, Dependencies: &edges,
	}
	if f.isCut(report.DependencyLayer) {
		bom.Compositions = &[]cdx.Composition{{Aggregate: cdx.CompositionAggregateIncomplete, Assemblies: &[]cdx.BOMReference{cdx.BOMReference(target.BOMRef)}}}
	}
	if err := cdx.NewBOMEncoder(w, cdx.BOMFileFormatJSON).SetPretty(true).Encode(bom); err != nil {
		return fmt.Errorf("write the SBOM: %w", err)
	}
	return nil
}

func (c Component) cyclone(kind cdx.ComponentType) cdx.Component {
	out := cdx.Component{BOMRef: c.PURL, Type: kind, Name: c.Name, Version: c.Version, PackageURL: c.PURL}
	if c.License != "" {
		// An id must be on the schema's own list, which lags SPDX's. An expression need not.
		out.Licenses = &cdx.Licenses{{Expression: c.License}}
	}
	if c.Path != "" {
		out.Evidence = &cdx.Evidence{Occurrences: &[]cdx.EvidenceOccurrence{{Location: c.Path}}}
	}
	return out
}
