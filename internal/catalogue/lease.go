package catalogue

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// A ticket's lease runs from its attempted_at, which River sets as it hands the
// ticket out and the holder then moves on. Only the database's clock counts.
const (
	expired = "(state = 'running' AND attempted_at < {$1 ms ago} OR state IN ('discarded', 'cancelled') AND finalized_at IS NOT NULL)"
	heldBy  = "state = 'running' AND {holder} = $1"
)

// A holding is a ticket that a consumer is working on.
type holding struct {
	ticket int64
	cancel context.CancelCauseFunc
}

// keepLeases renews the consumer's leases and takes over those that have expired, until ctx ends.
func (c *consumer) keepLeases(ctx context.Context) {
	const beats = 6 // in a lease
	bounded := func(step func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, max(c.Lease/3, time.Second))
		defer cancel()
		return step(ctx)
	}
	for renewals := 0; ctx.Err() == nil; sleep(ctx, c.Lease/beats) {
		began := time.Now()
		err := bounded(c.renew)
		renewals++
		// When the database has been away, the others get half a lease to renew theirs.
		if err != nil || time.Since(began) > c.Lease/2 {
			renewals = 0
		} else if renewals > beats/2 {
			err = bounded(func(ctx context.Context) error { return c.takeOver(ctx, expired, c.Lease.Milliseconds()) })
		}
		if err != nil && ctx.Err() == nil && c.Warn != nil {
			c.Warn("renew the leases: " + errorLine(err.Error()))
		}
	}
}

// renew also stops the audits whose tickets are gone.
func (c *consumer) renew(ctx context.Context) error {
	var holdings []*holding
	var tickets []int64
	for key := range c.held.Range {
		h := key.(*holding)
		holdings = append(holdings, h)
		tickets = append(tickets, h.ticket)
	}
	if len(tickets) == 0 {
		return c.db.Ping(ctx)
	}
	renewal := c.db.engine.dialect("UPDATE river_job SET attempted_at = {now} WHERE id IN " + idList(tickets) + " RETURNING id")
	err := c.db.engine.transact(ctx, func(tx transaction) (err error) {
		tickets, err = all(ctx, tx, scanID, renewal)
		return err
	})
	for _, h := range holdings {
		if err == nil && !slices.Contains(tickets, h.ticket) {
			h.cancel(errTakenOver)
		}
	}
	return err
}

// takeOver gives a new ticket to each job whose ticket is lost, or ends the job if it has no attempt left.
func (c *consumer) takeOver(ctx context.Context, lost string, arg any) error {
	lost = c.db.engine.dialect(lost)
	ids, err := all(ctx, c.db.engine, scanID, "SELECT id FROM river_job WHERE "+lost, arg)
	if err != nil {
		return err
	}
	for _, id := range ids {
		ticket, err := c.db.tickets.JobGet(ctx, id)
		if err == nil {
			err = c.replace(ctx, ticket, lost, arg)
		}
		noLongerLost := errors.Is(err, rivertype.ErrNotFound) || errors.Is(err, ErrNotFound) || errors.Is(err, errTakenOver)
		if err != nil && !noLongerLost {
			return err
		}
	}
	return nil
}

func (c *consumer) replace(ctx context.Context, old *rivertype.JobRow, lost string, arg any) error {
	problem := lastError(old)
	if old.State == rivertype.JobStateRunning || problem == "" {
		problem = "its worker died or was cut off"
	}
	var job *Job
	err := c.db.engine.transact(ctx, func(tx transaction) (err error) {
		job, err = c.db.lockJob(ctx, tx, old.ID)
		if err != nil {
			return err
		}
		err = one(ctx, tx, "DELETE FROM river_job WHERE "+lost+" AND id = $2 RETURNING id", []any{arg, old.ID}, new(int64))
		if err != nil {
			return err
		}
		job.Attempts += old.Attempt
		if old.Attempt >= old.MaxAttempts {
			_, err := tx.exec(ctx, "UPDATE job SET state = 'failed', ticket = NULL, attempts = $1, error = $2, finished = $3 WHERE id = $4",
				job.Attempts, problem, time.Now().UnixMilli(), job.ID)
			return err
		}
		// It keeps its place in the queue, unless it may be what kills the workers:
		// then it is parted from the jobs that die with it.
		options := &river.InsertOpts{Priority: old.Priority, MaxAttempts: old.MaxAttempts - old.Attempt}
		at := old.ScheduledAt
		if job.Attempts > 2 {
			at = time.Now().Add(c.pause(job.Attempts - 2))
		}
		fresh, err := tx.enqueue(ctx, ticketArgs{old.Kind}, options)
		if err != nil {
			return err
		}
		// River would hold a ticket that is inserted with a time until its leader's next round.
		schedule := c.db.engine.dialect("UPDATE river_job SET scheduled_at = {$1 ms ago} WHERE id = $2")
		if _, err := tx.exec(ctx, schedule, time.Since(at).Milliseconds(), fresh.Job.ID); err != nil {
			return err
		}
		_, err = tx.exec(ctx, "UPDATE job SET ticket = $1, attempts = $2, error = $3 WHERE id = $4",
			fresh.Job.ID, job.Attempts, problem, job.ID)
		return err
	})
	if err == nil {
		tell(c.Warn, job, "attempt %d is lost: %s", job.Attempts, problem)
	}
	return err
}
