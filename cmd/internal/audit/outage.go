package audit

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/report"
	"proofcell/rootfs"
)

// A scriptClock measures the part of a build that is the target's own: the time
// for which its code runs and is not waiting for a registry.
type scriptClock struct {
	mu      sync.Mutex
	running int // steps, less their requests in flight
	since   time.Time
	total   time.Duration
}

func (c *scriptClock) add(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.running > 0 {
		c.total += now.Sub(c.since)
	}
	c.running, c.since = c.running+n, now
}

// time runs the clock for a watched step, until its result is called.
func (c *scriptClock) time(step *rootfs.Step) func() {
	if proxy := step.Proxy; proxy != nil {
		step.Proxy = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c.add(-1)
			defer c.add(1)
			proxy.ServeHTTP(w, r)
		})
	}
	c.add(1)
	return func() { c.add(-1) }
}

// starved returns an error if the time ran out on a report because a registry or
// the host took most of it. That says nothing about the target.
func (c *scriptClock) starved(r *report.Report) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	timeout, fetching := time.Duration(r.Audit.TimeoutMS)*time.Millisecond, time.Duration(r.Timings.Build)*time.Millisecond-c.total
	if r.Cause != report.TimedOut || fetching < timeout/2 {
		return nil
	}
	return fault.Host(fmt.Errorf("the time ran out, since downloading and installing took %s of %s: the registry or this host is slow; try again, or give a longer --timeout",
		min(fetching, timeout).Round(time.Second), timeout))
}
