package catalogue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"
)

// An ending is a job's final state, with its product or its problem.
type ending struct {
	state   State
	product *product
	problem string
}

func (e ending) String() string {
	switch p := e.product; {
	case p == nil:
		return fmt.Sprintf("%s: %s", e.state, e.problem)
	case p.draft == nil:
		return fmt.Sprintf("%s (%s)", p.earlier.Verdict, p.outcome)
	default:
		return fmt.Sprintf("%s (%s)", p.draft.report.Verdict, p.outcome)
	}
}

// finish commits a job's end, its result and its ticket as one, or fails with errTakenOver.
func (db *DB) finish(ctx context.Context, job *Job, ticket *river.Job[ticketArgs], end ending) error {
	return db.engine.transact(ctx, func(tx transaction) error {
		err := db.lockJob(ctx, tx, ticket.ID)
		if err != nil {
			return err
		}
		if err := tx.complete(ctx, ticket); err != nil {
			return err
		}
		var resultID *int64
		var outcome Outcome
		if p := end.product; p != nil {
			resultID, outcome = new(int64), p.outcome
			*resultID, err = keep(ctx, tx, job, p)
		}
		if err != nil {
			return err
		}
		_, err = tx.exec(ctx, "UPDATE job SET state = $1, ticket = NULL, attempts = attempts + $2, error = $3, result_id = $4, outcome = $5, finished = $6 WHERE id = $7",
			string(end.state), ticket.Attempt, end.problem, resultID, string(outcome), time.Now().UnixMilli(), job.ID)
		return err
	})
}

// lockJob locks the job that has a ticket, or fails with errTakenOver.
func (db *DB) lockJob(ctx context.Context, tx transaction, ticket int64) error {
	err := one(ctx, tx, db.engine.words().Replace("SELECT id FROM job WHERE ticket = $1 {for update}"), []any{ticket}, new(int64))
	if errors.Is(err, ErrNotFound) {
		return errTakenOver
	}
	return err
}
