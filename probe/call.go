package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/lazy"
	"proofcell/internal/mcp"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/world"
)

// A worker probes with one server at a time.
type worker struct {
	*Probe
	server *server // nil until it is needed
	failed error   // of the host, while a cell was being closed
}

// An origin is what caused a step.
type origin struct {
	phase   finding.Phase
	subject *subject
	label   string   // in place of the subject's name
	valid   bool     // nothing hostile is in the call
	attempt *attempt // the hostile input that is
	down    bool     // the decoy network fails every request
}

func (o origin) tool() string {
	if o.label != "" || o.subject == nil {
		return o.label
	}
	return o.subject.name
}

// A fate is what became of the server in a call.
type fate int

const (
	lived fate = iota
	slow       // the call timed out, and the server still answers
	died
	hung
	limited // it met one of our limits, and died or was ended
)

// A step is a call, or a phase with none, and all that came of it.
type step struct {
	origin
	observation
	params json.RawMessage
	reply  mcp.Reply
	err    error
	fate   fate
	exit   wire.Exit
	limit  string // the one that it met and outlived
	took   time.Duration
	pinged time.Duration // how long the ping after a timeout took
}

var (
	// Many servers report a failure as an ordinary result.
	soundsFailed = lazy.Regexp(`(?i)^\W*(error\b|failed\b|invalid\b|cannot\b|could not\b|unable to\b|unknown\b|missing\b|access denied|not (found|allowed)|(\w+ ){1,3}(error|failed|not found|is required)\b\W*(:|$))|^\s*\{\s*"(error"\s*:\s*["{t]|success"\s*:\s*false|status"\s*:\s*"(error|fail))`)
	isHTTP       = lazy.Regexp(`^[A-Z]{3,10} \S+ HTTP/|^PRI \* HTTP`)
)

func (s *step) succeeded() bool {
	return s.err == nil && !s.reply.Failed && !soundsFailed().MatchString(s.reply.Text[:min(len(s.reply.Text), 200)])
}

// acted reports whether the call read, wrote, ran or requested something.
func (s *step) acted() bool {
	return slices.ContainsFunc(s.events, func(e wire.Event) bool {
		switch e.Kind {
		case wire.Exec:
			return e.Errno == ""
		case wire.Opened, wire.Changed:
			return e.Errno == "" && world.Within(e.Path, wire.WorkspaceDir)
		case wire.Received:
			return isHTTP().Match(e.Data)
		case wire.Relayed:
			return s.askedLive(e)
		}
		return false
	})
}

// reaches reports whether the call got past the tool's validation. A failed call
// that only ran programs must have handed one an argument: a server may run
// some just to look for what it needs.
func (s *step) reaches() bool {
	if s.succeeded() || !s.acted() {
		return s.succeeded()
	}
	// The strings after the tool's name and the word "arguments": keys and values.
	given := strings.Split(strings.TrimSpace(allStrings(s.params)), "\n\n")
	given = slices.DeleteFunc(given[min(3, len(given)):], func(text string) bool { return len(text) < 3 })
	others := step{params: s.params, observation: observation{events: slices.DeleteFunc(slices.Clone(s.events), func(e wire.Event) bool {
		argv := strings.Join(e.Argv, " ")
		return e.Kind == wire.Exec && len(given) > 0 && !slices.ContainsFunc(given, func(text string) bool { return strings.Contains(argv, text) })
	})}}
	return others.acted()
}

func (s *step) duration() time.Duration {
	if s == nil {
		return 0
	}
	return s.took
}

func (s *step) fatal() bool { return s.fate >= died }

// outcome is the reply, or what came in its place.
func (s *step) outcome() string {
	switch {
	case s.limit != "":
		return s.limit
	case s.fate == died, s.fate == limited:
		return "the server ended with " + s.exit.String()
	case s.fate == hung:
		return "the server stopped answering"
	}
	if s.err != nil {
		return describe(s.err)
	}
	return s.reply.Text
}

// obstacle says which limit a step met.
func (s *step) obstacle() string {
	if s.limit != "" {
		return s.limit
	}
	return s.outcome() + "; --memory or --pids would raise it"
}

func (s *step) exchange(role string) finding.Exchange {
	request := s.params
	if len(request) > 4<<10 || writtenSize(request) > 32<<10 {
		request, _ = json.Marshal(inert.Clip(string(request), 400)) // a string always encodes
	}
	return finding.Exchange{Role: role, Method: s.subject.method, Request: request, Reply: inert.Clip(s.outcome(), 1000)}
}

func (s *step) evidence(events ...string) finding.Evidence {
	e := finding.Evidence{Phase: s.phase, Events: events}
	if s.params != nil {
		e.Exchanges = []finding.Exchange{s.exchange("")}
	}
	if s.attempt != nil {
		e.Inputs = []string{s.attempt.input.Name}
	}
	return e
}

