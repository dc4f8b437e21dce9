package catalogue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"proofcell/guest/wire"
	"proofcell/internal/fault"
	"proofcell/internal/secret"
	"proofcell/internal/version"
	"proofcell/rootfs"
)

// An Item is one server of a batch.
type Item struct {
	// Spec has the public form of the launch.
	Spec Spec
	// launch stays in this process.
	launch secret.Launch
}

// NewItem returns the item that starts a server as launch says. Its job has only the names of the private variables.
func NewItem(spec Spec, launch secret.Launch) Item {
	spec.Command = launch.Command()
	spec.Args = launch.Args()
	spec.Settings = launch.Settings()
	for _, v := range launch.Variables() {
		if v.Public() {
			spec.Settings = append(spec.Settings, v.String())
		}
	}
	return Item{spec, launch}
}

// A Batch is a list of servers that is audited to its end, however often it is interrupted.
type Batch struct {
	// Name is the same when the batch is resumed. The caller must see that no other process on the host runs a batch of that name.
	Name  string
	Items []Item // those that are alike share a job
	// Worker is the batch's own. If Idle, it takes no job, but its Sources still bound the items.
	Worker Worker
	Idle   bool
	// Shared lets other workers take the jobs that need nothing of this host, and the batch's own take theirs.
	Shared bool
	// Ended is called for each job with the indexes of its items, for one job at a
	// time, and first for those that ended before an interruption. If it fails, it is called again.
	Ended func(ctx context.Context, job *Job, items []int) error
}

// Check returns the input fault, if any, for which the batch cannot have an item.
func (b *Batch) Check(item Item) error {
	if b.Idle && item.launch.Private() {
		return fault.Input("a secret never enters the queue, and with --jobs 0 this host runs nothing: write {secret} for a decoy, " +
			"or name a variable without its value and give it to the workers with --pass-env")
	}
	if err := item.Spec.Check(); err != nil || item.Spec.Target == "" {
		return err
	}
	return b.Worker.Sources.Check(item.Spec.Target)
}

// Stays reports whether only the batch's own worker can audit an item.
func (b *Batch) Stays(item Item) bool {
	place, _ := rootfs.PlaceOf(item.Spec.Target) // an item without a target has no place
	return !b.Idle && (!b.Shared || item.launch.Private() || place.Path != "" || b.Worker.shaping() != new(Worker).shaping())
}

// A batchRun is one call of RunBatch.
type batchRun struct {
	*Batch
	db      *DB
	id      string
	auditor *auditor         // nil if it is idle
	items   map[string][]int // by their job's key
	jobs    []submission
}

