package worker

import (
	"cmp"
	"context"
	"slices"

	"proofcell/cmd/internal/audit"
	"proofcell/guest/wire"
	"proofcell/internal/cache"
	"proofcell/internal/catalogue"
	"proofcell/internal/fault"
	"proofcell/internal/ref"
	"proofcell/internal/secret"
	"proofcell/internal/version"
)

// An Item is one server of a batch.
type Item struct {
	// Spec has the public form of the launch.
	Spec catalogue.Spec
	// launch stays in this process.
	launch secret.Launch
}

// NewItem returns the item for a request. The variables are those of a worker's that the server is to get too.
func NewItem(r audit.Request, variables []string, schedule catalogue.Schedule) Item {
	spec := specOf(r)
	spec.Variables = variables
	spec.Schedule = schedule
	return Item{spec, r.Launch}
}

// A Batch is a list of servers that is audited to its end, however often it is interrupted.
type Batch struct {
	// Name is the same when the batch is resumed. No other process on the host may run a batch of that name meanwhile.
	Name string
	// Items must each have passed [Batch.Check]. Those that are alike share a job.
	Items []Item
	// Worker is the batch's own. If Idle, it takes no job, but its Sources still bound the items.
	Worker Config
	Idle   bool
	// Shared lets other workers take the jobs that need nothing of this host, and the batch's own take theirs.
	Shared bool
	// Ended is as in [catalogue.Batch], and is also given the indexes of the job's items.
	Ended func(ctx context.Context, job *catalogue.Job, items []int) error
}

// Check returns the input fault, if any, for which the batch cannot have an item.
func (b *Batch) Check(item Item) error {
	if b.Idle && item.launch.Private() {
		return fault.Input("a secret never enters the queue, and with --jobs 0 this host runs nothing: write {secret} for a decoy, " +
			"or name a variable without its value and give it to the workers with --pass-env")
	}
	if err := Check(item.Spec); err != nil {
		return err
	}
	return b.Worker.Sources.Check(item.Spec.Target)
}

// Stays reports whether only the batch's own worker can audit an item.
func (b *Batch) Stays(item Item) bool {
	target, _ := ref.Parse(item.Spec.Target) // an item without a target has no path
	return !b.Idle && (!b.shares() || item.launch.Private() || target.Path != "")
}

// shares reports whether the batch's worker and others may take each other's jobs. They must audit alike for that.
func (b *Batch) shares() bool {
	return b.Shared && b.Worker.auditSettings() == Config{}.auditSettings()
}

// Run returns once every item's job has ended and has been passed to Ended.
// Until it has returned nil, another call with the same name resumes the batch.
func (b *Batch) Run(ctx context.Context, db *catalogue.DB) error {
	key, err := loadHostKey(b.Worker.Host.Store.Home())
	if err != nil {
		return err
	}
	consumer := b.Worker.consumer("batch-" + key.hash(b.Name)[:32])
	ownKind := "audit." + consumer.ID
	launches := map[string]secret.Launch{}
	var met []string // the shared kinds whose demand this host meets
	if !b.Idle {
		var limits wire.Limits
		if len(b.Items) > 0 {
			limits = b.Items[0].Spec.Limits
		}
		a, err := newAuditor(ctx, db, b.Worker, limits)
		if err != nil {
			return err
		}
		a.launches = launches
		met = sharedKinds(a.working)
		consumer.Jobs = a.Jobs
		consumer.Run = a.run
		consumer.Kinds = []string{ownKind}
		if b.shares() {
			consumer.Kinds = append(consumer.Kinds, met...)
		}
	}

	var jobs []catalogue.Submission
	items := map[string][]int{} // by their job's key
	for i, item := range b.Items {
		job := b.submission(item, ownKind, met, key)
		if item.launch.Private() {
			launches[job.Key] = item.launch
		}
		if items[job.Key] == nil {
			jobs = append(jobs, job)
		}
		items[job.Key] = append(items[job.Key], i)
	}
	priority := func(s catalogue.Submission) int { return cmp.Or(s.Spec.Priority, catalogue.DefaultPriority) }
	slices.SortStableFunc(jobs, func(a, b catalogue.Submission) int { return priority(a) - priority(b) })
	ended := func(ctx context.Context, job *catalogue.Job) error { return b.Ended(ctx, job, items[job.Key]) }
	return db.RunBatch(ctx, catalogue.Batch{Jobs: jobs, Consumer: consumer, Ended: ended})
}

// submission returns an item's job. One that stays on this host has ownKind.
func (b *Batch) submission(item Item, ownKind string, met []string, key hostKey) catalogue.Submission {
	spec := item.Spec
	for _, v := range item.launch.Variables() {
		if !v.Public() {
			spec.Variables = append(slices.Clip(spec.Variables), v.Name)
		}
	}
	kind := sharedKind(spec.Backends)
	if b.Stays(item) {
		if !slices.Contains(met, kind) {
			spec.Attempts = 1 // waiting would bring no other back end
		}
		kind = ownKind
	}
	asked := spec
	asked.Schedule = catalogue.Schedule{Force: spec.Force}
	return catalogue.Submission{
		Spec: spec,
		Kind: kind,
		Key:  cache.Key(version.Rules, kind, asked.JSON(), b.Worker.auditSettings(), key.hashSecrets(item.launch)),
	}
}
