package audit

import (
	"context"
	"errors"
	"slices"
	"sync"

	"proofcell/guest/wire"
	"proofcell/internal/report"
	"proofcell/probe"
	"proofcell/sandbox"
)

func (j *job) chooseSandbox(ctx context.Context, names []string) error {
	defer timed(&j.report.Timings.Sandbox)()
	s, skipped, err := sandbox.Choose(ctx, j.Host, names)
	if err != nil {
		return err
	}
	j.holds = append(j.holds, s.Hold())
	j.sandbox, j.report.Sandbox.Backend = s, s.Name()
	j.report.Sandbox.Skipped = append(j.report.Sandbox.Skipped, reportSkipped(skipped)...)
	return nil
}

func (j *job) failedToStart() bool { return j.cause != "" && j.cause != report.Stopped }

// weaken moves on to the next back end that works, and reports whether there is one.
func (j *job) weaken(ctx context.Context) bool {
	left := report.Skipped{Backend: j.sandbox.Name(), Reason: j.obstacle}
	rest := j.Backends[slices.Index(j.Backends, left.Backend)+1:]
	if len(rest) == 0 || j.chooseSandbox(ctx, rest) != nil {
		return false
	}
	j.step("the server did not start under %s; trying %s", left.Backend, j.sandbox.Name())
	j.report.Sandbox.Abandoned = append(j.report.Sandbox.Abandoned, left)
	j.cause, j.obstacle = "", ""
	return true
}

// cells opens the probe's cells, with the limits that hold at the time.
type cells struct {
	*job
	mu     sync.Mutex
	limits wire.Limits
	opened bool
}

func (c *cells) open(ctx context.Context) (probe.Cell, error) {
	var took int64
	stop := timed(&took)
	cell, err := c.sandbox.Open(ctx, c.image.Parts, c.limits)
	if err != nil {
		return nil, err
	}
	if err := c.connect(ctx, cell); err != nil {
		return nil, errors.Join(err, cell.Close())
	}
	stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.opened {
		c.opened = true
		c.report.Timings.Sandbox += took
		c.report.Timings.Start -= took
	}
	enforced, s := cell.Enforced(), &c.report.Sandbox
	s.Limits, s.Overhead, s.Landlock, s.Jailed = report.Limits(enforced.Limits), enforced.Overhead, enforced.Landlock, nil
	s.MemoryPolled = enforced.MemoryPolled
	if s.Backend == sandbox.Firecracker {
		s.Jailed = new(!enforced.Unjailed)
	}
	return cell, nil
}
