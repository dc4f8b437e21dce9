package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/mcp"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/world"
)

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
}

func (e *StartError) Error() string { return e.Cause }

// Start starts the server and lists what it offers. It may be called
// again with another launch; what each try did is kept.
func (p *Probe) Start(ctx context.Context, launch Launch) error {
	if err := errors.Join(p.primary.retire(ctx), p.template.discard()); err != nil {
		return err
	}
	p.subjects, p.result, p.launch = nil, Result{}, expand(p.world, launch)
	p.held.reset()
	p.ledger.configured(p.launch)
	before := len(p.standIns)
	err := p.startOnce(ctx)
	if _, failed := errors.AsType[*StartError](err); failed && len(p.standIns) > before && ctx.Err() == nil {
		err = p.startOnce(ctx)
	}
	if failure, ok := errors.AsType[*StartError](err); ok {
		failure.Missing = slices.Clone(p.standIns)
	}
	return err
}

func (p *Probe) startOnce(ctx context.Context) error {
	w := p.primary
	began := time.Now()
	var opening time.Duration
	err := w.start(ctx, func(ctx context.Context) (Cell, error) {
		defer func() { opening = time.Since(began) }()
		return p.config.Open(ctx)
	})
	if err != nil {
		return err
	}
	p.startTook, p.template.asked = time.Since(began), 0
	// A clone needs a cell too, so it gains only where the server's own start weighs more.
	p.template.usable = p.config.OpenSavable != nil && w.server.client == w.server.stdio && p.startTook > 2*opening
	info := w.server.info
	p.result.Server = Server{Name: info.Name, Version: info.Version, Protocol: info.Protocol, Instructions: inert.Clip(info.Instructions, maxEntry), Transport: "stdio"}
	if w.server.client != w.server.stdio {
		p.result.Server.Transport = "http"
	}
	subjects, err := w.list(ctx)
	step := w.observe(ctx, origin{phase: finding.Listing})
	cause := "it lists no tools, resources or prompts"
	switch {
	case err != nil:
		cause = "it did not list its tools: " + describe(err)
	case len(subjects) > 0:
		p.subjects = subjects
		return nil
	case len(p.ledger.cutShort) > 0:
		cause = "nothing in its listing can be used: " + slices.Min(slices.Collect(maps.Keys(p.ledger.cutShort)))
	}
	failure := w.failure(ctx, cause, step)
	failure.Answered = true
	return errors.Join(failure, w.drop())
}

// start gives the worker a server that has answered its first request.
func (w *worker) start(ctx context.Context, open opener) error {
	s, err := w.boot(ctx, open)
	if err != nil {
		return err
	}
	w.server = s
	seen, err := w.connect(ctx)
	if err != nil {
		s.exited(ctx, w.waits.settle)
	}
	// What it starts in the background belongs to its start, if it is quick.
	last := s.observe(ctx, w.waits.settle)
	last.events, last.log, last.dropped = append(seen.events, last.events...), seen.log+last.log, seen.dropped+last.dropped
	last.why = cmp.Or(seen.why, last.why)
	step := &step{origin: origin{phase: finding.Start}, observation: last}
	if err == nil {
		w.ledger.named(s.info.Name)
	} else if s.exited(ctx, 0) && s.exit.OutOfMemory {
		step.dropped = 0 // the cell died with it; a start that works is then watched whole
	}
	if err != nil {
		step.fate = limited // a limit that it met says nothing of a later start
	}
	w.record(step)
	if err == nil {
		return nil
	}
	return errors.Join(w.failure(ctx, "it did not answer: "+describe(err), step), w.drop())
}

func describe(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no reply came in time"
	}
	return err.Error()
}

func (w *worker) failure(ctx context.Context, cause string, step *step) *StartError {
	s := w.server
	failure := &StartError{Cause: cause}
	if s.exited(ctx, 0) {
		failure.Cause, failure.Exit = "it ended with "+s.exit.String(), &s.exit
	}
	failure.Output = s.log.ends()
	if stray := step.aside.Stray; stray != "" {
		failure.Output += "\n" + stray[:min(len(stray), 16<<10)]
	}
	for _, e := range step.events {
		if host := hostOf(e); e.Kind == wire.Connect && !e.Own && !e.Live && len(failure.Hosts) < maxCapabilities && !slices.Contains(failure.Hosts, host) {
			failure.Hosts = append(failure.Hosts, host)
		}
	}
	return failure
}

