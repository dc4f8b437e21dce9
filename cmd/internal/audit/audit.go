// Package audit is the pipeline: a target goes in, and a report comes out.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/report"
	"proofcell/internal/scan"
	"proofcell/internal/secret"
	"proofcell/internal/version"
	"proofcell/probe"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

// An Auditor audits servers on one host. It is safe for concurrent use if its fields are.
type Auditor struct {
	Host sandbox.Host
	// Step and Count, if not nil, are told of the progress.
	Step  func(string)
	Count func(done, total int)
	// Trace, if not nil, is given a line for each call.
	Trace func(string)
}

// A job is one audit.
type job struct {
	*Auditor
	Request
	report *report.Report
	// redactor is for all that the running server has a say in.
	redactor *secret.Redactor

	sandbox  *sandbox.Sandbox
	holds    []func() error // on each sandbox that it has had
	image    *rootfs.Image
	records  []probe.Record // of the build
	scanning *scanning
	exit     exit
	scripts  scriptClock

	// What kept the probe from running to its end, if anything.
	cause    report.Cause
	obstacle string
}

var errTimeout = fmt.Errorf("the time ran out: %w", context.DeadlineExceeded)

// Run audits one server. Whatever the server does is in the report. An error is
// bad input, for which [fault.IsInput] holds, or a failure of the host.
func (a *Auditor) Run(ctx context.Context, request Request) (_ *report.Report, err error) {
	began := time.Now()
	j, err := a.newJob(request)
	if err != nil {
		return nil, err
	}
	defer func() { err = j.finish(err) }()

	limited, cancel := context.WithTimeoutCause(ctx, j.Timeout, errTimeout)
	defer cancel()
	if j.Unauditable != "" {
		j.cause, j.obstacle = report.Unauditable, j.Unauditable
	} else if err := j.audit(ctx, limited); err != nil {
		return nil, err
	}
	if err := j.addStatic(); err != nil {
		return nil, err
	}

	r := j.report
	j.addBuildRecords()
	finding.Identify(cmp.Or(r.Target.Name, r.Target.Ref), r.Findings)
	scan.Link(r.Findings)
	if j.Accept != nil {
		j.Accept(r, began)
	}
	r.Decide(j.cause, j.obstacle)
	if err := j.scripts.starved(r); err != nil {
		return nil, err
	}
	if r.Verdict != report.Inconclusive && j.cause == "" {
		r.Server.Stderr = ""
	}
	j.redactor.Fields(r)
	r.Timings.Total = time.Since(began).Milliseconds()
	return r, j.remember(ctx)
}

// audit builds, scans and probes until limited ends. The end of ctx is an interruption.
func (j *job) audit(ctx, limited context.Context) (err error) {
	if err := j.chooseSandbox(ctx, j.Backends); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.detach()) }()
	if err := j.attach(ctx); err != nil {
		return err
	}
	err = j.build(limited, j.options())
	if err == nil {
		j.startScan(limited)
		err = j.probe(limited)
	}
	for err == nil && j.RetryWeaker && j.failedToStart() && j.weaken(limited) {
		err = j.probe(limited)
	}
	wrongHash, tampered := errors.AsType[*rootfs.IntegrityError](err)
	mismatch, mismatched := errors.AsType[*rootfs.MismatchError](err)
	switch failure, unbuilt := errors.AsType[*rootfs.BuildError](err); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case j.sandbox.Killed() != nil:
		return j.sandbox.Killed()
	case err != nil && limited.Err() != nil:
		j.cause, j.obstacle = report.TimedOut, "the time ran out before the server was probed; a longer --timeout would help"
	case fault.IsHost(err):
		return err
	case tampered:
		j.tampered(wrongHash)
	case unbuilt:
		return j.unbuilt(failure)
	case mismatched:
		j.mismatched(mismatch)
	default:
		return err
	}
	return nil
}

func (a *Auditor) newJob(request Request) (*job, error) {
	if err := request.complete(); err != nil {
		return nil, err
	}
	r := &report.Report{
		Schema: report.Schema,
		Audit: report.Audit{
			Version: version.String(), Rules: version.Rules, Date: time.Now().UTC().Truncate(time.Second),
			Seed: *request.Seed, FailOn: request.FailOn, TimeoutMS: request.Timeout.Milliseconds(),
		},
		Target:   report.Target{Ref: cmp.Or(request.target.String(), request.Target), Entry: request.Entry, Config: request.Config, Changes: request.Changes},
		Warnings: request.Warnings,
	}
	r.Server.Launch.Given = request.given()
	return &job{Auditor: a, Request: request, report: r, redactor: request.Launch.Redactor()}, nil
}

// finish gives back all that the job holds, and returns err with any remedy that the host needs.
func (j *job) finish(err error) error {
	err = errors.Join(err, j.release())
	for _, release := range j.holds {
		err = errors.Join(err, release())
	}
	err = j.redactor.Error(err)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w\nthe disk of %s is full: free some of it, as `proofcell cache prune` does, or set PROOFCELL_HOME to a folder on another", err, j.Host.Store.Home())
	}
	return err
}

// release closes the image.
func (j *job) release() error {
	j.stopScan()
	if j.image == nil {
		return nil
	}
	return j.image.Close()
}

func (j *job) step(format string, args ...any) {
	if j.Step != nil {
		j.Step(inert.Line(j.redactor.Text(fmt.Sprintf(format, args...))))
	}
}

// tracer returns what the probe tells of each call, or nil.
func (j *job) tracer() func(string) {
	if j.Trace == nil {
		return nil
	}
	return func(line string) { j.Trace(j.redactor.Text(line)) }
}

// timed adds the time until its result is called to a timing.
func timed(timing *int64) func() {
	began := time.Now()
	return func() { *timing += time.Since(began).Milliseconds() }
}
