package catalogue

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/audit"
	"proofcell/internal/fault"
	"proofcell/internal/secret"
	"proofcell/sandbox"
)

// An auditor runs a worker's jobs.
type auditor struct {
	Worker
	db      *DB
	working []string // those of Backends that work
	room    room
	key     hostKey
	// anyBackend says that the worker was given no list of back ends.
	anyBackend bool
	// launches has, by their jobs' keys, those of a batch's own that hold secrets.
	launches map[string]secret.Launch
}

// newAuditor takes the limits that most jobs will have.
func (db *DB) newAuditor(ctx context.Context, w Worker, limits wire.Limits) (_ *auditor, err error) {
	const maxJobs = 4096
	switch {
	case w.Jobs < 0 || w.Jobs > maxJobs:
		return nil, fault.Input("the number of jobs must lie between 1 and %d", maxJobs)
	case w.Lease != 0 && w.Lease < time.Second:
		return nil, fault.Input("a lease of %s is too short: give at least 1s", w.Lease)
	}
	a := &auditor{Worker: w, db: db, room: roomOf(w.Host.Store.Home()), anyBackend: len(w.Backends) == 0}
	if a.Jobs = cmp.Or(w.Jobs, a.room.jobs(limits)); len(w.Backends) == 0 {
		a.Backends = sandbox.Names()
	}
	for rest := a.Backends; len(rest) > 0; {
		s, _, err := sandbox.Choose(ctx, w.Host, rest)
		if err != nil && len(a.working) == 0 {
			return nil, err
		} else if err != nil {
			break
		}
		a.working, rest = append(a.working, s.Name()), rest[slices.Index(rest, s.Name())+1:]
	}
	a.key, err = loadHostKey(w.Host.Store.Home())
	return a, err
}

func (a *auditor) consumer(id string, kinds []string) *consumer {
	c := a.keeper(a.db)
	c.id, c.kinds, c.jobs, c.drain, c.run = id, kinds, a.Jobs, cmp.Or(a.Drain, DefaultDrain), a.run
	return c
}

// request puts the worker's part to a job's. What this worker lacks is no input fault, since another may have it.
func (a *auditor) request(job *Job) (audit.Request, error) {
	spec := job.Spec
	r := spec.request()
	if err := spec.Check(); err != nil {
		return r, err
	}
	if spec.Target != "" {
		if err := a.Sources.Check(spec.Target); err != nil {
			return r, fmt.Errorf("on this worker, %s", err.Error())
		}
	}
	launch, err := a.launch(job)
	if err != nil {
		return r, err
	}
	r.Launch = launch
	if r.Backends = a.Backends; len(spec.Backends) > 0 {
		r.Backends = slices.DeleteFunc(slices.Clone(spec.Backends), func(name string) bool { return !slices.Contains(a.Backends, name) })
	}
	if len(r.Backends) == 0 {
		return r, fmt.Errorf("this worker may not use %s", strings.Join(spec.Backends, " or "))
	}
	if a.anyBackend && len(spec.Backends) == 0 {
		r.Backends = nil // none was named, so downloads may use the fastest
	}
	r.With, r.Base, r.AllowHosts, r.Cells = a.With, a.Base, a.AllowHosts, a.room.share(spec.Limits, a.Jobs)
	if a.Policy != nil {
		r.Accept, r.DenyLicenses = a.Policy.Apply, slices.Concat(r.DenyLicenses, a.Policy.DenyLicenses())
	}
	return audit.WithOwnSettings(r), nil
}

// launch returns a job's launch with the secrets that the queue does not hold.
func (a *auditor) launch(job *Job) (secret.Launch, error) {
	launch, own := a.launches[job.batchKey]
	if !own {
		launch = job.Spec.Launch()
	}
	var passed []secret.Variable
	for _, name := range job.Spec.Variables {
		if own && slices.ContainsFunc(launch.Variables(), func(v secret.Variable) bool { return v.Name == name }) {
			continue
		}
		value, ok := a.Env[name]
		if !ok {
			return launch, fmt.Errorf("this worker has no variable %.100q for jobs: give it one with --pass-env", name)
		}
		passed = append(passed, secret.Variable{Name: name, Value: value})
	}
	return launch.With(secret.Split(secret.Parts{Variables: passed})), nil
}

func (a *auditor) run(ctx context.Context, job *Job) (*product, error) {
	request, err := a.request(job)
	if err != nil {
		return nil, err
	}
	asked := job.Spec
	asked.Schedule, asked.Backends = Schedule{}, nil // a recheck compares the back end itself
	settings := hash(encode(asked), a.shaping(), request.Launch.String(), a.key.hashSecrets(request.Launch))
	pipeline := &audit.Auditor{Host: a.Host}

	var made *product
	if !job.Spec.Force {
		made, err = a.recheck(ctx, pipeline, request, settings, job.Submitted.Add(-cmp.Or(job.Spec.Refresh, DefaultRefresh)))
	}
	if made == nil && err == nil {
		made, err = auditAnew(ctx, pipeline, request)
	}
	if err != nil {
		return nil, err
	}
	if made.draft != nil {
		made.draft.settings = settings
		// Rows that differ only in a secret are different launches. A worker's own variables are alike on every host.
		made.draft.secrets = a.key.hashSecrets(a.launches[job.batchKey])
	}
	return made, nil
}

func auditAnew(ctx context.Context, pipeline *audit.Auditor, request audit.Request) (*product, error) {
	var sbom bytes.Buffer
	request.SBOM = &sbom
	r, err := pipeline.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	d, err := newDraft(r, sbom.Bytes())
	return &product{outcome: Audited, draft: d}, err
}

// recheck returns nil if the server needs a probe.
func (a *auditor) recheck(ctx context.Context, pipeline *audit.Auditor, request audit.Request, settings string, since time.Time) (*product, error) {
	earlier, err := first(a.db.results(ctx, "WHERE r.settings = $1 ORDER BY r.id DESC LIMIT 1", settings))
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	old, err := a.db.Report(ctx, earlier.ID)
	if err != nil {
		return nil, err
	}
	same := &product{outcome: Unchanged, earlier: earlier}
	if request.Unauditable != "" {
		return same, nil
	}
	r, err := pipeline.Recheck(ctx, request, old, since)
	if r == nil || err != nil {
		return nil, err
	}
	before, err := canonical(old)
	if after, afterErr := canonical(r); err != nil || afterErr != nil || bytes.Equal(before, after) {
		return same, cmp.Or(err, afterErr)
	}
	sbom, err := a.db.SBOM(ctx, earlier.ID)
	if err != nil {
		return nil, err
	}
	d, err := newDraft(r, sbom)
	if err != nil {
		return nil, err
	}
	d.released = earlier.Released // all that is new is public advisories
	return &product{outcome: Rematched, draft: d}, nil
}
