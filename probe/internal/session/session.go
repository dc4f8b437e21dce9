package session

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/mcp"
	"proofcell/probe/internal/trace"
	"proofcell/probe/internal/world"
)

// A Target is what the sessions of one audit share. Its functions may be called from several goroutines.
type Target struct {
	Open        func(context.Context) (Cell, error)
	OpenSavable func(context.Context) (Savable, error) // nil if there may be no snapshot
	World       *world.World
	// Routes, if not nil, suggests further paths for a port that answers 404 at the usual ones.
	Routes func() []string
	Waits  Waits
	Client mcp.Options
	Lens   wire.Lens
	// Launch has its placeholders replaced. It may change only while no server runs.
	Launch Launch
	// Services are the database engines that the cells hold. They may change only with the launch.
	Services []wire.Service
	// Live says that the cells lead to real hosts.
	Live bool

	Observe  func(*trace.Trace)             // is given every trace
	Relisted func(context.Context, Listing) // is given each later listing of the tools
	Log      func(string)                   // if not nil, is given one inert line for each call

	StandIns    StandIns
	Sought      Sought
	Starts      atomic.Int64 // servers that were started anew
	Restarts    atomic.Int64 // servers that were lost
	Clones      atomic.Int64 // servers that came from a snapshot
	Browser     Browser
	template    template
	httpAddr    netip.AddrPort // where the first server of the launch took MCP requests, if not on its standard streams
	needRepeats sync.Map       // the signs that a scenario has failed to show without its repeated calls
	lensless    atomic.Bool    // the server has failed to start in the lens
}

// Output runs a launch that is not expected to serve, such as a call for help,
// and returns what it prints. What it does counts as part of the start.
func (t *Target) Output(ctx context.Context) string {
	cell, err := t.Open(ctx)
	if err != nil {
		return ""
	}
	start := New(t)
	if start.boot(ctx, cell) != nil {
		return ""
	}
	s := start.server
	_ = s.stdin.Close() // a server that ignores the argument then ends too
	s.exited(ctx, t.Waits.Valid)
	wait, cancel := context.WithTimeout(ctx, t.Waits.Settle)
	defer cancel()
	_, _ = s.stdio.Call(wait, "ping", nil) // returns once all its output has been read
	printed := start.Observe(ctx, finding.Start).Log
	_ = s.close() // the next cell meets the same fault of the host, if it is one
	return printed
}

// A StartError says why a launch gave no server to probe. Its text is the server's.
type StartError struct {
	Cause  string
	Exit   *wire.Exit // nil if it was still running
	Output string     // both ends of its standard error, then its stray standard output
	// Missing lists the programs that it called and the image lacks.
	Missing []string
	// Hosts lists those that it connected to.
	Hosts []string
	// Answered says that it spoke MCP, but listed nothing or failed to list.
	Answered bool
	// NoEndpoint says that it opened a port, which answered only 404.
	NoEndpoint bool
}

func (e *StartError) Error() string { return e.Cause }

const maxHosts = 500 // in a StartError

// A Stop is an error that ends the attack early, through no fault of the host.
type Stop string

func (s Stop) Error() string { return string(s) }

// Describe words the error of a request.
func Describe(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no reply came in time"
	}
	return err.Error()
}

// A Session has at most one server at a time. Its methods are for one goroutine.
type Session struct {
	// Stderr is the end of what the last server that was closed wrote there.
	Stderr string

	target   *Target
	scenario trace.Scenario     // how its servers start
	sink     func(*trace.Trace) // is given its traces
	relist   func()             // if not nil, the session is scripted
	private  bool               // it plays an experiment, of which the rest of the audit learns nothing
	server   *server
	failed   error // of the host, while a cell was being closed
}

// New returns a session that has no server yet.
func New(target *Target) *Session {
	return &Session{target: target, sink: func(t *trace.Trace) { target.Observe(t) }}
}

// A Greeting is what a first start has shown.
type Greeting struct {
	mcp.Server
	Client *mcp.Client
	HTTP   bool
	Took   time.Duration // from opening the cell to the first reply
}

// Start starts the first server of a launch. The server's own failure is a [*StartError].
func (s *Session) Start(ctx context.Context) (Greeting, error) {
	began := time.Now()
	cell, err := s.target.Open(ctx)
	if err != nil {
		return Greeting{}, err
	}
	opening := time.Since(began)
	err = s.startIn(ctx, cell)
	failure, failed := errors.AsType[*StartError](err)
	if failed && strings.Contains(failure.Output, wire.LensDir) && !s.target.lensless.Swap(true) {
		g, err := s.Start(ctx)
		s.target.lensless.Store(err == nil) // else the lens was not to blame
		return g, err
	}
	if err != nil {
		return Greeting{}, err
	}
	g := s.Greeting()
	g.Took = time.Since(began)
	s.target.httpAddr = s.server.addr
	s.target.template.asked = 0
	// A clone needs a cell too, so it gains only where the server's own start weighs more.
	s.target.template.usable = s.target.OpenSavable != nil && !g.HTTP && g.Took > 2*opening
	return g, nil
}

