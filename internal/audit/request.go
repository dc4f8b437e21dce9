package audit

import (
	"cmp"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/cni"
	"proofcell/internal/egress"
	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/launcher"
	"proofcell/internal/report"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

// DefaultTimeout bounds an audit.
const DefaultTimeout = 5 * time.Minute

// A Request asks for one server. A zero field has its default.
type Request struct {
	Target string
	Args   []string
	// Env is K=V from the user. The values reach the running server and nothing else.
	Env []string
	// Settings are K=V that hold no secret, such as a client config's once it is cleaned.
	Settings   []string
	Command    []string
	Bin        string
	Requires   []string
	With       []string
	Base       string
	AllowHosts []string
	Launcher   launcher.Settings
	// Untrusted and Outputs are as in [rootfs.Options].
	Untrusted bool
	Outputs   []string

	// Live lets an audited server reach AllowHosts, as a build and a relayed server always can.
	Live bool
	// Network is where they are dialled from: "host", or "cni:NAME".
	Network string
	// Copies are SRC:DEST, for a relayed server only.
	Copies []string
	// Warn, if not nil, is told what the user must see at once. It may be text from a cell.
	Warn func(string)

	// Backends are those to try, in order, and hold for downloads too. With none
	// named, all are tried, and downloads use the fastest.
	Backends    []string
	RetryWeaker bool
	Limits      wire.Limits // those that the user set, which no repair raises
	Timeout     time.Duration
	Cells       int // probed at once
	Seed        *uint64
	FailOn      finding.Severity
	// Only, if not empty, is the one tool that gets hostile inputs.
	Only string

	DenyLicenses []string
	// Accept, if not nil, marks the findings that a policy accepts.
	Accept func(*report.Report, time.Time)
	// SBOM, if not nil, is written the image's bill of materials.
	SBOM io.Writer

	// These say where the request came from, and go into the report.
	Config, Entry     string
	Changes, Warnings []string
	// Unauditable, if not empty, says why the entry has no target.
	Unauditable string

	target rootfs.Target
	hosts  []egress.Host
	cni    *cni.Config
	copies []copied

	anyBackend bool // none was named
}

// complete checks the request and fills in its defaults.
func (r *Request) complete() (err error) {
	if r.Unauditable == "" {
		if r.target, err = rootfs.ParseTarget(r.Target); err != nil {
			return err
		}
	}
	for _, pair := range slices.Concat(r.Env, r.Settings) {
		if name, _, ok := strings.Cut(pair, "="); !ok || name == "" || strings.ContainsRune(pair, 0) {
			return fault.Input("a variable is not of the form NAME=VALUE: write --env NAME=VALUE, or NAME={secret} for a decoy")
		}
	}
	if len(r.Backends) == 0 {
		r.anyBackend = true
		r.Backends = sandbox.Names()
	}
	if r.Seed == nil {
		r.Seed = new(rand.Uint64N(1 << 48)) // which every JSON reader holds exactly
	}
	r.Timeout, r.FailOn, r.Cells = cmp.Or(r.Timeout, DefaultTimeout), cmp.Or(r.FailOn, finding.High), cmp.Or(r.Cells, runtime.NumCPU())
	switch l := r.Limits; {
	case r.FailOn.Rank() < 0:
		return fault.Input("%q is not a severity: use info, low, medium, high or critical", r.FailOn)
	case r.Timeout < time.Second:
		return fault.Input("a timeout of %s is too short: give at least 1s", r.Timeout)
	case l.Memory != 0 && (l.Memory < 16<<20 || l.Memory > 1<<40):
		return fault.Input("the memory limit must lie between 16MiB and 1TiB: give it with a unit, such as 512m")
	case l.CPUs != 0 && (l.CPUs < 0.01 || l.CPUs > 1024 || math.IsNaN(l.CPUs)):
		return fault.Input("the CPU limit must lie between 0.01 and 1024")
	case l.Tasks != 0 && (l.Tasks < 8 || l.Tasks > 1<<16):
		return fault.Input("the task limit must lie between 8 and 65536")
	}
	return cmp.Or(sandbox.CheckNames(r.Backends), r.checkNetwork(), r.checkCopies())
}

// limits returns the user's limits over the defaults.
func (r *Request) limits() wire.Limits {
	d := sandbox.DefaultLimits()
	return wire.Limits{
		Memory: cmp.Or(r.Limits.Memory, d.Memory), CPUs: cmp.Or(r.Limits.CPUs, d.CPUs),
		Tasks: cmp.Or(r.Limits.Tasks, d.Tasks), Scratch: cmp.Or(r.Limits.Scratch, d.Scratch),
	}
}

func (r *Request) options() rootfs.Options {
	return rootfs.Options{
		With: r.With, Command: r.Command, Base: r.Base, AllowHosts: r.AllowHosts, Bin: r.Bin, Requires: r.Requires,
		Launcher: r.Launcher, Untrusted: r.Untrusted, Outputs: r.Outputs,
	}
}

// shownEnv is the variables as a report may hold them.
func (r *Request) shownEnv() []string {
	shown := slices.Clone(r.Settings)
	for _, pair := range r.Env {
		name, value, _ := strings.Cut(pair, "=")
		if !slices.Contains([]string{"{secret}", "{dir}", "{db}", "{repo}", ""}, value) {
			pair = name
		}
		shown = append(shown, pair)
	}
	return shown
}

func (r *Request) envNames() []string {
	var names []string
	for _, pair := range slices.Concat(r.Settings, r.Env) {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	return names
}

func (r *Request) given() report.Given {
	return report.Given{
		Args: r.Args, Env: r.shownEnv(), Command: r.Command, Bin: r.Bin, Requires: r.Requires,
		With: r.With, Base: r.Base, AllowHosts: r.AllowHosts, Launcher: r.Launcher,
	}
}
