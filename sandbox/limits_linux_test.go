package sandbox_test

import (
	"context"
	"errors"
	"flag"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/cgroup"
	"proofcell/internal/testing/kvmtest"
	"proofcell/internal/testing/testenv"
	"proofcell/sandbox"
)

// Each way to take memory counts, and counts once, whether a cgroup or the watchdog holds the limit.
func testMemory(t *testing.T, b bench) {
	const limit = 64 << 20
	ways := []string{"private", "forked", "vforked", "processes", "shared", "memfd", "closed memfd", "file", "segment"}
	if b.Name() == sandbox.GVisor {
		ways = append(ways, "unmapped", "sockets") // which the watchdog cannot see under seccomp
	}
	if kvmtest.Emulated() {
		ways = ways[:1] // the others would test only its kernel, slowly
	}
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			c := b.open(t, func(l *wire.Limits) { l.Memory, l.Scratch = limit, 512<<20 })
			enforced := c.Enforced()
			if enforced.Limits.Memory != limit || enforced.MemoryPolled == hasMemoryCgroup(t) {
				t.Errorf("the cell reports %+v", enforced)
			}
			if r := c.run(subject, "eat", way, "44", "200ms"); r.exit != (wire.Exit{}) {
				t.Errorf("below the limit it ended with %v: %s", r.exit, r.stdout)
			}
			r := c.run(subject, "eat", way, strconv.Itoa(80+int(enforced.Overhead>>20)), "1m")
			if !r.exit.OutOfMemory || way == "private" && r.exit.Signal != 9 {
				t.Errorf("over the limit it ended with %v: %s", r.exit, r.stdout)
			}
		})
	}
}

func hasMemoryCgroup(t *testing.T) bool {
	group, err := cgroup.New(nil, cgroup.Limits{Memory: 64 << 20})
	must(t, err)
	must(t, group.Close())
	return group.Enforced().Memory > 0
}

// A busy machine only lowers the share, so this cannot fail by being slow.
func testCPU(t *testing.T, b bench) {
	c := b.open(t, func(l *wire.Limits) { l.CPUs = 0.25 })
	c.needs(c.Enforced().Limits.CPUs == 0.25)
	share, err := strconv.ParseFloat(strings.TrimSpace(c.run(subject, "spin").stdout), 64)
	must(t, err)
	if share > 0.4 { // gVisor's own share must not go to the server
		t.Errorf("with a quarter of a CPU it ran %.2f of the time", share)
	}
}

func testTasks(t *testing.T, b bench) {
	const limit = 24
	c := b.open(t, func(l *wire.Limits) { l.Tasks = limit })
	r := c.run(subject, "breed", "100")
	children := len(r.stdout) - len(strings.TrimLeft(r.stdout, "."))
	if children < limit/2 || children >= limit || !r.exit.OutOfTasks || c.Enforced().Limits.Tasks != limit {
		t.Errorf("it started %d children and ended with %v under %+v", children, r.exit, c.Enforced())
	}
}

func testScratch(t *testing.T, b bench) {
	c := b.open(t, func(l *wire.Limits) { l.Scratch = 4 << 20 })
	r := c.shell(`for d in /tmp "$HOME" /workspace /app /dev/shm; do
		head -c 3000000 /dev/zero >$d/fits && ! head -c 3000000 /dev/zero >$d/over && echo $d
	done`)
	if want := "/tmp\n/home/user\n/workspace\n/app\n/dev/shm\n"; r.stdout != want || strings.Count(r.stderr, "No space left") != 5 {
		t.Errorf("got %q and %q, want five full folders", r.stdout, r.stderr)
	}
}

func testTime(t *testing.T, b bench) {
	c := b.open(t)
	stdio := c.start(true, "sh", "-c", "trap '' TERM INT HUP; while :; do :; done")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := c.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the wait ended with %v", err)
	}
	must(t, c.Close())
	if _, err := io.ReadAll(stdio.Stdout); !errors.Is(err, wire.ErrClosed) {
		t.Errorf("the output ended with %v", err)
	}
	if left := testenv.Children(); len(left) > 0 {
		t.Errorf("still running: %q", left)
	}
}

var largeHost = flag.Bool("large-host", false, "test limits in an emulated host of six CPUs, which takes minutes")

// The emulated host has cgroup v2, whatever this one has, and as many CPUs as it is given.
func TestLimitsOnALargeHost(t *testing.T) {
	if !*largeHost && !kvmtest.Emulated() {
		t.Skip("it needs -large-host")
	}
	image := subjectImage(t)
	testenv.Binary(t)
	t.Setenv("KVM_HOST_CPUS", "6")
	if !kvmtest.InEmulator(t) {
		return
	}
	c := bench{testenv.Sandbox(t, sandbox.Seccomp), image}.open(t)
	if size := c.run(subject, "size").stdout; runtime.NumCPU() != 6 || !strings.HasPrefix(size, "4 ") {
		t.Errorf("of %d CPUs, the server sees %q, want 4", runtime.NumCPU(), size)
	}
	t.Run("gVisor", func(t *testing.T) { testCPU(t, bench{testenv.Sandbox(t, sandbox.GVisor), image}) })
}
