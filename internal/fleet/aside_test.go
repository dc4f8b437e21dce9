package fleet

import (
	"testing"

	"proofcell/internal/report"
)

func TestAResultThatIsSetAside(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		ctx := t.Context()
		for i, step := range []struct {
			target, version string
			aside, current  bool
		}{
			{"npm:a@1.9.0", "1.9.0", true, true}, // there is no other
			{"npm:a@1.2.0", "1.2.0", true, false},
			{"npm:a@next", "2.0.0-rc.1", true, false},
			{"npm:a@1.10.0", "1.10.0", true, true},
			{"npm:a@1.10.0", "1.10.0", true, true},
			{"npm:a@^1", "1.10.0", true, false},
			{"npm:a@1.2.0", "1.2.0", false, true},
			{"pypi:b", "1.0", false, true},
			{"pypi:b@2.0rc1", "2.0rc1", true, false},
			{"pypi:b@2.0.dev1", "2.0.dev1", true, false},
			{"pypi:b@1.0.post1", "1.0.post1", true, true},
			{"git+https://git.example/c", "1.0.0", false, true},
			{"git+https://git.example/c#other", "9.0.0", true, false},
		} {
			r := sampleReport(step.target, report.Pass)
			r.Target.Version = step.version
			job, server := &Job{ID: int64(i + 1), Spec: Spec{Target: step.target, Schedule: Schedule{Aside: step.aside}}}, serverOf(step.target, "")
			keep := func(p *product) (id int64) {
				check(t, db.engine.transact(ctx, func(tx transaction) (err error) {
					id, err = db.keep(ctx, tx, job, p)
					return err
				}))
				if current := must(db.Current(ctx, server))(t); (current.ID == id) != step.current {
					t.Errorf("after %+v, %s is current", step, current.Ref)
				}
				return id
			}
			id := keep(&product{draft: must(newDraft(r, nil))(t)})
			keep(&product{earlier: &must(db.History(ctx, server, id+1, 1))(t)[0]})
		}
	})
}

func TestDelistedServersArePaged(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		for _, name := range []string{"npm:c", "npm:b", "npm:a", "npm:d"} {
			must(db.Add(t.Context(), sampleReport(name, report.Pass), nil))(t)
			check(t, db.SetDelisted(t.Context(), name, name != "npm:b"))
		}
		for after, want := range map[string]string{"": "npm:anpm:c", "npm:c": "npm:d", "\x00": ""} {
			got := ""
			for _, r := range must(db.Delisted(t.Context(), after, 2))(t) {
				got += r.Server
			}
			if got != want {
				t.Errorf("after %q come %q", after, got)
			}
		}
	})
}
