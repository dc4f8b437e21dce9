package probe

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/inert"
	"proofcell/internal/mcp"
	"proofcell/internal/mcp/streamable"
	"proofcell/probe/internal/world"
)

// A server is one run of the target, in a cell of its own.
type server struct {
	cell   Cell
	client *mcp.Client // the one in use
	stdio  *mcp.Client
	http   *streamable.Transport // nil unless client is on it
	stdin  io.Closer
	log    *log
	info   mcp.Server
	tools  map[string]string // as it first listed them

	ended chan struct{}
	exit  wire.Exit // set before ended closes

	down     bool // the decoy network is failing
	standIns int  // how many are planted
	calls    int  // since the tools were last listed
	total    int  // calls
}

const (
	maxFreshLog = 1 << 20 // of standard error that waits to be searched
	logEnd      = 8 << 10 // what is kept of each end
)

// A log is a server's standard error.
type log struct {
	tail *inert.Tail
	done chan struct{}

	mu      sync.Mutex
	head    []byte
	total   int
	fresh   []byte
	overlap int // of fresh, what was handed out before
	dropped bool
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.head, l.total = append(l.head, p[:min(len(p), logEnd-len(l.head))]...), l.total+len(p)
	if len(l.fresh) < maxFreshLog {
		l.fresh = append(l.fresh, p...)
	} else {
		l.dropped = true
	}
	return l.tail.Write(p)
}

// ends returns the log's start and its end. The cause of a crash often stands above a long trace.
func (l *log) ends() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.total <= logEnd {
		return l.tail.String()
	}
	head := l.head[:min(len(l.head), l.total-logEnd)]
	return string(head[:bytes.LastIndexByte(head, '\n')+1]) + "…\n" + l.tail.String()
}

// take returns what is new, after the last few bytes of what is not, so that a
// secret cut in two is found.
func (l *log) take() (text string, dropped bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.fresh) == l.overlap {
		return "", false
	}
	text, dropped = string(l.fresh), l.dropped
	l.fresh = slices.Clone(l.fresh[max(0, len(l.fresh)-32):])
	l.overlap, l.dropped = len(l.fresh), false
	return text, dropped
}

type opener func(context.Context) (Cell, error)

func newServer(cell Cell) *server {
	return &server{cell: cell, tools: map[string]string{}, ended: make(chan struct{}), log: &log{tail: inert.NewTail(logEnd), done: make(chan struct{})}}
}

// boot starts the server in a new cell with the decoy world. A program that
// cannot be run gives a [*StartError].
func (p *Probe) boot(ctx context.Context, open opener) (_ *server, err error) {
	cell, err := open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, cell.Close())
		}
	}()
	s := newServer(cell)
	decoys := p.world.Plant()
	decoys.Patience, decoys.Files = p.waits.settle, append(decoys.Files, p.newStandIns(s)...)
	if err := errors.Join(cell.Plant(ctx, decoys), cell.Answer(ctx, p.answers())); err != nil {
		return nil, err
	}
	stdio, err := s.start(ctx, p.launch, p.world.Env)
	if failure, ok := errors.AsType[*wire.AgentError](err); ok {
		return nil, &StartError{Cause: "it could not be started: " + failure.Message}
	} else if err != nil {
		return nil, err
	}
	s.attach(ctx, stdio, mcp.New(stdio.Stdin, stdio.Stdout, p.clientOptions()))
	return s, nil
}

// attach follows the running server's log and its end.
func (s *server) attach(ctx context.Context, stdio wire.Stdio, client *mcp.Client) {
	s.client, s.stdio, s.stdin = client, client, stdio.Stdin
	go func() {
		defer close(s.log.done)
		_, _ = io.Copy(s.log, stdio.Stderr)
	}()
	go func() {
		defer close(s.ended)
		var err error
		if s.exit, err = s.cell.Wait(context.WithoutCancel(ctx)); err != nil { // until the cell is closed
			s.exit.Code = -1
		}
	}()
}

// answers reports whether the server replies to a ping, if only with an error.
func (s *server) answers(ctx context.Context) bool {
	_, err := s.client.Call(ctx, "ping", nil)
	return err == nil || errors.Is(err, mcp.ErrUnusable)
}

func (s *server) start(ctx context.Context, launch Launch, decoyEnv []string) (wire.Stdio, error) {
	if files := launch.files(); len(files) > 0 {
		if err := s.cell.Plant(ctx, wire.World{Files: files}); err != nil {
			return wire.Stdio{}, err
		}
	}
	env, search := slices.Concat(decoyEnv, launch.Env), "/usr/local/bin:/usr/bin:/bin"
	for _, pair := range env {
		if dirs, ok := strings.CutPrefix(pair, "PATH="); ok {
			search = dirs
		}
	}
	return s.cell.Start(ctx, wire.Command{Argv: launch.Argv, Dir: launch.Dir, Env: append(env, "PATH="+search+":"+world.StandInDir), Watch: true, Direct: true})
}

func (p *Probe) answers() []wire.Answer {
	return p.world.Answers("http://"+p.world.PrivateAddr.String()+"/", p.launch.Populated)
}

// exited reports whether the server has ended, or does so within wait.
func (s *server) exited(ctx context.Context, wait time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	select {
	case <-s.ended:
	case <-ctx.Done():
	}
	select {
	case <-s.ended:
	default:
		return false
	}
	select { // for its last words
	case <-s.log.done:
	case <-ctx.Done():
	}
	return true
}

// An observation is all that a server did and said in one step, beside its reply.
type observation struct {
	events  []wire.Event
	aside   mcp.Aside
	log     string // standard error, and standard output that is not the protocol
	dropped int
	why     string // one was dropped
}

const tooMuch = "the server wrote more than can be searched"

// observe collects what has happened since it was last called.
func (s *server) observe(ctx context.Context, settle time.Duration) observation {
	batch, _ := s.cell.Sync(ctx, settle) // a failure counts as a dropped event
	o := observation{events: batch.Events, aside: s.client.Aside(), dropped: batch.Dropped, why: batch.Why}
	if s.client != s.stdio {
		printed := s.stdio.Aside()
		o.aside.Stray, o.aside.Dropped = o.aside.Stray+printed.Stray, o.aside.Dropped+printed.Dropped+s.http.Dropped()
	}
	stderr, overflow := s.log.take()
	o.log = stderr + o.aside.Stray
	if overflow || o.aside.Dropped > 0 {
		o.dropped, o.why = o.dropped+1, tooMuch
	}
	return o
}

func (s *server) close() error {
	err := s.cell.Close()
	_, _ = s.client.Close(), s.stdio.Close() // the cell's end has ended their streams
	return err
}
