// Package report defines an audit's report, gives it its verdict, and writes it in each format.
//
// A report holds a server's text as it came. Each format makes it inert in its own way.
// The user's secrets are taken out of every field but those tagged `secret:"none"`, in which a running server has no say.
package report

import (
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/probe"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

// Schema is the version of the report's format.
const Schema = 1

// A Report is all that an audit of one server found.
type Report struct {
	Schema  int     `json:"schema"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// Cause names the reason for an inconclusive verdict.
	Cause Cause    `json:"cause,omitempty"`
	Score *float64 `json:"score"`
	Risk  string   `json:"risk" secret:"none"`

	Audit        Audit                `json:"audit" secret:"none"`
	Target       Target               `json:"target" secret:"none"`
	Sandbox      Sandbox              `json:"sandbox"`
	Server       Server               `json:"server"`
	Coverage     Coverage             `json:"coverage"`
	Findings     []finding.Finding    `json:"findings"`
	Capabilities []finding.Capability `json:"capabilities"`
	FileChanges  []probe.Change       `json:"file_changes"`
	Counts       probe.Counts         `json:"counts"`
	// Dependencies is all that is installed beside the target.
	Dependencies []Dependency `json:"dependencies,omitempty" secret:"none"`
	// Warnings are about how the server is configured, and what a limit left out.
	Warnings []string `json:"warnings,omitempty"`
	Timings  Timings  `json:"timings_ms"`
}

// Audit says who audited, when and how.
type Audit struct {
	Version   string           `json:"proofcell"`
	Rules     string           `json:"rules"`
	Date      time.Time        `json:"date"`
	Seed      uint64           `json:"seed"`
	FailOn    finding.Severity `json:"fail_on"`
	TimeoutMS int64            `json:"timeout_ms"`
	// Policy is the SHA-256 of the policy file.
	Policy      string `json:"policy,omitempty"`
	StaticRules string `json:"static_rules,omitempty"`
	// DenyLicenses is the deny list, from the flags and the policy.
	DenyLicenses []string `json:"deny_licenses,omitempty"`
	// Advisories is the date of the OSV data.
	Advisories string `json:"advisories,omitempty"`
}

// A Dependency is one version of an installed package.
type Dependency struct {
	Ecosystem string `json:"ecosystem"`
	Name      string `json:"name"`
	Version   string `json:"version"`
	License   string `json:"license,omitempty"` // an SPDX expression
}

// Target is what was audited.
type Target struct {
	Ref       string `json:"ref"`
	Digest    string `json:"digest"`
	Name      string `json:"name,omitempty"`
	Version   string `json:"version,omitempty"`
	Ecosystem string `json:"ecosystem,omitempty"`
	Runtime   string `json:"runtime,omitempty"`
	// Manifest is the file, relative to the target's root, that declares it.
	Manifest string `json:"manifest,omitempty"`
	// Parts are the image's, with their digests.
	Parts      []rootfs.Part `json:"parts,omitempty"`
	Integrity  string        `json:"integrity,omitempty"`
	Provenance string        `json:"provenance,omitempty"`
	// BuiltBy is set if Provenance is "verified", and ProvenanceReason if it is "unverified".
	BuiltBy          *rootfs.Signer `json:"built_by,omitempty"`
	ProvenanceReason string         `json:"provenance_reason,omitempty"`
	// TrustedRoot is the digest of the root that took the place of Sigstore's public one.
	TrustedRoot string `json:"trusted_root,omitempty"`
	// Entry is the server's name in the client config that Config names.
	Entry  string `json:"entry,omitempty"`
	Config string `json:"config,omitempty"`
	// LeftOut lists the files that did not go in, and Changes all else that differs from what was given.
	LeftOut []string `json:"left_out,omitempty"`
	Changes []string `json:"changes,omitempty"`
}

// Sandbox is how the server was confined.
type Sandbox struct {
	Backend string            `json:"backend" secret:"none"`
	Skipped []sandbox.Skipped `json:"skipped" secret:"none"`
	// Abandoned lists the back ends that work here and that the server failed in, under --retry-weaker.
	Abandoned []sandbox.Skipped `json:"abandoned,omitempty"`
	// Limits has only those that were enforced.
	Limits   wire.Limits `json:"limits"`
	Overhead int64       `json:"overhead_bytes,omitempty"`
	Landlock bool        `json:"landlock,omitempty"`
	Jailed   *bool       `json:"jailed,omitempty"` // only for Firecracker
	// MemoryPolled says that a watchdog held the memory limit, for lack of a cgroup.
	MemoryPolled bool `json:"memory_polled,omitempty"`
	// Live lists the real destinations, as NAME:PORT, that the running server was allowed to reach.
	Live []string `json:"live,omitempty" secret:"none"`
	// Network is what the tunnel's host side was attached to, such as "cni:NAME". Empty is the host's own.
	Network string `json:"network,omitempty" secret:"none"`
}

// Server is what ran.
type Server struct {
	probe.Server
	Launch Launch `json:"launch" secret:"none"`
	// Stderr is the end of its output, if the audit is inconclusive.
	Stderr string `json:"stderr,omitempty"`
}

// Launch is how the server was started: the way that worked, or else the last one tried.
type Launch struct {
	Argv []string `json:"argv"`
	Dir  string   `json:"dir"`
	// Env has K=V, but only the name of a variable whose value the user gave.
	Env     []string `json:"env,omitempty"`
	Repairs []string `json:"repairs,omitempty"`
	// Given is what the user asked for, for a replay.
	Given Given `json:"given"`
}

// Given is the part of a command line that shapes the image and the launch.
type Given struct {
	Args       []string `json:"args,omitempty"`
	Env        []string `json:"env,omitempty"` // as in Launch
	Command    []string `json:"command,omitempty"`
	Bin        string   `json:"bin,omitempty"`
	Requires   []string `json:"requires,omitempty"`
	With       []string `json:"with,omitempty"`
	Base       string   `json:"base,omitempty"`
	AllowHosts []string `json:"allow_hosts,omitempty"`
	// Launcher is what the entry in a config or a list says about the install.
	Launcher launcher.Settings `json:"launcher,omitzero"`
}

// Coverage is what was and was not tested.
type Coverage struct {
	probe.Coverage
	Unreached []string `json:"unreached,omitempty"`
	// NotRun lists the layers that did not run, or not to their end.
	NotRun []NotRun `json:"layers_not_run" secret:"none"`
}

// NotRun is a layer that says nothing about the target.
type NotRun struct {
	Layer  string `json:"layer"`
	Reason string `json:"reason"`
}

// Timings are in milliseconds.
type Timings struct {
	Build   int64 `json:"build"`
	Sandbox int64 `json:"sandbox"`
	Start   int64 `json:"start"`
	Probe   int64 `json:"probe"`
	Total   int64 `json:"total"`
}

// Title names the report's subject as it was asked for.
func (r *Report) Title() string { return r.named(r.Target.Ref) }

// Heading names the report's subject as it was audited.
func (r *Report) Heading() string { return r.named(Release(r.Target.Ref, r.Target.Version)) }

func (r *Report) named(target string) string {
	if r.Target.Entry != "" && target != "" {
		return r.Target.Entry + " (" + target + ")"
	}
	return r.Target.Entry + target
}

var packageName = lazy.Regexp(`^(npm:@?[^@]+|pypi:[^@<>=!~]+)`)

// Release returns a package's reference with the version that was audited in place of any tag or range. Other references are unchanged.
func Release(ref, version string) string {
	name := packageName().FindString(ref)
	if name == "" || version == "" {
		return ref
	}
	return name + "@" + version
}
