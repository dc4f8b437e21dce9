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

	"proofcell/cmd/internal/repair"
	"proofcell/internal/cache"
	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/report"
	"proofcell/internal/secret"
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

// configKey is for the note of which config on this host has the variables that a report withholds.
func configKey(r *report.Report) string {
	return cache.Key("config", r.Target.Digest, r.Target.Config, r.Target.Entry)
}

func (j *job) remember(ctx context.Context) error {
	r := j.report
	if len(r.Findings) == 0 {
		return nil
	}
	if j.Config != "" && j.Launch.Private() {
		if err := replace(ctx, j.Host.Store, grantKind, configKey(r), r.Target.Ref, absolute(j.Config)); err != nil {
			return err
		}
	}
	if !needsGrant(r) {
		return nil
	}
	granted := grant{absolute(r.Target.Ref), j.With, absolute(j.Base), j.AllowHosts, r.Sandbox.Network}
	return store(ctx, j.Host.Store, grantKind, grantKey(r), r.Target.Ref, granted)
}

func absolute(name string) string {
	if _, err := os.Lstat(name); err == nil {
		name, _ = filepath.Abs(name) // it has just been read
	}
	return name
}

// configVariables reads a report's private variables from its config again, if that was audited on this host.
func (a *Auditor) configVariables(r *report.Report) []secret.Variable {
	file, ok := load[string](a.Host.Store, grantKind, configKey(r))
	if !ok {
		return nil
	}
	entries, err := readConfigs([]string{file}, r.Target.Entry)
	if err != nil {
		return nil // the user is asked for them
	}
	return entries[0].Private
}

// replayLaunch returns a report's launch with what the user has given again in place of its parts.
// An argument's secret that was not given again becomes a decoy, and the second result says whether one did.
func replayLaunch(given report.Given, configured []secret.Variable, again secret.Launch) (secret.Launch, bool, error) {
	guessed := false
	withDecoy := func(text string) string {
		guessed = guessed || strings.Contains(text, secret.Withheld)
		return strings.ReplaceAll(text, secret.Withheld, secret.Decoy)
	}
	var parts secret.Parts
	if len(again.Command()) == 0 {
		for _, word := range given.Command {
			parts.Command = append(parts.Command, withDecoy(word))
		}
	}
	if len(again.Args()) == 0 {
		for _, arg := range given.Args {
			parts.Args = append(parts.Args, withDecoy(arg))
		}
	}
	for _, pair := range given.Env {
		name, _, shown := strings.Cut(pair, "=")
		inConfig := slices.IndexFunc(configured, func(v secret.Variable) bool { return v.Name == name })
		switch {
		case slices.Contains(again.Names(), name):
		case shown:
			parts.Settings = append(parts.Settings, withDecoy(pair))
		case inConfig >= 0:
			parts.Variables = append(parts.Variables, configured[inConfig])
		default:
			return secret.Launch{}, false, fault.Input("a report holds no value that may be a secret: add --env %s=VALUE", inert.Line(name))
		}
	}
	return secret.Split(parts).With(again), guessed, nil
}

// Replay audits a report's target again with the same inputs, as far as one
// finding needs it. What the user sets in request wins over the report. It is
// live only if request says so. guessed says that a decoy stood in for a withheld argument.
func (a *Auditor) Replay(ctx context.Context, r *report.Report, f finding.Finding, request Request) (_ *report.Report, guessed bool, err error) {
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
		return nil, false, fault.Input("the audit reached its hosts through %s: give that or another with --network", inert.Line(r.Sandbox.Network))
	case request.Target == "":
		return nil, false, fault.Input("the report was not made on this host, so it cannot choose what to read: give its target (%s) with --target", inert.Line(r.Target.Ref))
	case len(request.With) < len(given.With), request.Base == "" && given.Base != "":
		return nil, false, fault.Input("the audit added %s from its host: give the same with --with or --base", inert.Line(strings.Join(append(given.With, given.Base), " ")))
	}
	request.Launch, guessed, err = replayLaunch(given, a.configVariables(r), request.Launch)
	if err != nil {
		return nil, false, err
	}
	request.Bin, request.Requires = given.Bin, given.Requires
	request.Launcher = given.Launcher
	request.Seed, request.FailOn, request.DenyLicenses = &r.Audit.Seed, finding.Info, r.Audit.DenyLicenses
	request.Timeout = cmp.Or(request.Timeout, min(max(time.Duration(r.Audit.TimeoutMS)*time.Millisecond, DefaultTimeout), time.Hour))
	if memory := r.Sandbox.Limits.Memory; request.Limits.Memory == 0 && memory > request.limits().Memory {
		request.Limits.Memory = min(memory, repair.MaxMemory)
	}
	if len(f.Evidence.Inputs) > 0 && f.Class.FollowsInput() && !secret.Redacted(f.Tool) {
		request.Only = f.Tool
	}
	again, err := a.Run(ctx, request)
	return again, guessed, err
}
