package catalogue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/report"
	"proofcell/internal/testing/pgtest"
)

// These tests put faults where the audit would be. Those of the command run real ones.

func passes(_ context.Context, job *Job) (Product, error) {
	return Product{Outcome: Audited, Report: sampleReport(job.Spec.Target, report.Pass)}, nil
}

const anyKind, rareKind = "audit.any", "audit.rare"

func testConsumer(db *DB, run func(context.Context, *Job) (Product, error)) *consumer {
	c := db.newConsumer(Consumer{ID: rand.Text(), Kinds: []string{anyKind, rareKind}, Jobs: 1, Lease: time.Hour, Drain: time.Hour, Run: run})
	c.backoff = 10 * time.Millisecond
	return c
}

// start returns what stops the consumer and waits for it.
func (c *consumer) start(t testing.TB) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- c.consume(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// A gate holds each audit until it is opened or the audit is cancelled.
type gate struct{ entered, opened chan struct{} }

func newGate() gate { return gate{make(chan struct{}, 16), make(chan struct{})} }

func (g gate) run(ctx context.Context, job *Job) (Product, error) {
	g.entered <- struct{}{}
	select {
	case <-g.opened:
		return passes(ctx, job)
	case <-ctx.Done():
		return Product{}, context.Cause(ctx)
	}
}

func TestJobsGoByPriorityToWorkersThatMeetTheirDemand(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		submit := func(name string, priority int, kind string) int64 {
			return must(db.Submit(t.Context(), Submission{Spec: Spec{Target: "npm:" + name, Schedule: Schedule{Priority: priority}}, Kind: kind}))(t)
		}
		last, microVM := submit("last", 4, anyKind), submit("microvm", 1, rareKind)
		submit("second", 0, anyKind)
		submit("first", 1, anyKind)
		var order []string
		c := testConsumer(db, func(ctx context.Context, job *Job) (Product, error) {
			order = append(order, job.Spec.Target)
			return passes(ctx, job)
		})
		c.Kinds = []string{anyKind}
		stop := c.start(t)
		job := ended(t, db, last)
		if stop(); !slices.Equal(order, []string{"npm:first", "npm:second", "npm:last"}) {
			t.Errorf("the order was %q", order)
		}
		if r := must(db.Result(t.Context(), job.ResultID))(t); job.State != Done || job.Attempts != 1 || r.JobID != last || r.Server != "npm:last" {
			t.Errorf("the job is %+v, and its result %+v", job, r)
		}
		if got := must(db.Counts(t.Context()))(t); !maps.Equal(got, map[State]int64{Queued: 1, Running: 0, Done: 3, Rejected: 0, Failed: 0}) {
			t.Errorf("the counts are %v", got)
		}
		testConsumer(db, passes).start(t)
		ended(t, db, microVM)
	})
}

func TestAFailureIsRetriedUpToTheCapAndIsNoVerdict(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		var flaky atomic.Int32
		c := testConsumer(db, func(ctx context.Context, job *Job) (Product, error) {
			switch name := job.Spec.Target; {
			case name == "npm:missing":
				return Product{}, fault.Input("no such package")
			case name == "npm:panics":
				panic("a bug")
			case name == "npm:flaky" && flaky.Add(1) == 2:
				return passes(ctx, job)
			}
			return Product{}, errors.New("it answers 429\x00")
		})
		c.Jobs, c.Lease = 4, time.Second
		cases := []struct {
			name     string
			state    State
			attempts int
			problem  string
		}{{"missing", Rejected, 1, "no such package"}, {"flaky", Done, 2, ""}, {"throttled", Failed, 2, `it answers 429\x00`}, {"panics", Failed, 2, "a bug"}}
		for _, want := range cases {
			must(db.Submit(t.Context(), Submission{Spec: Spec{Target: "npm:" + want.name, Schedule: Schedule{Attempts: 2}}, Kind: anyKind}))(t)
		}
		c.start(t)
		for i, want := range cases {
			if job := ended(t, db, int64(i+1)); job.State != want.state || job.Attempts != want.attempts || job.Error != want.problem {
				t.Errorf("%s ended as %+v", want.name, job)
			}
		}
		if n := count(t, db, "result"); n != 1 {
			t.Errorf("there are %d results", n)
		}
	})
}

// A lease of an hour is renewed every ten minutes, so to the other consumer its holder is silent.
func TestASilentWorkerLosesItsJobAndCannotTouchItAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		id := must(db.Submit(t.Context(), Submission{Spec: Spec{Target: "npm:a"}, Kind: anyKind}))(t)
		slow, next := newGate(), newGate()
		stopSilent := testConsumer(db, slow.run).start(t)
		<-slow.entered
		heir := testConsumer(db, next.run)
		heir.Lease, heir.Drain = time.Second, 0
		heir.start(t)
		<-next.entered

		close(slow.opened)
		stopSilent()
		if job := must(db.Job(t.Context(), id))(t); job.State != Running || count(t, db, "result") != 0 {
			t.Fatalf("the silent worker has made the job %+v", job)
		}
		close(next.opened)
		if job := ended(t, db, id); job.State != Done || job.Attempts < 2 || count(t, db, "result") != 1 {
			t.Errorf("the job ended as %+v", job)
		}
	})
}

