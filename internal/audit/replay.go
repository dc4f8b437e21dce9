package audit

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"proofcell/internal/cache"
	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/repair"
	"proofcell/internal/report"
)

// A report may come from anyone, so it cannot pick this host's files, programs
// or addresses. A replay takes those from the user, or from a grant: the note
// that an audit on this host left of what its user chose.
type grant struct {
	Target     string
	With       []string
	Base       string
	AllowHosts []string
	Network    string
}

const grantKind = "grant"

func grantKey(r *report.Report) string {
	given := r.Server.Launch.Given
	return cache.Key(r.Target.Ref, r.Target.Digest, fmt.Sprintf("%q %q %q", given.With, given.Base, given.AllowHosts)+r.Sandbox.Network)
}

// needsGrant reports whether a report names more than a package in the user's registries.
func needsGrant(r *report.Report) bool {
	given := r.Server.Launch.Given
	return !isPackage(r.Target.Ref) || len(given.With)+len(given.AllowHosts)+len(given.Base) > 0
}

func isPackage(ref string) bool {
	return strings.HasPrefix(ref, "npm:") || strings.HasPrefix(ref, "pypi:")
}

func (j *job) remember(ctx context.Context) error {
	if len(j.report.Findings) == 0 || !needsGrant(j.report) {
		return nil
	}
	absolute := func(name string) string {
		if _, err := os.Lstat(name); err == nil {
			name, _ = filepath.Abs(name) // it has just been read
		}
		return name
	}
	return store(ctx, j.Host.Store, grantKind, grantKey(j.report), j.report.Target.Ref, grant{absolute(j.report.Target.Ref), j.With, absolute(j.Base), j.AllowHosts, j.report.Sandbox.Network})
}

// Replay audits a report's target again with the same inputs, as far as one
// finding needs it. What the user sets in request wins over the report. It is
// live only if request says so.
func (a *Auditor) Replay(ctx context.Context, r *report.Report, f finding.Finding, request Request) (*report.Report, error) {
	given := r.Server.Launch.Given
	granted, ok := load[grant](a.Host.Store, grantKind, grantKey(r))
	if !ok && isPackage(r.Target.Ref) {
		granted.Target = r.Target.Ref
	}
	request.Target, request.Base = cmp.Or(request.Target, granted.Target), cmp.Or(request.Base, granted.Base)
	request.With, request.AllowHosts = append(request.With, granted.With...), append(request.AllowHosts, granted.AllowHosts...)
	request.Network = cmp.Or(request.Network, granted.Network)
	switch {
	case request.Network == "" && r.Sandbox.Network != "" && len(request.AllowHosts) > 0:
		return nil, fault.Input("the audit reached its hosts through %s: give that or another with --network", inert.Line(r.Sandbox.Network))
	case request.Target == "":
		return nil, fault.Input("the report was not made on this host, so it cannot choose what to read: give its target (%s) with --target", inert.Line(r.Target.Ref))
	case len(request.With) < len(given.With), request.Base == "" && given.Base != "":
		return nil, fault.Input("the audit added %s from its host: give the same with --with or --base", inert.Line(strings.Join(append(given.With, given.Base), " ")))
	}
	names := request.envNames()
	for _, pair := range given.Env {
		name, _, known := strings.Cut(pair, "=")
		if known {
			request.Settings = append(request.Settings, pair)
		} else if !slices.Contains(names, name) {
			return nil, fault.Input("a report holds no value that was given with --env: add --env %s=VALUE", inert.Line(name))
		}
	}
	request.Args, request.Command, request.Bin, request.Requires = given.Args, given.Command, given.Bin, given.Requires
	request.Launcher = given.Launcher
	request.Seed, request.FailOn, request.DenyLicenses = &r.Audit.Seed, finding.Info, r.Audit.DenyLicenses
	request.Timeout = cmp.Or(request.Timeout, min(max(time.Duration(r.Audit.TimeoutMS)*time.Millisecond, DefaultTimeout), time.Hour))
	if memory := r.Sandbox.Limits.Memory; request.Limits.Memory == 0 && memory > request.limits().Memory {
		request.Limits.Memory = min(memory, repair.MaxMemory)
	}
	if len(f.Evidence.Inputs) > 0 && f.Class.FollowsInput() {
		request.Only = f.Tool
	}
	return a.Run(ctx, request)
}
