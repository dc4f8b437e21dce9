package catalogue

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/testing/pgtest"
)

var (
	launched *pgtest.Server
	postgres = sync.OnceValues(func() (_ *pgtest.Server, err error) {
		launched, err = pgtest.Launch(pgtest.Options{})
		return launched, err
	})
)

func TestMain(m *testing.M) {
	code := m.Run()
	if launched != nil && launched.Stop() != nil {
		code = 1
	}
	os.Exit(code)
}

var engines = []string{"sqlite", "postgres"}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// emptyDatabase returns the URL of one.
func emptyDatabase(t testing.TB, engine string) string {
	if engine == "sqlite" {
		return filepath.Join(t.TempDir(), "a b?#%.db")
	}
	return must(must(postgres())(t).NewDatabase())(t)
}

func openDB(t testing.TB, url string) *DB {
	db := must(Open(context.Background(), url))(t)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func onBoth(t *testing.T, test func(t *testing.T, db *DB)) {
	t.Parallel()
	for _, engine := range engines {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, openDB(t, emptyDatabase(t, engine)))
		})
	}
}

func sampleReport(ref string, verdict report.Verdict) *report.Report {
	r := &report.Report{
		Schema: report.Schema, Verdict: verdict, Reason: "A sample.", Risk: "unknown",
		Audit:   report.Audit{Version: "1", Rules: "1", Date: time.Now().UTC().Truncate(time.Second), FailOn: finding.High},
		Target:  report.Target{Ref: ref, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(ref))), Name: "sample", Version: "1.0.0"},
		Sandbox: report.Sandbox{Backend: "seccomp"},
	}
	if verdict != report.Inconclusive {
		r.Score, r.Risk = new(9.5), "low"
	}
	return r
}

// eventually waits for a condition that other goroutines bring about.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came about that", what)
		}
	}
}

func ended(t testing.TB, db *DB, id int64) (job *Job) {
	t.Helper()
	eventually(t, fmt.Sprintf("job %d ended", id), func() bool {
		job, _ = db.Job(context.Background(), id)
		return job != nil && !job.Finished.IsZero()
	})
	return job
}

func count(t testing.TB, db *DB, from string) (n int) {
	t.Helper()
	check(t, one(context.Background(), db.engine, "SELECT count(*) FROM "+from, nil, &n))
	return n
}