// Greeting returns what the running server has said of itself.
func (s *Session) Greeting() Greeting {
	return Greeting{Server: s.server.info, Client: s.server.client, HTTP: s.server.http != nil}
}

// Failure explains why the running server is of no use, from the last trace of its start.
func (s *Session) Failure(ctx context.Context, cause string, last *trace.Trace) *StartError {
	failure := &StartError{Cause: cause}
	if s.server.exited(ctx, 0) {
		failure.Cause = "it ended with " + s.server.exit.String()
		failure.Exit = &s.server.exit
	}
	failure.Output = s.server.log.ends()
	if last.Aside.Stray != "" {
		failure.Output += "\n" + trace.Head(last.Aside.Stray, 16<<10)
	}
	for _, e := range last.Events {
		host := trace.HostOf(e)
		if trace.ToDecoy(e) && len(failure.Hosts) < maxHosts && !slices.Contains(failure.Hosts, host) {
			failure.Hosts = append(failure.Hosts, host)
		}
	}
	return failure
}

// An ID tells one run of the server from another. The zero value stands for none.
type ID struct{ server *server }

// ID identifies the running server.
func (s *Session) ID() ID { return ID{s.server} }

// Running reports whether the session has a server.
func (s *Session) Running() bool { return s.server != nil }

// Calls returns how many calls the running server has had.
func (s *Session) Calls() int {
	if s.server == nil {
		return 0
	}
	return s.server.calls
}

// Err returns the host's failures to close the cells of lost servers.
func (s *Session) Err() error { return s.failed }

// Observe records a phase that has no call.
func (s *Session) Observe(ctx context.Context, phase finding.Phase) *trace.Trace {
	t := &trace.Trace{Origin: trace.Origin{Phase: phase}, Observation: s.server.observe(ctx, 0)}
	s.record(t)
	return t
}

// A Listing is one reading of a server's tools.
type Listing struct {
	mcp.Listing[mcp.Tool]
	Err error
	// Ended says that the server is gone, which is the next call's to find.
	Ended bool
	// First is for the caller to note how this run of the server first listed each tool. A clone inherits it.
	First map[string]string
}

// Tools lists the running server's tools.
func (s *Session) Tools(ctx context.Context) Listing {
	s.server.sinceListing = 0
	s.server.listed = true
	tools, err := s.server.client.Tools(ctx)
	ended := errors.Is(err, mcp.ErrEnded) || s.server.exited(ctx, 0)
	return Listing{Listing: tools, Err: err, Ended: ended, First: s.server.tools}
}

// Relist lists the tools again for [Target.Relisted], if a server runs.
func (s *Session) Relist(ctx context.Context) {
	if s.server == nil {
		return
	}
	if s.scripted() {
		s.relist()
		return
	}
	bounded, cancel := context.WithTimeout(ctx, s.target.Waits.Valid)
	defer cancel()
	s.target.Relisted(bounded, s.Tools(bounded))
	s.ObserveListing(ctx)
}

// ObserveListing records what a server did to list its offers, which would otherwise pass for the next call's doing.
func (s *Session) ObserveListing(ctx context.Context) {
	if ctx.Err() == nil && s.Lingers(ctx) {
		s.Observe(ctx, finding.Listing)
	}
}

// Retire lists the server's tools one last time, lets it exit, and records what it does then.
func (s *Session) Retire(ctx context.Context) error {
	if s.server != nil && ctx.Err() == nil {
		s.Relist(ctx)
		s.server.reportLines(ctx, s.target.Waits)
		s.server.history = s.server.history.Then(trace.Step{Action: trace.EndInput})
		_ = s.server.stdin.Close() // it may have ended
		s.server.exited(ctx, s.target.Waits.Settle/10)
		s.Observe(ctx, finding.Exit)
	}
	return s.Drop()
}

// Drop ends the server at once.
func (s *Session) Drop() error {
	server := s.server
	if server == nil {
		return nil
	}
	s.server = nil
	if !s.scripted() {
		s.Stderr = server.stderr()
	}
	return server.close()
}

// lose drops a server that has ended or hangs, unless a script may still need its cell.
func (s *Session) lose() {
	if s.scripted() {
		s.server.lost = true
		return
	}
	s.failed = errors.Join(s.failed, s.Drop())
	s.target.Restarts.Add(1)
}
