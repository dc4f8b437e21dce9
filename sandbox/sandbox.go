// Package sandbox opens sealed cells on one of three back ends: a Firecracker
// microVM, gVisor embedded in this binary, or namespaces with seccomp.
//
// [Choose] picks a back end by what the host has, before any target is
// involved. [Sandbox.Open] then gives a [Cell]: an agent that has mounted an
// image and shown that loopback is its only network. The agent is the same on
// every back end, so a back end only has to start it and end it.
//
// The binary in [Host] is the agent and gVisor too, so its main must begin as
// that of cmd/proofcell does.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"proofcell/guest/wire"
	"proofcell/internal/cache"
	"proofcell/internal/fault"
	"proofcell/internal/journal"
	"proofcell/internal/watchdog"
	"proofcell/rootfs"
)

// The back ends' names.
const (
	Firecracker = "firecracker"
	GVisor      = "gvisor"
	Seccomp     = "seccomp"
)

// Names lists the back ends from the strongest to the weakest.
func Names() []string { return []string{Firecracker, GVisor, Seccomp} }

// DefaultLimits returns the limits of an audit's cell.
func DefaultLimits() wire.Limits {
	return wire.Limits{Memory: 256 << 20, CPUs: 1, Tasks: 64, Scratch: 64 << 20}
}

// A Host is what the back ends need of this machine.
type Host struct {
	Store      *cache.Store
	Executable string // the static proofcell binary
	Kernel     string // the guest kernel, if not the installed one
	Crowded    bool   // its cells will keep most cores busy
}

// A backend starts agents.
type backend interface {
	// boot starts an agent. Whatever it takes, it records in b.run or b.undo.
	boot(ctx context.Context, b *boot) error
	// dependencies are the files whose change calls for a new trial.
	dependencies() []string
	// remedy says what to try after a failed trial.
	remedy() string
}

// A boot is one start of an agent.
type boot struct {
	agent     rootfs.Part
	parts     []rootfs.Part
	run       *journal.Run
	partCache *partCache
	cold      bool // it needs no template, having a shape that no other cell has
	savable   bool
	from      string // the folder of a snapshot to restore
	sharing

	// The back end fills in the rest.
	setup       wire.Setup
	client      *wire.Client // of an agent that has greeted
	conn        *agentConn   // under the client
	killed      func() bool  // from outside; for when conn has broken
	direct      *directPipes // nil in a microVM
	save        func(ctx context.Context, dir string) error
	enforced    Enforced          // what the host holds the cell to
	group       cgroupCounters    // the cgroup that does, if any
	watchdog    watchdog.Watchdog // for gVisor, where the cgroup does not hold memory
	diagnostics func() string     // the end of the console or log
	background  errgroup.Group    // what may go on during the setup, and must end before the cell is used
	undo        []func() error
}

// cgroupCounters count what a cgroup has refused.
type cgroupCounters interface {
	OOMKills() int
	TaskRefusals() int
}

// A Sandbox is a back end that is known to work here. It is safe for concurrent use.
type Sandbox struct {
	name      string
	host      Host
	backend   backend
	partCache partCache
	killed    atomic.Pointer[error]
}

// Name returns the back end's name.
func (s *Sandbox) Name() string { return s.name }

// Skipped is a back end that the host cannot run.
type Skipped struct {
	Backend string `json:"backend"`
	Reason  string `json:"reason"`
}

// CheckNames returns a [fault.Input] unless names is a list of back ends.
func CheckNames(names []string) error {
	if len(names) == 0 {
		return fault.Input("no back end was named: use one or more of %s", strings.Join(Names(), ", "))
	}
	for _, name := range names {
		if !slices.Contains(Names(), name) {
			return fault.Input("%q is not a back end: use one or more of %s", name, strings.Join(Names(), ", "))
		}
	}
	return nil
}

// Choose returns the first of the named back ends that works on this host, and
// those before it that do not. It first removes what killed runs left behind.
func Choose(ctx context.Context, host Host, names []string) (*Sandbox, []Skipped, error) {
	if err := CheckNames(names); err != nil {
		return nil, nil, err
	}
	// What cannot be removed now stays recorded, and must not stop this run.
	_, _ = journal.Sweep(host.Store.Home()), host.Store.Sweep()
	var skipped []Skipped
	for _, name := range names {
		s, err := try(ctx, host, name, false)
		switch {
		case err == nil:
			return s, skipped, nil
		case ctx.Err() != nil:
			return nil, nil, context.Cause(ctx)
		case fault.IsInput(err), fault.IsHost(err): // a transient failure must not weaken the cell
			return nil, nil, err
		}
		skipped = append(skipped, Skipped{name, err.Error()})
	}
	message := "no back end works on this host; `proofcell doctor` says more"
	for _, s := range skipped {
		message += fmt.Sprintf("\n%s: %s", s.Backend, s.Reason)
	}
	return nil, skipped, errors.New(message)
}

// Try is [Choose] for one back end, with a new trial whatever the last one said.
func Try(ctx context.Context, host Host, name string) (*Sandbox, error) {
	if err := CheckNames([]string{name}); err != nil {
		return nil, err
	}
	return try(ctx, host, name, true)
}
