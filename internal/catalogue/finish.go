package catalogue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"
)

// An ending is a job's final state, with its draft or its problem.
type ending struct {
	state   State
	draft   *draft
	problem string
}

func (e ending) String() string {
	switch d := e.draft; {
	case d == nil:
		return fmt.Sprintf("%s: %s", e.state, e.problem)
	case d.Outcome == Unchanged:
		return fmt.Sprintf("%s (%s)", d.Earlier.Verdict, d.Outcome)
	default:
		return fmt.Sprintf("%s (%s)", d.Report.Verdict, d.Outcome)
	}
}

// finish commits a job's end, its result and its ticket as one, or fails with errTakenOver.
func (db *DB) finish(ctx context.Context, job *Job, ticket *river.Job[ticketArgs], end ending) error {
	return db.engine.transact(ctx, func(tx transaction) error {
		_, err := db.lockJob(ctx, tx, ticket.ID)
		if err != nil {
			return err
		}
		if err := tx.complete(ctx, ticket); err != nil {
			return err
		}
		var resultID *int64
		var outcome Outcome
		if end.draft != nil {
			id, err := keep(ctx, tx, job, end.draft)
			if err != nil {
				return err
			}
			resultID = &id
			outcome = end.draft.Outcome
		}
		_, err = tx.exec(ctx, `UPDATE job SET state = $1, ticket = NULL, attempts = attempts + $2, error = $3,
			result_id = $4, outcome = $5, finished = $6 WHERE id = $7`,
			string(end.state), ticket.Attempt, end.problem, resultID, string(outcome), time.Now().UnixMilli(), job.ID)
		return err
	})
}

// lockJob locks and returns the job that has a ticket, or fails with errTakenOver.
func (db *DB) lockJob(ctx context.Context, tx transaction, ticket int64) (*Job, error) {
	return readJob(ctx, tx, db.engine.dialect("WHERE ticket = $1 {for update}"), ticket)
}

// readJob returns the job that a condition selects by its ticket, or fails with errTakenOver.
func readJob(ctx context.Context, from reader, condition string, ticket int64) (*Job, error) {
	job, err := first(all(ctx, from, scanJob, selectJob+condition, ticket))
	if errors.Is(err, ErrNotFound) {
		return nil, errTakenOver
	}
	return job, err
}
