package audit_test

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"proofcell/cmd/internal/audit"
	"proofcell/internal/report"
	"proofcell/internal/testing/testenv"
	"proofcell/sandbox"
)

var audits = flag.Int("audits", 20, "how many audits in a row must leak nothing under seccomp; gVisor gets a fifth")

type usage struct {
	descriptors, goroutines, children int
	heap                              int64
}

func measure(t *testing.T) (u usage) {
	descriptors, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Fatal(err)
	}
	threads, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range threads {
		children, _ := os.ReadFile(list)
		u.children += len(strings.Fields(string(children)))
	}
	u.descriptors, u.goroutines = len(descriptors), runtime.NumGoroutine()
	return u
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // which empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// A series is audits of the tiny server. Of every four, one finds a version that no cache has seen, and one is interrupted.
type series struct {
	*testing.T
	host            sandbox.Host
	backend, folder string
}

const cycle = 4

func (s series) run(from, to int) {
	for i := from; i < to; i++ {
		if i%cycle == 0 {
			if err := os.WriteFile(filepath.Join(s.folder, "about"), []byte("tiny-"+rand.Text()+"\nSays hello."), 0o644); err != nil {
				s.Fatal(err)
			}
		}
		ctx, cancel := context.WithCancel(s.Context())
		interrupted := i%cycle == 2
		auditor := audit.Auditor{Host: s.host, Step: func(step string) {
			if interrupted && strings.HasPrefix(step, "probing") {
				cancel()
			}
		}}
		r, err := auditor.Run(ctx, audit.Request{Target: s.folder, Backends: []string{s.backend}})
		cancel()
		if interrupted && !errors.Is(err, context.Canceled) || !interrupted && (err != nil || r.Verdict != report.Pass) {
			s.Fatalf("audit %d gave %+v and %v", i, r, err)
		}
	}
}

func TestAuditsInARowLeakNothing(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(testenv.Build(t, "scripts/drill/tiny"))); err != nil {
		t.Fatal(err)
	}
	for backend, count := range map[string]int{sandbox.Seccomp: *audits, sandbox.GVisor: *audits / 5} {
		t.Run(backend, func(t *testing.T) {
			s := series{t, testenv.Host(t), backend, folder}
			// A goroutine may take a moment to end after its audit, so the first count is taken before any.
			goroutines := runtime.NumGoroutine()
			s.run(0, cycle)
			heap := liveHeap()
			before := measure(t)
			before.goroutines, before.heap = goroutines, heap

			// The collector would close a forgotten file, so it rests during the last cycle.
			s.run(cycle, count)
			defer debug.SetGCPercent(debug.SetGCPercent(-1))
			s.run(count, count+cycle)
			after := measure(t)
			grown := func() bool {
				return after.descriptors > before.descriptors || after.goroutines > before.goroutines || after.children > 0
			}
			for deadline := time.Now().Add(time.Minute); grown() && time.Now().Before(deadline); after = measure(t) {
				time.Sleep(10 * time.Millisecond)
			}
			after.heap = liveHeap()
			t.Logf("before %d audits: %+v; after: %+v", count, before, after)
			const noise = 256 << 10 // the runtime keeps the most goroutines and threads that it has had
			if grown() || after.heap > before.heap+noise {
				t.Error("they leak")
				_ = pprof.Lookup("goroutine").WriteTo(t.Output(), 1)
			}
		})
	}
}
