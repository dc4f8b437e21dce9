package catalogue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A Batch is a set of jobs that is run to its end, however often it is interrupted.
type Batch struct {
	// Jobs are submitted in this order. Each has a Key of its own.
	Jobs []Submission
	// Consumer is the batch's own. Its ID names the batch: it is the same when the batch is resumed,
	// and no two processes may use it at once. With no Run function it only takes over expired leases.
	Consumer Consumer
	// Ended is called for one job at a time, and first for those that ended before an interruption.
	// If it fails, it is called again.
	Ended func(context.Context, *Job) error
}

// RunBatch returns once every job has ended and has been passed to Ended.
// Until it has returned nil, another call with the same ID resumes the batch.
func (db *DB) RunBatch(ctx context.Context, b Batch) error {
	id := b.Consumer.ID
	missing, err := db.resume(ctx, id, b.Jobs)
	if err != nil {
		return err
	}
	c := db.newConsumer(b.Consumer)
	// Whatever is held in this batch's name was held by a process that is dead.
	if err := c.takeOver(ctx, heldBy, id); err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	working, stop := context.WithCancel(running)
	defer stop()
	group.Go(func() error {
		if c.Run == nil {
			c.keepLeases(working)
			return nil
		}
		return c.consume(working)
	})
	group.Go(func() error {
		for chunk := range slices.Chunk(missing, 200) {
			if _, err := db.submit(running, &id, chunk); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		defer stop()
		return db.collect(running, b)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return db.updateBatch(ctx, id, "UPDATE job SET batch = NULL, batch_key = NULL WHERE batch = $1")
}

// resume withdraws a batch's earlier jobs that are no longer wanted, and returns those that are yet to be submitted.
func (db *DB) resume(ctx context.Context, batch string, wanted []Submission) ([]Submission, error) {
	earlier := map[string]int64{}
	err := db.engine.each(ctx, func(row scanner) error {
		var key string
		var id int64
		err := row.Scan(&key, &id)
		earlier[key] = id
		return err
	}, "SELECT batch_key, id FROM job WHERE batch = $1", batch)
	if err != nil {
		return nil, err
	}
	var missing []Submission
	for _, s := range wanted {
		if _, submitted := earlier[s.Key]; !submitted {
			missing = append(missing, s)
		}
		delete(earlier, s.Key)
	}
	for unwanted := range slices.Chunk(slices.Sorted(maps.Values(earlier)), 500) {
		if err := db.withdraw(ctx, unwanted); err != nil {
			return nil, err
		}
	}
	return missing, db.updateBatch(ctx, batch, "UPDATE job SET collected = FALSE WHERE batch = $1 AND collected")
}

// withdraw deletes those of the jobs that are open, and takes the others out of their batch.
func (db *DB) withdraw(ctx context.Context, jobs []int64) error {
	ids := idList(jobs)
	return db.engine.transact(ctx, func(tx transaction) error {
		tickets, err := all(ctx, tx, scanID, "DELETE FROM job WHERE id IN "+ids+" AND ticket IS NOT NULL RETURNING ticket")
		if err == nil && len(tickets) > 0 {
			_, err = tx.exec(ctx, "DELETE FROM river_job WHERE id IN "+idList(tickets))
		}
		if err == nil {
			_, err = tx.exec(ctx, "UPDATE job SET batch = NULL, batch_key = NULL WHERE id IN "+ids)
		}
		return err
	})
}

// collect hands a batch's jobs to Ended as they end.
func (db *DB) collect(ctx context.Context, b Batch) error {
	const (
		chunk    = 100
		patience = 5 * time.Second
		ended    = selectJob + "WHERE batch = $1 AND ticket IS NULL AND NOT collected ORDER BY id LIMIT $2"
	)
	waiting := map[string]bool{}
	for _, s := range b.Jobs {
		waiting[s.Key] = true
	}
	lastWrite := time.Now()
	for {
		var jobs []Job
		err := db.persist(ctx, func(ctx context.Context) (err error) {
			jobs, err = all(ctx, db.engine, scanJob, ended, b.Consumer.ID, chunk)
			return err
		})
		if err != nil {
			return err
		}
		var ids []int64
		for _, job := range jobs {
			if waiting[job.Key] {
				if err := db.persist(ctx, func(ctx context.Context) error { return b.Ended(ctx, &job) }); err != nil {
					return err
				}
			}
			delete(waiting, job.Key)
			ids = append(ids, job.ID)
		}
		if len(ids) > 0 {
			err = db.updateBatch(ctx, b.Consumer.ID, "UPDATE job SET collected = TRUE WHERE batch = $1 AND id IN "+idList(ids))
			lastWrite = time.Now()
		} else if time.Since(lastWrite) > patience {
			err = db.persist(ctx, db.tryWriting)
			lastWrite = time.Now()
		}
		if err != nil || len(waiting) == 0 {
			return err
		}
		if len(jobs) < chunk {
			sleep(ctx, 200*time.Millisecond)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// tryWriting fails on a database that can only be read, as on a full disk. No job would ever end there.
func (db *DB) tryWriting(ctx context.Context) error {
	err := db.engine.transact(ctx, func(tx transaction) error {
		_, err := tx.exec(ctx, "INSERT INTO proofcell_migration VALUES (0); DELETE FROM proofcell_migration WHERE version = 0")
		return err
	})
	if err != nil {
		return fmt.Errorf("write to the queue: %w; once that is mended, the same command resumes", err)
	}
	return nil
}

// updateBatch runs a statement whose one argument is the batch's id. It may be repeated, and may change nothing.
func (db *DB) updateBatch(ctx context.Context, batch, sql string) error {
	return db.persist(ctx, func(ctx context.Context) error {
		if err := db.change(ctx, sql, batch); !errors.Is(err, ErrNotFound) {
			return err
		}
		return nil
	})
}
