package audit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"proofcell/internal/report"
	"proofcell/probe"
)

// probe starts the server and attacks it.
func (j *job) probe(ctx context.Context) error {
	c := &cells{job: j, limits: j.limits()}
	p, err := probe.New(probe.Config{
		Open: c.open, OpenSavable: c.openSavable(), Seed: *j.Seed, Timeout: j.Timeout, Cells: j.Cells, Only: j.Only, Progress: j.Count, Trace: j.tracer(),
		Subject: j.image.Name + " " + strings.Join(j.Launch.Names(), " "), Live: j.live(),
	})
	if err != nil {
		return err
	}
	r := j.report
	s := &starter{cells: c, probe: p}
	err = s.start(ctx)
	stop := timed(&r.Timings.Probe)
	if err == nil && j.cause == "" {
		j.step("probing its tools (%d)", p.Tools())
		err = s.learn(ctx)
	}
	if err == nil && j.cause == "" {
		err = p.Attack(ctx)
	}
	result, finishErr := p.Finish(ctx)
	stop()

	server := reportServer(result.Server)
	server.Launch, server.Stderr = r.Server.Launch, r.Server.Stderr
	r.Server, r.Coverage, r.FileChanges, r.Counts = server, reportCoverage(result.Coverage), reportChanges(result.Changes), report.Counts(result.Counts)
	r.Capabilities, r.Warnings = result.Capabilities, slices.Concat(r.Warnings, result.Warnings)
	j.addFindings(result.Findings)
	if j.cause == "" {
		r.Server.Stderr = result.Stderr
	}
	if result.Stopped != "" {
		j.cause, j.obstacle = report.Stopped, "the probe stopped early: "+result.Stopped
		if ctx.Err() != nil {
			j.cause = report.TimedOut
		}
	}
	return errors.Join(err, finishErr)
}