// RunBatch returns once every item's job has ended and has been passed to Ended.
// Until it has returned nil, another call with the same name resumes it.
func (db *DB) RunBatch(ctx context.Context, b *Batch) error {
	key, err := loadHostKey(b.Worker.Host.Store.Home())
	if err != nil {
		return err
	}
	r := &batchRun{Batch: b, db: db, id: "batch-" + key.hash(b.Name)[:32], items: map[string][]int{}}
	if err := r.plan(ctx, key); err != nil {
		return err
	}
	missing, err := r.resume(ctx)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	working, stop := context.WithCancel(running)
	defer stop()
	c := r.consumer()
	// Whatever is held in this batch's name was held by a process that is dead.
	if err := c.takeOver(ctx, heldBy, r.id); err != nil {
		return err
	}
	group.Go(func() error {
		if r.Idle {
			c.keepLeases(working)
			return nil
		}
		return c.consume(working)
	})
	group.Go(func() error {
		for chunk := range slices.Chunk(missing, 200) {
			if _, err := db.submit(running, chunk); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		defer stop()
		return r.collect(running)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return r.update(ctx, "UPDATE job SET batch = NULL, batch_key = NULL WHERE batch = $1")
}

func (r *batchRun) plan(ctx context.Context, key hostKey) (err error) {
	if !r.Idle {
		var limits wire.Limits
		if len(r.Items) > 0 {
			limits = r.Items[0].Spec.Limits
		}
		if r.auditor, err = r.db.newAuditor(ctx, r.Worker, limits); err != nil {
			return err
		}
		r.auditor.launches = map[string]secret.Launch{}
	}
	for i, item := range r.Items {
		if err := r.Check(item); err != nil {
			return err
		}
		s := submission{spec: item.Spec, kind: sharedKind(item.Spec.Backends), batch: &r.id}
		for _, v := range item.launch.Variables() {
			if !v.Public() {
				s.spec.Variables = append(slices.Clip(s.spec.Variables), v.Name)
			}
		}
		if r.Stays(item) {
			if !slices.Contains(sharedKinds(r.auditor.working), s.kind) {
				s.spec.Attempts = 1 // waiting would bring no other back end
			}
			s.kind = "audit." + r.id
		}
		asked := s.spec
		asked.Schedule = Schedule{Force: asked.Force}
		s.key = new(hash(version.Rules, s.kind, encode(asked), r.Worker.shaping(), key.hashSecrets(item.launch)))
		if item.launch.Private() {
			r.auditor.launches[*s.key] = item.launch
		}
		if r.items[*s.key] = append(r.items[*s.key], i); len(r.items[*s.key]) == 1 {
			r.jobs = append(r.jobs, s)
		}
	}
	slices.SortStableFunc(r.jobs, func(a, b submission) int {
		return cmp.Or(a.spec.Priority, DefaultPriority) - cmp.Or(b.spec.Priority, DefaultPriority)
	})
	return nil
}

func (r *batchRun) consumer() *consumer {
	if r.Idle {
		return r.Worker.keeper(r.db)
	}
	kinds := []string{"audit." + r.id}
	if !r.Stays(Item{}) {
		kinds = append(kinds, sharedKinds(r.auditor.working)...)
	}
	c := r.auditor.consumer(r.id, kinds)
	c.drain = r.Worker.Drain // by default none, since it resumes
	return c
}

// resume withdraws the earlier jobs that are no longer wanted, and returns those that are yet to be submitted.
func (r *batchRun) resume(ctx context.Context) ([]submission, error) {
	have := map[string]int64{}
	err := r.db.engine.each(ctx, func(row scanner) error {
		var key string
		var id int64
		err := row.Scan(&key, &id)
		have[key] = id
		return err
	}, "SELECT batch_key, id FROM job WHERE batch = $1", r.id)
	if err != nil {
		return nil, err
	}
	missing := slices.DeleteFunc(r.jobs, func(s submission) bool {
		_, ok := have[*s.key]
		delete(have, *s.key)
		return ok
	})
	for unwanted := range slices.Chunk(slices.Sorted(maps.Values(have)), 500) {
		if err := r.withdraw(ctx, idList(unwanted)); err != nil {
			return nil, err
		}
	}
	return missing, r.update(ctx, "UPDATE job SET collected = FALSE WHERE batch = $1 AND collected")
}

func (r *batchRun) withdraw(ctx context.Context, ids string) error {
	return r.db.engine.transact(ctx, func(tx transaction) error {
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

// collect hands the jobs to Ended as they end.
func (r *batchRun) collect(ctx context.Context) error {
	const chunk, patience = 100, 5 * time.Second
	for left, heard := maps.Clone(r.items), time.Now(); ; {
		var jobs []Job
		err := r.db.persist(ctx, func(ctx context.Context) (err error) {
			jobs, err = all(ctx, r.db.engine, scanJob, selectJob+"WHERE batch = $1 AND ticket IS NULL AND NOT collected ORDER BY id LIMIT $2", r.id, chunk)
			return err
		})
		var ids []int64
		for _, job := range jobs {
			if items := left[job.batchKey]; err == nil && items != nil {
				err = r.db.persist(ctx, func(ctx context.Context) error { return r.Ended(ctx, &job, items) })
			}
			delete(left, job.batchKey)
			ids = append(ids, job.ID)
		}
		if err == nil && len(ids) > 0 {
			err, heard = r.update(ctx, "UPDATE job SET collected = TRUE WHERE batch = $1 AND id IN "+idList(ids)), time.Now()
		} else if err == nil && time.Since(heard) > patience {
			err, heard = r.db.persist(ctx, r.db.tryWriting), time.Now()
		}
		if err != nil || len(left) == 0 {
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

// update runs a statement, whose one argument is the batch's id, that may be repeated and may change nothing.
func (r *batchRun) update(ctx context.Context, sql string) error {
	return r.db.persist(ctx, func(ctx context.Context) error {
		if err := r.db.change(ctx, sql, r.id); !errors.Is(err, ErrNotFound) {
			return err
		}
		return nil
	})
}