// glance is how often a server that has not answered is checked for a port of its own.
const glance = 200 * time.Millisecond

// connect greets the server on its standard streams and, while it is silent
// there, on each port that it opens. It returns what it observed meanwhile.
func (w *worker) connect(ctx context.Context) (seen observation, err error) {
	ctx, cancel := context.WithTimeout(ctx, w.waits.start)
	defer cancel()
	s := w.server
	type greeting struct {
		info mcp.Server
		err  error
	}
	answered := make(chan greeting, 1)
	go func() {
		info, err := s.stdio.Connect(ctx)
		answered <- greeting{info, err}
	}()
	ticker := time.NewTicker(glance)
	defer ticker.Stop()
	var ports []netip.AddrPort
	weight := 0
	for {
		select {
		case g := <-answered:
			s.info = g.info
			return seen, g.err
		case <-ticker.C:
		}
		batch, err := s.cell.Sync(context.WithoutCancel(ctx), 0)
		seen.dropped, seen.why = seen.dropped+batch.Dropped, cmp.Or(seen.why, batch.Why)
		if weight += weightOf(batch.Events); weight <= maxStartEvents {
			seen.events = append(seen.events, batch.Events...)
		} else {
			seen.dropped, seen.why = seen.dropped+len(batch.Events), cmp.Or(seen.why, "the start caused too many events")
		}
		for _, e := range batch.Events {
			if e.Kind == wire.Bound && len(ports) < maxPorts {
				ports = append(ports, e.Addr)
			}
		}
		if err == nil && w.connectHTTP(ctx, &ports) {
			return seen, nil
		}
	}
}

const (
	maxStartEvents = 16 << 20 // bytes
	maxPorts       = 4
)

func (p *Probe) clientOptions() mcp.Options {
	return mcp.Options{
		Roots: []string{world.Project},
		Fill: func(schema json.RawMessage) json.RawMessage {
			return argument.NewPlan(argument.Tool{Schema: schema}, p.world.Samples(), &p.memory).Arguments()
		},
	}
}

// A stopError ends the attack early, through no fault of the host.
type stopError struct{ reason string }

func (e stopError) Error() string { return e.reason }

func asStop(ctx context.Context, err error) (reason string, ok bool) {
	if stop, ok := errors.AsType[stopError](err); ok {
		return stop.reason, true
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "the time ran out; a longer --timeout would help", true
	}
	return "", false
}

// drop ends the worker's server at once.
func (w *worker) drop() error {
	s := w.server
	if s == nil {
		return nil
	}
	w.server = nil
	if w == w.primary {
		w.result.Stderr = strings.TrimSpace(s.log.tail.String())
	}
	return s.close()
}

// retire lists the server's tools one last time, lets it exit, and judges what it does then.
func (w *worker) retire(ctx context.Context) error {
	if w.server != nil && ctx.Err() == nil {
		w.relist(ctx)
		_ = w.server.stdin.Close() // it may have ended
		w.server.exited(ctx, w.waits.settle/10)
		w.observe(ctx, origin{phase: finding.Exit})
	}
	return w.drop()
}

// Output runs a launch that is not expected to serve, such as a call for help,
// and returns what it prints. What it does counts as part of the start.
func (p *Probe) Output(ctx context.Context, launch Launch) string {
	p.launch = expand(p.world, launch)
	s, err := p.boot(ctx, p.config.Open)
	if err != nil {
		return ""
	}
	w := &worker{Probe: p, server: s}
	_ = s.stdin.Close() // a server that ignores the argument then ends too
	s.exited(ctx, p.waits.valid)
	wait, cancel := context.WithTimeout(ctx, p.waits.settle)
	defer cancel()
	_, _ = s.stdio.Call(wait, "ping", nil) // returns once all its output has been read
	step := w.observe(ctx, origin{phase: finding.Start})
	_ = w.drop() // the next cell meets the same fault of the host, if it is one
	return step.log
}