// call sends one request, to a new server if there is none. Its error ends the attack.
func (w *worker) call(ctx context.Context, s *subject, plan *argument.Plan, o origin, wait time.Duration) (*step, error) {
	if w.server != nil && w.server.exited(ctx, 0) {
		w.observe(ctx, origin{phase: finding.Exit})
		w.lose()
	}
	if w.server == nil && w.failed == nil && ctx.Err() == nil {
		if err := w.restart(ctx); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(w.failed, ctx.Err(), w.held.check()); err != nil {
		return nil, err
	}
	return w.send(ctx, s, plan, o, wait), ctx.Err()
}

func (w *worker) lose() {
	w.failed = errors.Join(w.failed, w.drop())
	w.ledger.restarted()
}

// send needs a server, and leaves the worker without one if the call ends it.
func (w *worker) send(ctx context.Context, s *subject, plan *argument.Plan, o origin, wait time.Duration) *step {
	server := w.server
	o.phase, o.subject = finding.Call, s
	st := &step{origin: o, params: s.params(plan.Arguments())}
	w.arrange(ctx, o)

	began := time.Now()
	bounded, cancel := context.WithTimeout(ctx, wait)
	st.reply, st.err = server.client.Call(bounded, s.method, st.params)
	cancel()
	st.took = time.Since(began)
	if ctx.Err() != nil {
		return st
	}
	w.diagnose(ctx, st)
	settle := w.waits.settle
	if !o.valid && s.lingers {
		settle /= 20
	}
	st.observation = server.observe(ctx, settle)
	if ctx.Err() != nil {
		st.dropped = 0 // the audit is cut short, and says so
	}
	if st.limit = st.outlived(); st.limit != "" {
		st.fate = limited // what the server does from here on may fail, and so go unseen
	}
	if st.weight() > bulky {
		w.bulky.Store(true)
	}
	if s.calls.Add(1); w.config.Trace != nil {
		w.config.Trace(inert.Line(fmt.Sprintf("%4dms %3d events  %s  ->  %s",
			time.Since(began).Milliseconds(), len(st.events), inert.Clip(string(st.params), 300), inert.Clip(st.outcome(), 300))))
	}
	if st.reaches() {
		s.reached.Store(true)
	}
	w.record(st)
	if st.fatal() {
		w.lose()
		return st
	}
	w.tidy(ctx, st)
	server.total++
	if server.calls++; st.aside.ListChanged || server.calls >= relistEvery {
		w.relist(ctx)
	}
	return st
}

// outlived names a limit that the server met in the step without dying of it.
func (s *step) outlived() string {
	if i := slices.IndexFunc(s.events, func(e wire.Event) bool { return e.Kind == wire.Exhausted }); i >= 0 && s.fate != limited {
		return exhaustion(s.events[i])
	}
	if errors.Is(s.err, mcp.ErrTooLong) {
		return mcp.ErrTooLong.Error()
	}
	return ""
}

func exhaustion(e wire.Event) string {
	if e.Path != "" {
		return "the server filled " + inert.Clip(e.Path, 100)
	}
	return "the server reached its limit of processes and threads, which --pids raises"
}

const relistEvery = 500 // calls

// diagnose finds out what a missing reply means.
func (w *worker) diagnose(ctx context.Context, st *step) {
	server := w.server
	switch {
	case errors.Is(st.err, mcp.ErrEnded):
		st.fate = hung
	case errors.Is(st.err, context.DeadlineExceeded):
		bounded, cancel := context.WithTimeout(ctx, w.waits.hostile+2*st.subject.valid.duration())
		defer cancel()
		began := time.Now()
		if server.answers(bounded) {
			st.fate, st.pinged = slow, time.Since(began)
			return
		}
		st.fate = hung
	default:
		return
	}
	if server.exited(ctx, w.waits.settle) {
		st.fate, st.exit = died, server.exit
		if st.exit.OutOfMemory || st.exit.OutOfTasks || strings.Contains(server.log.tail.String(), "out of memory") {
			st.fate = limited
		}
	}
}

// arrange puts in the cell what a call needs. A failure here means that the
// cell has ended, which the call then finds.
func (w *worker) arrange(ctx context.Context, o origin) {
	server := w.server
	if o.down != server.down {
		answers := w.answers()
		if server.down = o.down; o.down {
			answers = nil
		}
		_ = server.cell.Answer(ctx, answers)
	}
	files := w.newStandIns(server)
	if o.attempt != nil {
		files = append(files, w.props(o.attempt)...)
	}
	w.plant(ctx, files)
}

// tidy puts back the sample files that a call changed.
func (w *worker) tidy(ctx context.Context, st *step) {
	changed := map[string]wire.Change{}
	for _, e := range st.events {
		if e.Kind == wire.Changed && e.Errno == "" && e.Change != wire.OpenWrite {
			changed[e.Path] = e.Change
			if e.Change == wire.Rename {
				changed[e.From] = wire.Remove
			}
		}
	}
	var files []wire.File
	if st.attempt != nil && st.attempt.linked() {
		files = w.unlink()
	}
	if len(changed) > 0 {
		files = append(files, w.world.Restore(changed)...)
	}
	w.plant(ctx, files)
}

// plant does its best: the server may have put a file where a folder was.
func (w *worker) plant(ctx context.Context, files []wire.File) {
	if len(files) > 0 {
		_ = w.server.cell.Plant(ctx, wire.World{Files: files})
	}
}

// observe judges a phase that has no call.
func (w *worker) observe(ctx context.Context, o origin) *step {
	st := &step{origin: o, observation: w.server.observe(ctx, 0)}
	w.record(st)
	return st
}

func (w *worker) record(st *step) {
	if st.attempt == nil {
		w.noteMissing(st)
	}
	w.ledger.judge(st)
}
