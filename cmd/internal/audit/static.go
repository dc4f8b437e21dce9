package audit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"proofcell/internal/cache"
	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/scan"
	"proofcell/rootfs"
)

const factsKind = "scan"

// A scanning is the static layers at work on one image, beside the probe.
type scanning struct {
	cancel func()
	done   chan struct{}
	facts  *scan.Facts
	err    error
}

func (j *job) startScan(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	s, image := &scanning{cancel: cancel, done: make(chan struct{})}, j.image
	j.scanning = s
	go func() {
		defer close(s.done)
		s.facts, s.err = factsOf(ctx, j.Host.Store, image)
	}()
}

// stopScan must come before the image is closed.
func (j *job) stopScan() {
	if j.scanning != nil {
		j.scanning.cancel()
		<-j.scanning.done
		j.scanning = nil
	}
}

func factsKey(target report.Target) string {
	return cache.Key(scan.RulesVersion, target.Digest, target.Parts[len(target.Parts)-1].Digest)
}

func factsOf(ctx context.Context, s *cache.Store, image *rootfs.Image) (*scan.Facts, error) {
	key := factsKey(report.Target{Digest: image.Digest, Parts: reportParts(image.Parts)})
	if facts, ok := load[*scan.Facts](s, factsKind, key); ok && facts != nil {
		return facts, nil
	}
	files, err := image.Files()
	if err != nil {
		return nil, err
	}
	facts, err := scan.Run(ctx, scan.Input{Files: files, Own: image.Own, Ecosystem: image.Ecosystem, Name: image.Name, Version: image.Version})
	if err != nil {
		return nil, err
	}
	return facts, store(ctx, s, factsKind, key, image.Ref, facts)
}

var staticLayers = []string{"dependencies", "secrets", "licences", "behaviour"}

func (j *job) notRun(reason string, layers ...string) {
	for _, layer := range layers {
		j.report.Coverage.NotRun = append(j.report.Coverage.NotRun, report.NotRun{Layer: layer, Reason: reason})
	}
}

// addStatic waits for the static layers, and adds what they found.
func (j *job) addStatic() error {
	j.report.Audit.DenyLicenses = j.DenyLicenses
	if j.scanning == nil {
		j.notRun("there is no image to read", staticLayers...)
		return nil
	}
	<-j.scanning.done
	facts, r := j.scanning.facts, j.report
	if err := j.scanning.err; errors.Is(err, context.DeadlineExceeded) {
		j.notRun("the time ran out", staticLayers...)
		return nil
	} else if err != nil {
		return err
	}
	r.Audit.StaticRules, r.Target.Manifest = scan.RulesVersion, facts.Manifest
	for _, c := range facts.Components {
		r.Dependencies = append(r.Dependencies, report.Dependency{Ecosystem: c.Ecosystem, Name: c.Name, Version: c.Version, License: c.License})
	}
	for _, note := range facts.Incomplete {
		layer, reason, _ := strings.Cut(note, ": ")
		j.notRun("cut short: "+reason, layer)
	}
	j.addFindings(slices.Concat(facts.Findings, facts.Licenses(j.DenyLicenses)))
	if j.SBOM != nil {
		if err := facts.WriteSBOM(j.SBOM); err != nil {
			return err
		}
	}
	return j.addAdvisories(facts)
}

func (j *job) addAdvisories(facts *scan.Facts) error {
	const remedy = "; `proofcell setup advisories` gets it"
	advisories, err := scan.OpenAdvisories(j.Host.Store)
	if errors.Is(err, scan.ErrNoAdvisories) {
		j.notRun("there is no OSV data"+remedy, "dependencies")
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = advisories.Close() }()
	var lacking []string
	for _, c := range append([]scan.Component{facts.Target}, facts.Components...) {
		if c.Ecosystem != "" && !advisories.Covers(c.Ecosystem) && !slices.Contains(lacking, c.Ecosystem) {
			lacking = append(lacking, c.Ecosystem)
			j.notRun("there is no OSV data for "+c.Ecosystem+remedy, "dependencies")
		}
	}
	j.report.Audit.Advisories = advisories.Date().Format(time.DateOnly)
	findings, err := advisories.Match(facts)
	j.addFindings(findings)
	return err
}

// tampered reports a package whose hash is not the one that its registry lists.
func (j *job) tampered(mismatch *rootfs.IntegrityError) {
	j.report.Target.Integrity = "wrong"
	j.cause, j.obstacle = report.BuildFailed, "the package was not run, since its hash is not the one that its registry lists"
	j.addFindings([]finding.Finding{finding.New(finding.Provenance, "", "integrity", "The package's hash is not the one that its registry lists.",
		finding.Evidence{Phase: finding.Build, Events: []string{"the registry lists " + mismatch.Want, "the download has " + mismatch.Got}})})
}

// addProvenance reports how the package's upstream provenance checked out.
func (j *job) addProvenance(p rootfs.Provenance) {
	t := &j.report.Target
	t.Provenance, t.ProvenanceReason, t.TrustedRoot, t.BuiltBy = p.State, p.Reason, p.TrustedRoot, nil
	evidence := finding.Evidence{Phase: finding.Build}
	switch {
	case p.Attested != "":
		evidence.Events = []string{p.Signer.Identity + " signed " + p.Attested, "the download has " + p.Downloaded}
		j.addFindings([]finding.Finding{finding.New(finding.Provenance, "", "attested hash", "The package's hash is not the one that its builder signed.", evidence)})
	case p.Invalid:
		// A faulty registry or mirror gives the same signs as a forgery.
		evidence.Events = []string{p.Reason}
		f := finding.New(finding.Provenance, "", "attestation", "The attestation that its registry serves does not hold: "+p.Reason+".", evidence)
		f.Confidence, f.Severity = finding.Suspected, finding.High
		f.Remedy = "Compare this copy with its publisher's, and find out why the registry serves that attestation."
		j.addFindings([]finding.Finding{f})
	default:
		t.BuiltBy = (*report.Signer)(p.Signer)
	}
}
