package audit

import (
	"cmp"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/cni"
	"proofcell/internal/egress"
	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/launcher"
	"proofcell/internal/report"
	"proofcell/internal/secret"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

// DefaultTimeout bounds an audit.
const DefaultTimeout = 5 * time.Minute

// A Request asks for one server. A zero field has its default.
type Request struct {
	Target string
	// Launch is the command, arguments and variables. Its secrets reach the running server and nothing else.
	Launch     secret.Launch
	Bin        string
	Requires   []string
	With       []string
	Base       string
	AllowHosts []string
	Launcher   launcher.Settings
	// Untrusted is as in [rootfs.Options].
	Untrusted bool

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
	if r.Launch.Incomplete() && r.Unauditable == "" {
		return fault.Input("%s stands for a value that was left out of a report: give the value, or {secret} for a decoy", secret.Withheld)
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
		With: r.With, Command: r.Launch.Command(), Base: r.Base, AllowHosts: r.AllowHosts, Bin: r.Bin, Requires: r.Requires,
		Launcher: r.Launcher, Untrusted: r.Untrusted,
	}
}

func (r *Request) given() report.Given {
	return report.Given{
		Args: r.Launch.Args(), Env: r.Launch.Env(), Command: r.Launch.Command(), Bin: r.Bin, Requires: r.Requires,
		With: r.With, Base: r.Base, AllowHosts: r.AllowHosts, Launcher: r.Launcher,
	}
}
