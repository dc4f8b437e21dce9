package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"proofcell/cmd/internal/audit"
	"proofcell/guest/wire"
	"proofcell/internal/cache"
	"proofcell/internal/catalogue"
	"proofcell/internal/fault"
	"proofcell/internal/secret"
	"proofcell/sandbox"
)

const maxJobs = 4096

// An auditor runs a worker's jobs.
type auditor struct {
	Config
	db      *catalogue.DB
	working []string // the back ends that it may use and that work
	room    room
	key     hostKey
	// launches are those of a batch's own jobs that hold secrets, by the jobs' keys.
	launches map[string]secret.Launch
}

// newAuditor takes the limits that most jobs will have.
func newAuditor(ctx context.Context, db *catalogue.DB, c Config, limits wire.Limits) (*auditor, error) {
	switch {
	case c.Jobs < 0 || c.Jobs > maxJobs:
		return nil, fault.Input("the number of jobs must lie between 1 and %d", maxJobs)
	case c.Lease != 0 && c.Lease < time.Second:
		return nil, fault.Input("a lease of %s is too short: give at least 1s", c.Lease)
	}
	home := c.Host.Store.Home()
	room := roomOf(home)
	c.Jobs = cmp.Or(c.Jobs, room.jobs(limits))
	c.Host.Crowded = 2*c.Jobs > room.cores
	working, err := workingBackends(ctx, c.Host, c.Backends)
	if err != nil {
		return nil, err
	}
	key, err := loadHostKey(home)
	return &auditor{Config: c, db: db, working: working, room: room, key: key}, err
}

// workingBackends returns those of the named back ends, or of all, that work on the host. It fails if none does.
func workingBackends(ctx context.Context, host sandbox.Host, names []string) ([]string, error) {
	if len(names) == 0 {
		names = sandbox.Names()
	}
	var working []string
	for len(names) > 0 {
		chosen, _, err := sandbox.Choose(ctx, host, names)
		if err != nil && len(working) == 0 {
			return nil, err
		} else if err != nil {
			break
		}
		working = append(working, chosen.Name())
		names = names[slices.Index(names, chosen.Name())+1:]
	}
	return working, nil
}

// run uses the last result with the same settings again if that still holds, and else audits the job.
func (a *auditor) run(ctx context.Context, job *catalogue.Job) (catalogue.Product, error) {
	request, err := a.request(job)
	if err != nil {
		return catalogue.Product{}, err
	}
	asked := job.Spec
	asked.Schedule = catalogue.Schedule{}
	asked.Backends = nil // a recheck compares the back end itself
	settings := cache.Key(asked.JSON(), a.auditSettings(), request.Launch.String(), a.key.hashSecrets(request.Launch))

	var made catalogue.Product
	if !job.Spec.Force {
		since := job.Submitted.Add(-cmp.Or(job.Spec.Refresh, catalogue.DefaultRefresh))
		made, err = a.recheck(ctx, request, settings, since)
	}
	if made.Outcome == "" && err == nil {
		made, err = a.auditAnew(ctx, request)
	}
	made.Settings = settings
	// Rows that differ only in a secret are different launches. A worker's own variables are alike on every host.
	made.Secrets = a.key.hashSecrets(a.launches[job.Key])
	return made, err
}

// request adds the worker's part to a job's. What this worker lacks is no input fault, since another may have it.
func (a *auditor) request(job *catalogue.Job) (r audit.Request, err error) {
	spec := job.Spec
	if err := Check(spec); err != nil {
		return r, err
	}
	if err := a.Sources.Check(spec.Target); err != nil {
		return r, fmt.Errorf("on this worker, %s", err.Error())
	}
	r = requestOf(spec)
	if r.Launch, err = a.launch(job); err != nil {
		return r, err
	}
	switch {
	case len(spec.Backends) == 0:
		r.Backends = a.Backends
	case len(a.Backends) > 0:
		r.Backends = common(spec.Backends, a.Backends)
		if len(r.Backends) == 0 {
			return r, fmt.Errorf("this worker may not use %s", strings.Join(spec.Backends, " or "))
		}
	}
	r.With = a.With
	r.Base = a.Base
	r.AllowHosts = a.AllowHosts
	r.Cells = a.room.share(spec.Limits, a.Jobs)
	if a.Policy != nil {
		r = audit.WithExamples(r, a.Policy.Examples())
		r.Accept = a.Policy.Apply
		r.DenyLicenses = slices.Concat(r.DenyLicenses, a.Policy.DenyLicenses())
	}
	return audit.WithOwnSettings(r), nil
}

// launch returns a job's launch with the secrets that the queue does not hold.
func (a *auditor) launch(job *catalogue.Job) (secret.Launch, error) {
	launch, own := a.launches[job.Key]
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

func (a *auditor) auditAnew(ctx context.Context, request audit.Request) (catalogue.Product, error) {
	var sbom bytes.Buffer
	request.SBOM = &sbom
	pipeline := audit.Auditor{Host: a.Host}
	r, err := pipeline.Run(ctx, request)
	return catalogue.Product{Outcome: catalogue.Audited, Report: r, SBOM: sbom.Bytes()}, err
}

// recheck returns a product with no outcome if the server needs a probe.
func (a *auditor) recheck(ctx context.Context, request audit.Request, settings string, since time.Time) (catalogue.Product, error) {
	var none catalogue.Product
	earlier, err := a.db.LastWith(ctx, settings)
	if errors.Is(err, catalogue.ErrNotFound) {
		return none, nil
	} else if err != nil {
		return none, err
	}
	old, err := a.db.Report(ctx, earlier.ID)
	if err != nil {
		return none, err
	}
	unchanged := catalogue.Product{Outcome: catalogue.Unchanged, Earlier: earlier}
	if request.Unauditable != "" {
		return unchanged, nil
	}
	pipeline := audit.Auditor{Host: a.Host}
	r, err := pipeline.Recheck(ctx, request, old, since)
	if r == nil || err != nil {
		return none, err
	}
	before, err := catalogue.Canonical(old)
	if err != nil {
		return none, err
	}
	after, err := catalogue.Canonical(r)
	if err != nil || bytes.Equal(before, after) {
		return unchanged, err
	}
	sbom, err := a.db.SBOM(ctx, earlier.ID)
	return catalogue.Product{Outcome: catalogue.Rematched, Report: r, SBOM: sbom, Earlier: earlier}, err
}
