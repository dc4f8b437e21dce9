package audit

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/report"
	"proofcell/probe"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

// build makes the image, in place of any that the job has.
func (j *job) build(ctx context.Context, options rootfs.Options) error {
	defer timed(&j.report.Timings.Build)()
	builder := j.builder(ctx)
	builder.Watcher, builder.Network = j, j.exit.network
	image, err := builder.Build(ctx, j.target, options)
	if err != nil {
		return err
	}
	if err := j.release(); err != nil {
		return errors.Join(err, image.Close())
	}
	j.image = image
	t := &j.report.Target
	t.Digest, t.Name, t.Version, t.Ecosystem = image.Digest, image.Name, image.Version, image.Ecosystem
	t.Runtime, t.Parts, t.Integrity = image.RuntimeVersion, reportParts(image.Parts), image.Integrity
	j.addProvenance(image.Provenance)
	t.LeftOut, t.Changes = image.LeftOut, slices.Concat(j.Changes, image.Notes)
	j.records = nil
	return j.keep(image.Records)
}

// builder downloads in the job's own back end, unless the request named none.
func (j *job) builder(ctx context.Context) *rootfs.Builder {
	builder := j.fastestBuilder(ctx)
	if !j.anyBackend {
		builder.Runner = j.sandbox
	}
	return builder
}

func (a *Auditor) fastestBuilder(ctx context.Context) *rootfs.Builder {
	fastest := sync.OnceValues(func() (*sandbox.Sandbox, error) { return sandbox.Fastest(ctx, a.Host) })
	return &rootfs.Builder{Cache: a.Host.Store, Runner: lazyRunner(fastest), Progress: a.Step}
}

// Compare compares a target with what a certificate says of it, as [rootfs.Builder.Compare] does.
func (a *Auditor) Compare(ctx context.Context, ref string, want rootfs.Certified, skipInstalled bool) (rootfs.Comparison, error) {
	target, err := rootfs.ParseTarget(ref)
	if err != nil {
		return rootfs.Comparison{}, err
	}
	return a.fastestBuilder(ctx).Compare(ctx, target, want, skipInstalled)
}

// A lazyRunner chooses its back end only if the build has something to download.
type lazyRunner func() (*sandbox.Sandbox, error)

func (choose lazyRunner) Run(ctx context.Context, step rootfs.Step) error {
	s, err := choose()
	if err != nil {
		return err
	}
	return s.Run(ctx, step)
}

// Watch implements [rootfs.Watcher], in the back end that the server will get.
func (j *job) Watch(ctx context.Context, step rootfs.Step) (json.RawMessage, error) {
	defer j.scripts.time(&step)()
	var record probe.Record
	err := j.sandbox.RunWatched(ctx, step, func(cell *sandbox.Cell, run func([]string) (string, error)) (err error) {
		record, err = probe.WatchBuild(ctx, cell, *j.Seed, run)
		return err
	})
	data, encodeErr := json.Marshal(record)
	return data, errors.Join(err, encodeErr)
}

func (j *job) keep(records []json.RawMessage) error {
	for _, data := range records {
		var record probe.Record
		if err := json.Unmarshal(data, &record); err != nil {
			return errors.New("the cache holds a damaged record of the build: run `proofcell cache prune --all`")
		}
		j.records = append(j.records, record)
	}
	return nil
}

// unbuilt reports a target that exists and would not install. What its scripts did still counts.
func (j *job) unbuilt(failure *rootfs.BuildError) error {
	if fault.IsInput(failure) && len(failure.Records) == 0 {
		return failure
	}
	t := &j.report.Target
	t.Name, t.Version, t.Digest, t.Integrity = failure.Name, failure.Version, failure.Digest, failure.Integrity
	j.addProvenance(failure.Provenance)
	line, _, _ := strings.Cut(failure.Error(), "\n")
	j.cause, j.obstacle = report.BuildFailed, "the target could not be built: "+inert.Clip(strings.TrimSuffix(line, ":"), 400)
	if mismatch, ok := errors.AsType[*rootfs.MismatchError](failure); ok {
		j.mismatched(mismatch)
	}
	if step, ok := errors.AsType[*rootfs.StepError](failure); ok {
		j.report.Server.Stderr = step.Log
	}
	return j.keep(failure.Records)
}

// mismatched reports a target that cannot be installed as the user's launcher would install it.
func (j *job) mismatched(mismatch *rootfs.MismatchError) {
	j.cause = report.OtherArtifact
	j.obstacle = "what you would run could not be audited: " + inert.Clip(mismatch.Error(), 800)
}

func (j *job) addBuildRecords() {
	r := j.report
	for _, record := range j.records {
		r.Coverage.EventsDropped += record.Dropped
		j.addFindings(record.Findings)
		for _, c := range record.Capabilities {
			if !slices.ContainsFunc(r.Capabilities, func(old finding.Capability) bool { return old.Kind == c.Kind && old.Value == c.Value }) {
				r.Capabilities = append(r.Capabilities, c)
			}
		}
	}
}

// addFindings adds those whose id the report does not have yet.
func (j *job) addFindings(findings []finding.Finding) {
	have := map[string]bool{}
	for _, f := range j.report.Findings {
		have[finding.ID("", f)] = true
	}
	for _, f := range findings {
		if id := finding.ID("", f); !have[id] {
			have[id], j.report.Findings = true, append(j.report.Findings, f)
		}
	}
}
