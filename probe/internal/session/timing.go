package session

import (
	"context"
	"time"

	"proofcell/guest/wire"
	"proofcell/probe/internal/trace"
)

// PassTime lets the running server's timers and date move on, and reports whether a lens did that.
// What the server does then is in the next trace.
func (s *Session) PassTime(ctx context.Context, idle time.Duration) bool {
	moved, err := s.server.cell.MoveClock(ctx, wire.Clock{Idle: idle, Limit: s.target.Waits.Hostile})
	return err == nil && moved.Processes > 0
}

// hurry shortens the server's sleeps while a reply is awaited. The function that it returns ends that.
func (s *Session) hurry(ctx context.Context, r Request) (stop func()) {
	total := r.Timing.Hurry
	// An experiment may hold an answer back to see whether the server waits, and a real host may be slow.
	waitsAreIdle := !s.private && !s.server.plain && !s.target.Live
	if total == 0 && waitsAreIdle && s.target.Browser.Used() {
		return s.skipWaits(ctx, r)
	}
	if total == 0 {
		return func() {}
	}
	const steps = 8
	replied := make(chan struct{})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for range steps {
			select {
			case <-replied:
				return
			case <-time.After(s.target.Waits.Settle / 40):
				s.PassTime(ctx, total/steps)
			}
		}
	}()
	return func() {
		close(replied)
		<-stopped
	}
}

// inspect begins or ends the lens's close look at a call, if it is to have one. A lens that fails only gives no hints.
func (s *Session) inspect(ctx context.Context, r Request, begin bool) {
	if !r.Inspect {
		return
	}
	inspection := wire.Inspection{Begin: begin, Limit: s.target.Waits.Hostile}
	if begin {
		call := trace.Trace{Params: r.Params}
		inspection.Inputs = call.Values()
	}
	_ = s.server.cell.Inspect(ctx, inspection)
}

// observeCall gives a trace what its call did, with the work that it left for after its reply.
func (s *Session) observeCall(ctx context.Context, r Request, t *trace.Trace) {
	if t.Fatal() {
		t.Observation = s.server.observe(ctx, r.Settle)
		return
	}
	if r.Timing.Skip > 0 {
		s.PassTime(ctx, r.Timing.Skip)
	}
	s.inspect(ctx, r, false)
	t.Observation = s.server.observe(ctx, r.Settle)
	deadline := time.Now().Add(r.Timing.Linger)
	for time.Now().Before(deadline) && len(t.Arrivals()) == 0 && !s.server.exited(ctx, s.target.Waits.Settle/20) {
		if ctx.Err() != nil {
			return
		}
		later := s.server.observe(ctx, r.Settle)
		t.Add(later)
		t.Aside.ListChanged = t.Aside.ListChanged || later.Aside.ListChanged
	}
}
