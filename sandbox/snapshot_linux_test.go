package sandbox_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"proofcell/guest/wire"
	"proofcell/internal/cache"
	"proofcell/internal/testing/kvmtest"
	"proofcell/internal/testing/testenv"
	"proofcell/sandbox"
)

const noise = "head -c 16 /dev/urandom | od -An -tx1"

// saved returns a snapshot of a shell that has a variable and a file, and waits for commands.
func (b bench) saved(t *testing.T) *sandbox.Snapshot {
	opened, err := b.OpenSavable(t.Context(), b.image.Parts, sandbox.DefaultLimits())
	must(t, err)
	defer func() { must(t, opened.Close()) }()
	c := cell{opened, t}
	must(t, c.Plant(t.Context(), wire.World{Files: []wire.File{{Path: "/home/user/key", Mode: 0o644, Watch: true}}}))
	stdio, err := c.Start(t.Context(), wire.Command{Argv: []string{directShell(t, c.Client)}, Dir: "/", Watch: true, Direct: true})
	must(t, err)
	_, err = io.WriteString(stdio.Stdin, "kept=in-memory; echo on-disk >/tmp/f; "+subject+" dial tcp 192.0.2.7:80; echo ready\n")
	must(t, err)
	if line, err := bufio.NewReader(stdio.Stdout).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the shell said %q: %v", line, err)
	}
	snapshot, batch, err := c.Save(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, snapshot.Close()) })
	if !slices.ContainsFunc(batch.Events, func(e wire.Event) bool { return e.Path == "/tmp/f" }) || batch.Dropped > 0 {
		t.Errorf("the events before the snapshot are %+v", batch)
	}
	return snapshot
}

func testSnapshot(t *testing.T, b bench) {
	if !b.CanSave() {
		t.Skip("it restarts instead")
	}
	snapshot := b.saved(t)
	var noises []string
	for range 2 {
		restored, stdio, err := snapshot.Restore(t.Context())
		must(t, err)
		t.Cleanup(func() { must(t, restored.Close()) })
		if restored.Enforced().Limits.Tasks != sandbox.DefaultLimits().Tasks {
			t.Errorf("the clone is held to %+v", restored.Enforced())
		}
		before := time.Now().Unix()
		_, err = fmt.Fprintf(stdio.Stdin, "echo $kept; cat /tmp/f /home/user/key; echo spoilt >/tmp/f; date +%%s; %s; %s dial tcp 192.0.2.7:80; %[2]s call %d; echo bye >&2; exit 7\n",
			noise, subject, unix.SYS_PTRACE)
		must(t, err)
		r := cell{restored, t}.finish(stdio)
		lines := strings.Split(r.stdout, "\n")
		if len(lines) != 6 || lines[0] != "in-memory" || lines[1] != "on-disk" || r.stderr != "bye\n" || r.exit.Code != 7 {
			t.Fatalf("the clone gave %+v", r)
		}
		wantNow(t, lines[2], before)
		noises = append(noises, lines[3])
		for _, kind := range []wire.EventKind{wire.Exec, wire.Opened, wire.Changed, wire.Connect, wire.Received, wire.Refused} {
			if len(r.of(kind)) == 0 {
				t.Errorf("the clone reported no %s event: %+v", kind, r.events)
			}
		}
	}
	if noises[0] == noises[1] {
		t.Errorf("both clones drew %s", noises[0])
	}
}

// wantNow checks a cell's clock against two readings of the host's.
func wantNow(t *testing.T, seconds string, before int64) {
	t.Helper()
	if now, _ := strconv.ParseInt(seconds, 10, 64); now < before-2 || now > time.Now().Unix()+2 {
		t.Errorf("the cell's clock says %s, and the host's %d", seconds, before)
	}
}

func TestTemplate(t *testing.T) {
	image := subjectImage(t)
	testenv.Binary(t)
	if !kvmtest.Here(t) {
		return
	}
	store, err := cache.At(t.TempDir())
	must(t, err)
	s, _, err := sandbox.Choose(t.Context(), sandbox.Host{Store: store, Executable: testenv.Binary(t), Kernel: kvmtest.Kernel(t)}, []string{sandbox.Firecracker})
	must(t, err)

	var noises []string
	// use runs a cell, and returns its template's memory file.
	use := func() (string, os.FileInfo) {
		opened, err := s.Open(context.WithoutCancel(t.Context()), image.Parts, sandbox.DefaultLimits())
		must(t, err)
		defer func() { must(t, opened.Close()) }()
		before := time.Now().Unix()
		clock, drawn, _ := strings.Cut(cell{opened, t}.shell("date +%s; "+noise).stdout, "\n")
		wantNow(t, clock, before)
		if slices.Contains(noises, drawn) {
			t.Errorf("two cells drew %q", drawn)
		}
		noises = append(noises, drawn)
		files, _ := filepath.Glob(filepath.Join(store.Home(), "cache", "template", "*", "data", "memory"))
		if len(files) != 1 {
			t.Fatalf("the templates are %q", files)
		}
		info, err := os.Stat(files[0])
		must(t, err)
		return files[0], info
	}
	memory, first := use()
	if _, second := use(); !second.ModTime().Equal(first.ModTime()) {
		t.Error("an intact template was made again")
	}
	for name, damage := range map[string]func() error{
		"cut short": func() error { return os.Truncate(memory, 1<<20) },
		"zeroed, with its size and time kept": func() error {
			state := filepath.Join(filepath.Dir(memory), "state")
			info, err := os.Stat(state)
			must(t, err)
			must(t, os.WriteFile(state, make([]byte, info.Size()), 0))
			return os.Chtimes(state, info.ModTime(), info.ModTime())
		},
	} {
		must(t, damage())
		_, next := use()
		if !next.ModTime().After(first.ModTime()) || next.Size() != first.Size() {
			t.Errorf("a template that was %s was not made again", name)
		}
		first = next
	}
}
