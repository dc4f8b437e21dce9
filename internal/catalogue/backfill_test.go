package catalogue

import (
	"fmt"
	"testing"
	"time"

	"proofcell/internal/cache"
	"proofcell/internal/report"
)

// A firstSchema is a database that has only the first migration. It is written to as that schema's code did.
type firstSchema struct {
	*DB
	t   *testing.T
	now int64
}

func newFirstSchema(t *testing.T, url string) *firstSchema {
	db := &DB{engine: must(connect(t.Context(), url))(t)}
	t.Cleanup(func() { check(t, db.Close()) })
	check(t, db.engine.transact(t.Context(), func(tx transaction) error {
		return second(tx.exec(t.Context(), "CREATE TABLE proofcell_migration (version integer PRIMARY KEY)"))
	}))
	check(t, db.apply(t.Context(), 1, "001_catalogue.sql"))
	return &firstSchema{db, t, time.Now().UnixMilli()}
}

// endJob stores a result, and makes it its server's current one whatever it is on.
func (old *firstSchema) endJob(r *report.Report, spec Spec, settings string, outcome Outcome) (id int64) {
	t := old.t
	ctx := t.Context()
	d := must(newDraft(Product{Report: r}))(t)
	old.now += 2
	check(t, old.engine.transact(ctx, func(tx transaction) error {
		var job, server int64
		var before report.Verdict
		check(t, one(ctx, tx, "INSERT INTO job (spec, state, submitted, outcome) VALUES ($1, 'failed', $2, $3) RETURNING id",
			[]any{spec.JSON(), old.now - 1, string(outcome)}, &job))
		check(t, one(ctx, tx, `INSERT INTO result (job_id, server, settings, ref, name, version, digest, verdict, cause, risk, backend, audited, stored, released, awaits_key)
			VALUES ($1, $2, $3, $4, '', $5, $6, $7, '', '', '', $8, $9, FALSE, FALSE) RETURNING id`,
			[]any{job, d.server, settings, r.Target.Ref, r.Target.Version, r.Target.Digest, string(r.Verdict), r.Audit.Date.UnixMilli(), old.now}, &id))
		must(tx.exec(ctx, "INSERT INTO document (result_id, report) VALUES ($1, $2)", id, d.packedReport))(t)
		must(tx.exec(ctx, "UPDATE job SET state = 'done', result_id = $1 WHERE id = $2", id, job))(t)
		check(t, one(ctx, tx, `INSERT INTO server (name, result_id, verdict, delisted) VALUES ($1, $2, '', FALSE)
			ON CONFLICT (name) DO UPDATE SET result_id = excluded.result_id RETURNING id, verdict`, []any{d.server, id}, &server, &before))
		if before != "" {
			check(t, unindex(ctx, tx, server, d.server, before))
			must(tx.exec(ctx, fmt.Sprintf("UPDATE totals SET %s = %[1]s - 1", before)))(t)
		}
		must(tx.exec(ctx, fmt.Sprintf("UPDATE totals SET %s = %[1]s + 1", r.Verdict)))(t)
		must(tx.exec(ctx, "UPDATE server SET verdict = $1 WHERE id = $2", string(r.Verdict), server))(t)
		return index(ctx, tx, server, d.server, r.Verdict)
	}))
	return id
}

func (old *firstSchema) endAudit(o outcome, name string) {
	r := o.report(name)
	if o.secrets != "" {
		r.Server.Launch.Given.Env = []string{"TOKEN"}
	}
	old.endJob(r, Spec{Schedule: o.spec.Schedule}, cache.Key(name, o.target, o.args, o.secrets), Audited)
}

func TestACatalogueOfTheFirstSchemaComesOutRight(t *testing.T) {
	t.Parallel()
	for _, engine := range engines {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			url := emptyDatabase(t, engine)
			old := newFirstSchema(t, url)
			var expectations []func(*DB)
			replay := func(outcomes []outcome, want, what string) {
				name := fmt.Sprint("server-", len(expectations))
				for _, o := range outcomes {
					old.endAudit(o, name)
				}
				expectations = append(expectations, func(db *DB) { expectCurrent(t, db, outcomes[0], name, want, what) })
			}
			for _, test := range unordered {
				if test.name == "a stranger without the logins" { // every job had them
					continue
				}
				for _, outcomes := range permutations(test.outcomes) {
					replay(outcomes, test.want, test.name)
				}
			}
			for _, test := range ordered {
				replay(test.outcomes, test.want, test.name)
			}
			probed := passing.report("server-rematched")
			first := old.endJob(probed, Spec{}, "settings", Audited)
			old.endJob(failing.report("server-rematched"), Spec{}, "stricter settings", Audited)
			rematched := old.endJob(probed, Spec{}, "settings", Rematched)
			withSecret := outcome{target: "npm:S", version: "1.0.0", verdict: fail, secrets: "a"}
			old.endAudit(withSecret, "server-secret")
			waiting := func(ticket int, batch *string) (id int64) {
				check(t, old.engine.transact(t.Context(), func(tx transaction) error {
					return one(t.Context(), tx, "INSERT INTO job (spec, state, ticket, submitted, batch) VALUES ($1, 'open', $2, 1, $3) RETURNING id",
						[]any{Spec{Target: "npm:a"}.JSON(), ticket, batch}, &id)
				}))
				return id
			}
			submitted, batched := waiting(1, nil), waiting(2, new("batch"))

			db := openDB(t, url)
			for _, expect := range expectations {
				expect(db)
			}
			expectInStep(t, db)
			expectCurrent(t, db, passing, "server-rematched", "fail 1.0.0", "after a rematch")
			if r := must(db.Result(t.Context(), rematched))(t); r.Probe != first || !r.Superseded {
				t.Errorf("the rematch of result %d is %+v", first, r)
			}
			if !must(db.Job(t.Context(), submitted))(t).Spec.Untrusted || must(db.Job(t.Context(), batched))(t).Spec.Untrusted {
				t.Error("a waiting submission has the operator's logins, or a batch's job has not")
			}

			// The first schema has no hash of a launch's secrets, and such a failure can still be cleared.
			withSecret.verdict = pass
			withSecret.edit = func(r *report.Report) { r.Server.Launch.Given.Env = []string{"TOKEN"} }
			must(withSecret.commit(t, db, "server-secret", time.UnixMilli(old.now+1)))(t)
			expectCurrent(t, db, withSecret, "server-secret", "pass 1.0.0", "after a clean audit")
		})
	}
}
