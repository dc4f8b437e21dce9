package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"proofcell/cmd/internal/repair"
	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/scan"
	"proofcell/internal/version"
	"proofcell/rootfs"
)

// Check returns the input fault, if any, for which [Auditor.Run] would refuse the request.
func (r Request) Check() error { return r.complete() }

// Recheck saves the probe of a server that has not changed since earlier, a report
// on the same request. It builds the image, with dependencies resolved no earlier
// than since. If the artifact, its provenance, the dependencies, the runtime, the
// back end and the rules are those of earlier, it returns that report under today's
// advisories and policy, which may be the very same. Otherwise it returns nil, and
// the server needs a Run.
func (a *Auditor) Recheck(ctx context.Context, request Request, earlier *report.Report, since time.Time) (_ *report.Report, err error) {
	j, err := a.newJob(request)
	if err != nil || !repeatable(earlier) {
		return nil, err
	}
	defer func() { err = j.finish(err) }()
	limited, cancel := context.WithTimeoutCause(ctx, j.Timeout, errTimeout)
	defer cancel()
	if err := j.chooseSandbox(ctx, j.Backends); err != nil {
		return nil, err
	}
	if rank := slices.Index(j.Backends, earlier.Sandbox.Backend); rank < 0 || rank > slices.Index(j.Backends, j.sandbox.Name()) {
		return nil, nil
	}
	facts, err := j.inventory(limited, earlier, since)
	if _, unbuilt := errors.AsType[*rootfs.BuildError](err); unbuilt || errors.As(err, new(*rootfs.IntegrityError)) ||
		errors.As(err, new(*rootfs.MismatchError)) || errors.Is(err, errNoImage) {
		return nil, nil // a Run reports on it
	}
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return nil, nil
	}
	if facts == nil {
		return nil, err
	}
	return j.rematch(earlier, facts)
}

// repeatable reports whether today's rules would give the same report again, which is not so of one that a busy host may have caused.
func repeatable(r *report.Report) bool {
	return r.Audit.Rules == version.Rules && r.Audit.StaticRules == scan.RulesVersion && len(r.Target.Parts) > 0 &&
		!slices.Contains([]report.Cause{report.TimedOut, report.Stopped, report.EventsLost}, r.Cause)
}

// inventory builds the image, and returns what is in it if that is what earlier is about.
func (j *job) inventory(ctx context.Context, earlier *report.Report, since time.Time) (facts *scan.Facts, err error) {
	builder := j.builder(ctx)
	builder.Watcher = j
	if j.image, err = builder.BuildFresh(ctx, j.target, j.options(), since); err != nil || j.image.Digest != earlier.Target.Digest {
		return nil, err
	}
	if p := j.image.Provenance; p.State != earlier.Target.Provenance || p.Reason != earlier.Target.ProvenanceReason || p.TrustedRoot != earlier.Target.TrustedRoot {
		return nil, nil
	}
	if recipe, ok := load[repair.Recipe](j.Host.Store, recipeKind, j.recipeKey()); ok {
		// The server may have needed another runtime, or the dependencies of its day.
		if _, err := (&starter{cells: &cells{job: j}}).prepare(ctx, recipe); err != nil {
			return nil, err
		}
	}
	if facts, err = factsOf(ctx, j.Host.Store, j.image); err != nil || j.image.RuntimeVersion != earlier.Target.Runtime {
		return nil, err
	}
	app := func(parts []report.Part) string { return parts[len(parts)-1].Digest }
	// Two installs of the same versions can differ in their bytes. Versions tell all only if each came from a registry.
	sameVersions := len(j.AllowHosts) == 0 && len(facts.Incomplete) == 0 &&
		slices.EqualFunc(facts.Components, earlier.Dependencies, func(c scan.Component, d report.Dependency) bool {
			return c.Ecosystem == d.Ecosystem && c.Name == d.Name && c.Version == d.Version
		})
	if !sameVersions && app(reportParts(j.image.Parts)) != app(earlier.Target.Parts) {
		return nil, nil
	}
	return facts, nil
}

// rematch returns a copy of earlier with the advisories and the policy applied again, or nil if that does not settle its verdict.
func (j *job) rematch(earlier *report.Report, facts *scan.Facts) (*report.Report, error) {
	if err := j.addAdvisories(facts); err != nil {
		return nil, err
	}
	today, r := j.report, new(*earlier)
	r.Findings, r.Warnings = slices.Clone(earlier.Findings), slices.Clone(earlier.Warnings)
	if today.Audit.Advisories != "" && today.Audit.Advisories >= earlier.Audit.Advisories { // never by older data
		r.Audit.Advisories = today.Audit.Advisories
		r.Findings = append(slices.DeleteFunc(r.Findings, func(f finding.Finding) bool { return f.Class == finding.VulnerableDependency }), today.Findings...)
		r.Coverage.NotRun = append(slices.DeleteFunc(slices.Clone(r.Coverage.NotRun), lacksAdvisories), today.Coverage.NotRun...)
		finding.Identify(cmp.Or(r.Target.Name, r.Target.Ref), r.Findings)
	}
	if j.Accept != nil {
		j.Accept(r, time.Now())
	}
	r.Decide(earlier.Cause, earlier.Reason)
	if earlier.Verdict == report.Fail && r.Verdict != report.Fail {
		return nil, nil // a failing report does not say whether its probe ran to the end
	}
	return r, nil
}

func lacksAdvisories(n report.NotRun) bool {
	return n.Layer == "dependencies" && strings.HasPrefix(n.Reason, "there is no OSV data")
}
