package catalogue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"proofcell/internal/fault"
)

// DefaultLease is the default of [Consumer.Lease].
const DefaultLease = 30 * time.Second

// A Consumer takes jobs from the queue, and ends them with what its Run function returns.
type Consumer struct {
	// ID is its name in the queue, which no other running consumer may have.
	ID string
	// Kinds are those of the submissions that it takes, and Jobs is how many it runs at once.
	Kinds []string
	Jobs  int
	// Run returns an input fault to reject the job. Any other error has the job tried again.
	Run func(context.Context, *Job) (Product, error)
	// Lease is how long another consumer may be silent before this one takes over its jobs. All need the same.
	Lease time.Duration
	// Drain is how long jobs may go on once the consumer is told to stop. The rest go back to the queue.
	Drain time.Duration
	// Log, if not nil, is given an inert line for each job that ends. Warn is given one for each
	// mishap, and is Log by default. Both must be safe for concurrent use.
	Log, Warn func(string)
}

// Consume works on queued jobs until ctx ends, and then for as long as the drain allows.
func (db *DB) Consume(ctx context.Context, c Consumer) error { return db.newConsumer(c).consume(ctx) }

// A consumer is a running Consumer. It is River's worker for tickets.
type consumer struct {
	Consumer
	river.WorkerDefaults[ticketArgs]
	db      *DB
	backoff time.Duration // before the second attempt

	held     sync.Map     // of *holding
	failures atomic.Int64 // in a row
}

func (db *DB) newConsumer(c Consumer) *consumer {
	c.Lease = cmp.Or(c.Lease, DefaultLease)
	if c.Warn == nil {
		c.Warn = c.Log
	}
	c.Warn = withoutRepeats(c.Warn)
	return &consumer{Consumer: c, db: db, backoff: time.Second}
}

// errTakenOver means that a job no longer has the ticket that a worker holds.
var errTakenOver = errors.New("another worker has taken it over")

func (c *consumer) consume(ctx context.Context) error {
	workers := river.NewWorkers()
	for _, kind := range c.Kinds {
		river.AddWorkerArgs(workers, ticketArgs{kind}, c)
	}
	client, err := c.db.engine.client(&river.Config{
		ID: c.ID, Workers: workers, FetchOnlyKnownKinds: true, Logger: riverLog(c.Warn),
		Queues:        map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: c.Jobs}},
		FetchCooldown: time.Millisecond, SoftStopTimeout: max(c.Drain, time.Nanosecond),
		JobTimeout: -1, RescueStuckJobsAfter: 24 * time.Hour, // an audit bounds itself, and leases come first
		CompletedJobRetentionPeriod: time.Minute, DiscardedJobRetentionPeriod: -1, CancelledJobRetentionPeriod: -1,
	})
	if err != nil {
		return err
	}
	leasing, stop := context.WithCancel(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer stop()
	keeper.Go(func() { c.keepLeases(leasing) })
	if err := client.Start(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return fmt.Errorf("start the worker: %w", err)
	}
	<-client.Stopped()
	return nil
}

// Work implements [river.Worker]. River acts on its return by the ticket's id alone,
// which is why a job that is taken over gets a new ticket.
func (c *consumer) Work(ctx context.Context, ticket *river.Job[ticketArgs]) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	h := &holding{ticket.ID, cancel}
	c.held.Store(h, nil)
	defer c.held.Delete(h)

	var job *Job
	err := c.db.persist(ctx, func(ctx context.Context) (err error) {
		job, err = readJob(ctx, c.db.engine, "WHERE ticket = $1", ticket.ID)
		return err
	})
	if err == nil {
		err = c.attempt(ctx, ticket, job)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errTakenOver) || errors.Is(context.Cause(ctx), errTakenOver):
		if job != nil {
			tell(c.Warn, job, "dropped, since %v", errTakenOver)
		}
		return nil
	case ctx.Err() != nil:
		return context.Canceled // River gives the attempt back
	}
	return errors.New(errorLine(err.Error()))
}

func (c *consumer) attempt(ctx context.Context, ticket *river.Job[ticketArgs], job *Job) error {
	end := ending{state: Done}
	made, failure := c.Run(ctx, job)
	if failure == nil {
		end.draft, failure = newDraft(made)
	}
	switch {
	case failure == nil:
		c.failures.Store(0)
	case ctx.Err() != nil:
		return failure
	case fault.IsInput(failure):
		end = ending{state: Rejected, problem: errorLine(failure.Error())}
	case ticket.Attempt >= ticket.MaxAttempts:
		end = ending{state: Failed, problem: errorLine(failure.Error())}
	default:
		tell(c.Warn, job, "attempt %d failed, and it will be tried again: %v", job.Attempts+ticket.Attempt, failure)
		if job.Attempts+ticket.Attempt == 1 {
			// A broken host would otherwise spend an attempt of every queued job in moments.
			sleep(ctx, c.backoff/10<<min(c.failures.Add(1)-1, 7))
		}
		return failure
	}
	err := c.db.persist(ctx, func(ctx context.Context) error { return c.db.finish(ctx, job, ticket, end) })
	if err == nil {
		tell(c.Log, job, "%s", end)
	}
	return err
}

// NextRetry implements [river.Worker].
func (c *consumer) NextRetry(ticket *river.Job[ticketArgs]) time.Time {
	return time.Now().Add(c.pause(ticket.Attempt))
}

// pause returns the wait after so many attempts. It is spread out,
// so that jobs that failed together are not tried together again.
func (c *consumer) pause(attempts int) time.Duration {
	wait := c.backoff
	for range attempts - 1 {
		wait = min(3*wait, 600*c.backoff)
	}
	return wait + rand.N(wait/2)
}

// persist tries a step for as long as the database is away, so that work outlasts its restart.
// It tries once even if ctx has ended.
func (db *DB) persist(ctx context.Context, step func(context.Context) error) error {
	bounded := func(step func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*silence)
		defer cancel()
		return step(ctx)
	}
	for refusals := 0; ; {
		err := bounded(step)
		if err == nil || errors.Is(err, errTakenOver) || ctx.Err() != nil {
			return err
		}
		if bounded(db.Ping) == nil {
			refusals++
			if refusals == 5 {
				return err
			}
		}
		sleep(ctx, 500*time.Millisecond)
	}
}

func tell(log func(string), job *Job, format string, args ...any) {
	if log != nil {
		log(errorLine(fmt.Sprintf("job %d, %s: ", job.ID, cmp.Or(job.Spec.Target, job.Spec.Entry)) + fmt.Sprintf(format, args...)))
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
