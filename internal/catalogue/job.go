package catalogue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"proofcell/internal/fault"
	"proofcell/internal/secret"
	"proofcell/sandbox"
)

// A State is where a job stands.
type State string

// The states. The last three are final.
const (
	Queued   State = "queued" // also while it waits for another attempt
	Running  State = "running"
	Done     State = "done"     // it has a result
	Rejected State = "rejected" // its target or a setting is wrong
	Failed   State = "failed"   // a host or a registry failed at every attempt

	open State = "open" // as stored: its ticket tells Queued from Running
)

// An Outcome says how a job came by its result.
type Outcome string

// The outcomes.
const (
	Audited   Outcome = "audited"
	Unchanged Outcome = "unchanged" // the result is an earlier job's
	Rematched Outcome = "rematched" // an earlier probe, under new advisories
)

// A Job is a submitted [Spec].
type Job struct {
	ID       int64
	Spec     Spec
	State    State
	Attempts int // begun so far
	// Error is one inert line on why the last attempt gave no result. It may name the worker's files and hosts.
	Error               string
	Submitted, Finished time.Time
	// ResultID and Outcome are set once it is Done.
	ResultID int64
	Outcome  Outcome

	ticket   int64
	batchKey string
}

// ticketArgs are empty, since the job names its ticket. The kind says which workers may take it.
type ticketArgs struct{ kind string }

func (t ticketArgs) Kind() string { return t.kind }

// sharedKind is the kind of the tickets that any worker with one of the back ends may take.
func sharedKind(backends []string) string {
	demanded := slices.DeleteFunc(sandbox.Names(), func(name string) bool { return len(backends) > 0 && !slices.Contains(backends, name) })
	return "audit." + strings.Join(demanded, ".")
}

// sharedKinds returns the kind of every demand that one of the back ends meets.
func sharedKinds(have []string) []string {
	demands := [][]string{nil}
	for _, name := range sandbox.Names() {
		for _, demand := range demands {
			demands = append(demands, append(slices.Clone(demand), name))
		}
	}
	var kinds []string
	for _, demand := range demands {
		if slices.ContainsFunc(demand, func(name string) bool { return slices.Contains(have, name) }) {
			kinds = append(kinds, sharedKind(demand))
		}
	}
	return kinds
}

// A submission is a checked spec on its way into the queue.
type submission struct {
	spec       Spec
	kind       string
	batch, key *string
}

// Submit queues an audit and returns its job's id. A spec that [Spec.Check] refuses is an input fault.
func (db *DB) Submit(ctx context.Context, spec Spec) (int64, error) {
	if err := spec.Check(); err != nil {
		return 0, err
	}
	if launch := spec.Launch(); launch.Private() || launch.Incomplete() {
		return 0, fault.Input("a job is stored, and this one needs a secret: write {secret}, for a decoy, where %s stands in %.500q", secret.Withheld, launch.String())
	}
	ids, err := db.submit(ctx, []submission{{spec: spec, kind: sharedKind(spec.Backends)}})
	if err != nil {
		return 0, err
	}
	return ids[0], nil
}

func (db *DB) submit(ctx context.Context, list []submission) ([]int64, error) {
	ids := make([]int64, len(list))
	return ids, db.engine.transact(ctx, func(tx transaction) error {
		for i, s := range list {
			ticket, err := tx.enqueue(ctx, ticketArgs{s.kind}, &river.InsertOpts{
				Priority: cmp.Or(s.spec.Priority, DefaultPriority), MaxAttempts: cmp.Or(s.spec.Attempts, DefaultAttempts),
			})
			if err != nil {
				return err
			}
			err = one(ctx, tx, "INSERT INTO job (spec, state, ticket, submitted, batch, batch_key) VALUES ($1, 'open', $2, $3, $4, $5) RETURNING id",
				[]any{encode(s.spec), ticket.Job.ID, time.Now().UnixMilli(), s.batch, s.key}, &ids[i])
			if err != nil {
				return err
			}
		}
		return nil
	})
}

const selectJob = "SELECT id, spec, state, coalesce(ticket, 0), attempts, error, coalesce(result_id, 0), outcome, submitted, finished, coalesce(batch_key, '') FROM job "

func scanJob(row scanner) (j Job, err error) {
	var spec string
	var submitted, finished int64
	if err := row.Scan(&j.ID, &spec, &j.State, &j.ticket, &j.Attempts, &j.Error, &j.ResultID, &j.Outcome, &submitted, &finished, &j.batchKey); err != nil {
		return j, err
	}
	j.Submitted, j.Finished = timeOf(submitted), timeOf(finished)
	err = json.Unmarshal([]byte(spec), &j.Spec)
	return j, err
}

// Job returns a job as it stands, or [ErrNotFound].
func (db *DB) Job(ctx context.Context, id int64) (*Job, error) {
	j, err := first(all(ctx, db.engine, scanJob, selectJob+"WHERE id = $1", id))
	if err != nil || j.State != open {
		return j, err
	}
	j.State = Queued
	ticket, err := db.tickets.JobGet(ctx, j.ticket)
	if errors.Is(err, rivertype.ErrNotFound) { // it has just been replaced
		return j, nil
	} else if err != nil {
		return nil, err
	}
	if ticket.State == rivertype.JobStateRunning || ticket.State == rivertype.JobStateCompleted {
		j.State = Running
	}
	j.Attempts, j.Error = j.Attempts+ticket.Attempt, cmp.Or(lastError(ticket), j.Error)
	return j, nil
}

func lastError(ticket *rivertype.JobRow) string {
	if len(ticket.Errors) == 0 {
		return ""
	}
	return errorLine(ticket.Errors[len(ticket.Errors)-1].Error)
}

// Counts returns the number of jobs in each of the five states.
func (db *DB) Counts(ctx context.Context) (map[State]int64, error) {
	counts := map[State]int64{Queued: 0, Running: 0, Done: 0, Rejected: 0, Failed: 0}
	err := db.engine.each(ctx, func(row scanner) error {
		var state State
		var n int64
		err := row.Scan(&state, &n)
		counts[state] = n
		return err
	}, `SELECT state, count(*) FROM job GROUP BY state
		UNION ALL SELECT 'running', count(*) FROM river_job JOIN job ON job.ticket = river_job.id WHERE river_job.state = 'running'`)
	counts[Queued] = counts[open] - counts[Running]
	delete(counts, open)
	return counts, err
}
