package sandbox_test

import (
	"io"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"proofcell/guest/wire"
	"proofcell/internal/testing/testenv"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

// suite is what every back end must pass.
var suite = []struct {
	name string
	test func(*testing.T, bench)
}{
	{"stdio", testStdio},
	{"direct stdio", testDirectStdio},
	{"exit status", testExitStatus},
	{"signal", testSignal},
	{"signal to our group", testSignalToOurGroup},
	{"changes", testChanges},
	{"memory", testMemory},
	{"CPU", testCPU},
	{"tasks", testTasks},
	{"scratch", testScratch},
	{"time", testTime},
	{"refused calls", testRefusedCalls},
	{"privileges", testPrivileges},
	{"read-only root", testReadOnlyRoot},
	{"host hidden", testHostHidden},
	{"host unreachable", testHostUnreachable},
	{"nothing left", testNothingLeft},
	{"programs", testPrograms},
	{"files", testFiles},
	{"decoy network", testDecoyNetwork},
	{"own port", testOwnPort},
	{"build step", testBuildStep},
	{"snapshot", testSnapshot},
}

func TestConformance(t *testing.T) {
	subjectImage(t)
	testenv.EachBackend(t, conform)
}

func TestConformanceWithoutRoot(t *testing.T) {
	subjectImage(t)
	if testenv.AsUser(t) {
		for _, backend := range []string{sandbox.Seccomp, sandbox.GVisor} {
			t.Run(backend, func(t *testing.T) { conform(t, backend) })
		}
	}
}

func conform(t *testing.T, backend string) {
	b := bench{testenv.Sandbox(t, backend), subjectImage(t)}
	for _, c := range suite {
		t.Run(c.name, func(t *testing.T) { c.test(t, b) })
	}
}

func subjectImage(t *testing.T) *rootfs.Image {
	return testenv.Image(t, testenv.Build(t, "internal/testing/fixtures/subject"), rootfs.Options{})
}

const subject = "/app/subject"

// A bench is a back end and the image to test it with.
type bench struct {
	*sandbox.Sandbox
	image *rootfs.Image
}

type cell struct {
	*sandbox.Cell
	t *testing.T
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b bench) open(t *testing.T, change ...func(*wire.Limits)) cell {
	t.Helper()
	limits := sandbox.DefaultLimits()
	for _, f := range change {
		f(&limits)
	}
	c, err := b.Open(t.Context(), b.image.Parts, limits)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return cell{c, t}
}

// needs skips the test of a limit that an ordinary user's cell says it lacks.
func (c cell) needs(enforced bool) {
	c.t.Helper()
	if !enforced && os.Geteuid() == 0 {
		c.t.Fatal("the limit is not enforced for root")
	} else if !enforced {
		c.t.Skip("this user has no cgroup, and the cell says so")
	}
}

type result struct {
	stdout, stderr string
	exit           wire.Exit
	events         []wire.Event
}

func (c cell) start(watch bool, argv ...string) wire.Stdio {
	c.t.Helper()
	stdio, err := c.Start(c.t.Context(), wire.Command{Argv: argv, Dir: rootfs.AppDir, Watch: watch})
	must(c.t, err)
	return stdio
}

func (c cell) finish(stdio wire.Stdio) result {
	c.t.Helper()
	_ = stdio.Stdin.Close()
	var stdout, stderr []byte
	var reading sync.WaitGroup
	reading.Go(func() { stderr, _ = io.ReadAll(stdio.Stderr) })
	stdout, _ = io.ReadAll(stdio.Stdout)
	reading.Wait()
	exit, err := c.Wait(c.t.Context())
	must(c.t, err)
	r := result{stdout: string(stdout), stderr: string(stderr), exit: exit}
	if !exit.OutOfMemory {
		batch, err := c.Sync(c.t.Context(), time.Minute)
		must(c.t, err)
		if batch.Dropped > 0 {
			c.t.Errorf("%d events were lost", batch.Dropped)
		}
		r.events = batch.Events
	}
	return r
}

func (c cell) run(argv ...string) result { c.t.Helper(); return c.finish(c.start(true, argv...)) }

func (c cell) shell(script string) result { c.t.Helper(); return c.run("sh", "-c", script) }

func (r result) of(kind wire.EventKind) []wire.Event {
	return slices.DeleteFunc(slices.Clone(r.events), func(e wire.Event) bool { return e.Kind != kind })
}
