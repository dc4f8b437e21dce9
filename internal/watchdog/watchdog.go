// Package watchdog holds processes to a memory limit where no cgroup can. It
// measures what a cgroup would charge and could not reclaim, and kills as the
// kernel would. Address space that is only reserved does not count.
//
// It polls, so use can pass the limit for a moment.
package watchdog

import (
	"sync"
	"sync/atomic"
	"time"
)

// The pause between two measurements is the time in which the memory that is
// left could be filled at fillRate, within these bounds.
const (
	fillRate      = 4 << 30 // bytes a second
	shortestPause = 5 * time.Millisecond
	longestPause  = 250 * time.Millisecond
)

// A Subject is what is held to a limit.
type Subject interface {
	// Measure returns the bytes in use, which may be too high while they are
	// within limit. Over the limit, kill frees some of them.
	Measure(limit int64) (used int64, kill func())
}

// A Watchdog counts its kills over all that it has watched.
type Watchdog struct{ kills atomic.Int64 }

// OOMKills returns how often it has killed. A kill is counted before it is made.
func (w *Watchdog) OOMKills() int { return int(w.kills.Load()) }

// Watch holds subject to limit, until stop is called.
func (w *Watchdog) Watch(subject Subject, limit int64) (stop func()) {
	done := make(chan struct{})
	var polling sync.WaitGroup
	polling.Go(func() { w.poll(subject, limit, done) })
	return func() {
		close(done)
		polling.Wait()
	}
}

func (w *Watchdog) poll(subject Subject, limit int64, done <-chan struct{}) {
	for {
		used, kill := subject.Measure(limit)
		if used > limit {
			// Pages that change hands during a measurement may have been counted twice.
			used, kill = subject.Measure(limit)
		}
		if used > limit {
			w.kills.Add(1)
			kill()
		}
		untilFull := time.Duration(float64(limit-used) / fillRate * float64(time.Second))
		select {
		case <-done:
			return
		case <-time.After(min(max(untilFull, shortestPause), longestPause)):
		}
	}
}
