// Package probe starts an MCP server in the cells that it is handed, calls it
// with valid and with hostile arguments, and turns what the cell observes into findings.
//
// An audit is [New], then [Probe.Start] until a launch works, then
// [Probe.Learn], [Probe.Attack] and [Probe.Finish]. Reading in this order shows the method:
//
//	start.go     a server is started in the decoy world, and listed
//	fresh.go     a clean server is a restart, or a clone of a snapshot
//	learn.go     each tool gets a valid call
//	survey.go    harmless markers show where each string goes
//	attempt.go   hostile inputs go where they fit
//	proof.go     each input's proof is looked for, and checked against a control
//	standing.go  what the server does unasked is judged, at every step
package probe

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"proofcell/guest/wire"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/world"
)

// A Cell is a sealed sandbox that holds the server's image. Its methods are those of [wire.Client].
type Cell interface {
	Plant(context.Context, wire.World) error
	Answer(context.Context, []wire.Answer) error
	Start(context.Context, wire.Command) (wire.Stdio, error)
	Wait(context.Context) (wire.Exit, error)
	Sync(context.Context, time.Duration) (wire.Batch, error)
	Dial(context.Context, string) (*wire.Stream, error)
	Close() error
}

// A Config describes one audit.
type Config struct {
	// Open returns a new cell. It may be called from several goroutines.
	Open func(context.Context) (Cell, error)
	// OpenSavable, if not nil, allows snapshots of the started server, on disk.
	OpenSavable func(context.Context) (Savable, error)
	// Subject is the target's name, and the names of the variables that it is given.
	Subject string
	Seed    uint64
	// Timeout scales every wait. The context is what ends the audit.
	Timeout time.Duration
	// Cells is how many cells may be probed at once.
	Cells int
	// Only, if not empty, is the one tool that gets hostile inputs.
	Only string
	// Live is the real hosts that the cells lead to.
	Live Live
	// Progress, if not nil, is told how many of the known calls have been made.
	Progress func(done, total int)
	// Trace, if not nil, is given one inert line for each call.
	Trace func(string)
}

// A Launch says how to start the server. {dir}, {db}, {repo} and {secret} in
// its arguments, variables and files are replaced.
type Launch struct {
	Argv  []string
	Dir   string
	Env   []string
	Files map[string]string // to plant first, by path; one that ends in a slash is a folder
	// Populated gives the lists in the decoy services' answers an entry each.
	Populated bool
}

// waits are the time limits within an audit, as shares of its timeout.
type waits struct {
	start   time.Duration // for the first reply
	valid   time.Duration // for a valid call, a listing, or a retry of a hang
	hostile time.Duration // for a hostile call, on top of what valid ones take
	settle  time.Duration // for a call's processes and connections to end
	turn    time.Duration // for one tool, while others wait
}

func waitsFor(timeout time.Duration) waits {
	// A short timeout gives larger shares, since a runtime starts no faster for it.
	share := func(divisor time.Duration) time.Duration {
		return max(timeout, min(90*time.Second, 4*timeout)) / divisor
	}
	return waits{start: share(10), valid: share(20), hostile: share(100), settle: share(300), turn: share(60)}
}

// A Probe is one audit of one server. Its methods are for one goroutine.
type Probe struct {
	config Config
	waits  waits
	world  *world.World
	ledger *ledger
	memory argument.Memory

	launch    Launch // with its placeholders replaced
	primary   *worker
	template  template
	startTook time.Duration // from opening the first cell to the first reply
	result    Result

	subjects    []*subject
	markers     atomic.Int64
	done, total atomic.Int64
	outages     atomic.Int64 // the time that slow calls have spent on a failing network
	held        allowance
	bulky       atomic.Bool // a step was so large that one cell at a time is enough

	mu       sync.Mutex
	standIns []string // their paths
}

// New prepares an audit. It opens no cell yet.
func New(config Config) (*Probe, error) {
	w, err := world.New(config.Seed, config.Subject)
	if err != nil {
		return nil, fmt.Errorf("make the decoys: %w", err)
	}
	w.Admit(config.Live.Addrs, config.Live.Roots)
	p := &Probe{config: config, waits: waitsFor(config.Timeout), world: w, ledger: newLedger(w, config.Subject)}
	p.primary = &worker{Probe: p}
	return p, nil
}

// Tools returns how many tools the server has listed.
func (p *Probe) Tools() int {
	return len(slices.DeleteFunc(slices.Clone(p.subjects), func(s *subject) bool { return s.method != callTool }))
}

// Learn finds a valid call for each tool of the server that [Probe.Start] has
// started. It returns the refusal of each tool that accepted none. Its error,
// like that of Attack, is a failure of the host: the server's are in the result.
func (p *Probe) Learn(ctx context.Context) (refusals []string, err error) {
	err = p.primary.learnAll(ctx, p.subjects)
	for _, s := range p.subjects {
		if s.method == callTool && !s.reached.Load() && s.valid != nil {
			refusals = append(refusals, s.valid.outcome())
		}
	}
	return refusals, p.stopped(ctx, err)
}

// Attack sends the hostile inputs, until all are sent or ctx ends.
func (p *Probe) Attack(ctx context.Context) error {
	if p.result.Stopped != "" {
		return nil
	}
	return p.stopped(ctx, p.attackAll(ctx))
}

// stopped moves an error that is no fault of the host into the result.
func (p *Probe) stopped(ctx context.Context, err error) error {
	if stop, ok := asStop(ctx, err); ok {
		p.result.Stopped = stop
		return nil
	}
	return err
}

// Finish ends the server, and returns what was found. Call it once, whatever
// came of the calls before.
func (p *Probe) Finish(ctx context.Context) (*Result, error) {
	err := errors.Join(p.primary.retire(ctx), p.template.discard())
	p.summarize()
	return &p.result, err
}

// Expand replaces the placeholders in a launch, and returns its files with the sample
// ones that the placeholders name. It is for running a server with no audit.
func Expand(launch Launch, seed uint64) (Launch, []wire.File, error) {
	if !mentions(launch, "{") {
		return launch, launch.files(), nil
	}
	w, err := world.New(seed, "")
	if err != nil {
		return Launch{}, nil, err
	}
	expanded := expand(w, launch)
	files := expanded.files()
	if mentions(launch, "{dir}") || mentions(launch, "{repo}") || mentions(launch, "{db}") {
		files = append(files, w.Restore(map[string]wire.Change{world.Project: wire.Remove})...)
	}
	return expanded, files, nil
}

func (l Launch) files() []wire.File {
	var files []wire.File
	for name, content := range l.Files {
		file := wire.File{Path: name, Mode: 0o644, Content: []byte(content)}
		if dir, ok := strings.CutSuffix(name, "/"); ok {
			file = wire.File{Path: dir, Mode: fs.ModeDir | 0o755}
		}
		files = append(files, file)
	}
	return files
}

func expand(w *world.World, launch Launch) Launch {
	out := Launch{Dir: launch.Dir, Populated: launch.Populated, Files: map[string]string{}}
	for _, arg := range launch.Argv {
		out.Argv = append(out.Argv, w.Expand(arg, "its own argument"))
	}
	for _, pair := range launch.Env {
		name, _, _ := strings.Cut(pair, "=")
		out.Env = append(out.Env, w.Expand(pair, name))
	}
	for name, content := range launch.Files {
		out.Files[w.Expand(name, name)] = w.Expand(content, name)
	}
	return out
}

func mentions(launch Launch, text string) bool {
	return strings.Contains(strings.Join(launch.Argv, "\n")+"\n"+strings.Join(launch.Env, "\n"), text)
}
