package session

import (
	"context"
	"slices"
	"sync"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/browser"
)

const maxProfiles = 64

// A Browser is what a target's servers have done with their cells' browser. It is safe for concurrent use.
type Browser struct {
	// Provided says that the cells hold one. It may change only with the launch.
	Provided bool

	mu       sync.Mutex
	profiles []browser.Profile // with which it was started
}

// Used reports whether a server has started the browser.
func (b *Browser) Used() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.profiles) > 0
}

// noteStarts reports whether any of the events starts the browser.
func (b *Browser) noteStarts(events []wire.Event) (started bool) {
	for _, e := range events {
		if e.Kind == wire.Exec && e.Errno == "" && e.Path == browser.Launcher {
			b.noteProfile(browser.ProfileOf(e.Argv))
			started = true
		}
	}
	return started
}

func (b *Browser) noteProfile(profile browser.Profile) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.profiles) < maxProfiles && !slices.Contains(b.profiles, profile) {
		b.profiles = append(b.profiles, profile)
	}
}

// isHousekeeping is for a server with no tracer, which would have left these events out.
func (b *Browser) isHousekeeping(e wire.Event) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	keeps := func(p browser.Profile) bool { return p.IsHousekeeping(e) }
	return e.Kind == wire.Changed && slices.ContainsFunc(b.profiles, keeps)
}

// Rest waits until the running server and its browser have nothing left to do.
func (s *Session) Rest(ctx context.Context) {
	_ = s.server.cell.Rest(ctx, s.target.Waits.Hostile) // if the cell has ended, the next call finds that
}

// awaiting returns the context that bounds the wait for a reply. A call that may have to start
// the browser, which takes seconds of work, is not given up while the cell is still at work.
func (s *Session) awaiting(ctx context.Context, r Request) (context.Context, context.CancelFunc) {
	b := &s.target.Browser
	if !b.Provided || s.server.browses || !r.Valid && !b.Used() {
		return context.WithTimeout(ctx, r.Wait)
	}
	longest, cancel := context.WithTimeout(ctx, r.Wait+4*s.target.Waits.Valid)
	bounded, giveUp := context.WithCancelCause(longest)
	cell := s.server.cell
	timer := time.AfterFunc(r.Wait, func() {
		const looks = 10 // in a row
		for idle := 0; idle < looks && bounded.Err() == nil; {
			idle++
			if !isIdle(bounded, cell) {
				idle = 0
			}
		}
		giveUp(context.DeadlineExceeded)
	})
	return causeAsError{bounded}, func() {
		timer.Stop()
		cancel()
	}
}

// A causeAsError is a context that gives the cause of its end as its error.
type causeAsError struct{ context.Context }

func (c causeAsError) Err() error { return context.Cause(c.Context) }

// skipWaits moves the server's clock on while a reply is awaited: a browser's driver waits half a minute for each
// element that an input names. The clock leaps once nothing in the cell has work to do. A driver that polls never
// comes to rest, so once the browser has started, it also leaps when the call is overdue.
// The function that it returns ends that.
func (s *Session) skipWaits(ctx context.Context, r Request) (stop func()) {
	const (
		pause      = 15 * time.Millisecond
		firstLooks = 6 // that find the cell idle, in a row
		firstStep  = 500 * time.Millisecond
		lastStep   = 32 * time.Second
	)
	replied := make(chan struct{})
	stopped := make(chan struct{})
	started := s.server.browses
	go func() {
		defer close(stopped)
		idle := 0
		patience := s.target.Waits.Settle / 2
		due := time.Now().Add(patience + 2*r.Usual)
		if r.Valid && r.Usual == 0 { // nothing says yet how long its work takes
			due = due.Add(3 * patience)
		}
		for step := firstStep; step <= lastStep; {
			select {
			case <-replied:
				return
			case <-time.After(pause):
			}
			idle++
			if !isIdle(ctx, s.server.cell) {
				idle = 0
			}
			if idle >= firstLooks || started && time.Now().After(due) {
				s.PassTime(ctx, step)
				step *= 2
				idle = min(idle, firstLooks-2)
				due = time.Now().Add(patience / 2)
			}
		}
	}()
	return func() {
		close(replied)
		<-stopped
	}
}

// isIdle reports whether the cell comes to rest at once. On a loaded machine it errs towards no.
func isIdle(ctx context.Context, cell Cell) bool {
	const limit = 40 * time.Millisecond
	began := time.Now()
	return cell.Rest(ctx, limit) == nil && time.Since(began) < limit
}