func TestRenewalKeepsALeaseAndStopsTheAuditOfALostOne(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		ctx := t.Context()
		id := must(db.Submit(ctx, Submission{Spec: Spec{Target: "npm:a", Schedule: Schedule{Attempts: 1}}, Kind: anyKind}))(t)
		g := newGate()
		c := testConsumer(db, g.run)
		stop := c.start(t)
		<-g.entered
		age := func() {
			check(t, db.change(ctx, db.engine.dialect("UPDATE river_job SET attempted_at = {$1 ms ago}"), 2*c.Lease.Milliseconds()))
		}
		age()
		check(t, errors.Join(c.renew(ctx), c.takeOver(ctx, expired, c.Lease.Milliseconds())))
		if job := must(db.Job(ctx, id))(t); job.State != Running {
			t.Fatalf("a renewed job is %+v", job)
		}
		age()
		check(t, errors.Join(c.takeOver(ctx, expired, c.Lease.Milliseconds()), c.renew(ctx)))
		stop() // it would wait out its drain if the audit went on
		if job := must(db.Job(ctx, id))(t); job.State != Failed {
			t.Errorf("a lost job with no attempt left is %+v", job)
		}
	})
}

func TestAJobThatKillsEveryWorkerEnds(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		id := must(db.Submit(t.Context(), Submission{Spec: Spec{Target: "npm:a", Schedule: Schedule{Attempts: 4}}, Kind: anyKind}))(t)
		g := newGate()
		c := testConsumer(db, g.run)
		c.Jobs, c.Drain = 4, 0
		c.start(t)
		for range 4 {
			<-g.entered
			check(t, c.takeOver(t.Context(), heldBy, c.ID))
		}
		if job := must(db.Job(t.Context(), id))(t); job.State != Failed || job.Attempts != 4 || !strings.Contains(job.Error, "worker died") {
			t.Errorf("the job is %+v", job)
		}
	})
}

func TestAStoppedWorkerDrainsOrGivesTheAttemptBack(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		id := must(db.Submit(t.Context(), Submission{Spec: Spec{Target: "npm:a"}, Kind: anyKind}))(t)
		g := newGate()
		hasty := testConsumer(db, g.run)
		hasty.Drain = 0
		stop := hasty.start(t)
		<-g.entered
		stop()
		if job := must(db.Job(t.Context(), id))(t); job.State != Queued || job.Attempts != 0 {
			t.Fatalf("an interrupted job is %+v", job)
		}

		ctx, cancel := context.WithCancel(t.Context())
		check(t, testConsumer(db, func(work context.Context, job *Job) (Product, error) {
			cancel()
			sleep(work, 100*time.Millisecond)
			made, err := passes(work, job)
			return made, errors.Join(err, work.Err())
		}).consume(ctx))
		if job := must(db.Job(t.Context(), id))(t); job.State != Done {
			t.Errorf("a drained job is %+v", job)
		}
	})
}

func TestWorkersShareAQueue(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		const jobs = 40
		var runs atomic.Int32
		for range 3 {
			c := testConsumer(db, func(ctx context.Context, job *Job) (Product, error) {
				runs.Add(1)
				return passes(ctx, job)
			})
			c.Jobs = 3
			c.start(t)
		}
		for i := range jobs {
			must(db.Submit(t.Context(), Submission{Spec: Spec{Target: fmt.Sprintf("npm:server-%d@%d", i%2, i)}, Kind: anyKind}))(t)
		}
		for id := range int64(jobs) {
			ended(t, db, id+1)
		}
		if runs.Load() != jobs || count(t, db, "result") != jobs || must(db.Totals(t.Context()))(t)[report.Pass] != 2 {
			t.Errorf("%d jobs had %d runs and %d results", jobs, runs.Load(), count(t, db, "result"))
		}
	})
}

func TestADatabaseThatCanOnlyBeReadIsNoticed(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		check(t, db.tryWriting(t.Context()))
		if n := count(t, db, "proofcell_migration WHERE version = 0"); n != 0 {
			t.Errorf("the trial left %d rows", n)
		}
		if e, ok := db.engine.(*sqliteEngine); ok {
			must(e.writer.Exec("PRAGMA query_only = 1"))(t)
			if err := db.tryWriting(t.Context()); err == nil || db.Ping(t.Context()) != nil {
				t.Errorf("writing gives %v", err)
			}
		}
	})
}

func TestAnAuditOutlastsARestartOfPostgres(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, pgtest.Options{})
	db := openDB(t, server.URL)
	id := must(db.Submit(t.Context(), Submission{Spec: Spec{Target: "npm:a"}, Kind: anyKind}))(t)
	g := newGate()
	testConsumer(db, g.run).start(t)
	<-g.entered
	check(t, server.Restart())
	close(g.opened)
	if job := ended(t, db, id); job.State != Done || job.Attempts != 1 {
		t.Errorf("the job ended as %+v", job)
	}
}
