package sandbox_test

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"testing"

	"proofcell/guest/wire"
)

// saver says that it is ready, and at SIGTERM takes a while to save.
const saver = `trap 'sleep 0.2; echo saved; exit 7' TERM; echo ready; while :; do sleep 0.05; done`

// ready starts a shell as `run` starts a server, and waits for its first line.
func (c cell) ready(untraced bool, script string, args ...string) wire.Stdio {
	c.t.Helper()
	argv := append([]string{"sh", "-c", script, "sh"}, args...)
	stdio, err := c.Start(c.t.Context(), wire.Command{Argv: argv, Dir: "/", Direct: true, Untraced: untraced})
	must(c.t, err)
	_, err = io.ReadFull(stdio.Stdout, make([]byte, len("ready\n")))
	must(c.t, err)
	return stdio
}

func testSignal(t *testing.T, b bench) {
	c := b.open(t)
	if err := c.Signal(t.Context(), syscall.SIGTERM); err == nil {
		t.Error("with no program, a signal was sent")
	}
	for _, untraced := range []bool{false, true} {
		stdio := c.ready(untraced, saver)
		must(t, c.Signal(t.Context(), syscall.SIGTERM))
		if r := c.finish(stdio); r.stdout != "saved\n" || r.exit != (wire.Exit{Code: 7}) {
			t.Errorf("untraced %t: got %q and %v", untraced, r.stdout, r.exit)
		}
		must(t, c.Signal(t.Context(), syscall.SIGTERM))
	}

	// The wrapper dies at once. Its server saves, and a child that ignores the signal lasts until SIGKILL.
	c = b.open(t)
	stdio := c.ready(true, `(trap '' TERM; sleep 600 &); sh -c "$1"; echo unreached`, saver)
	must(t, c.Signal(t.Context(), syscall.SIGTERM))
	said := make([]byte, len("saved\n"))
	if _, err := io.ReadFull(stdio.Stdout, said); string(said) != "saved\n" {
		t.Errorf("a wrapped server said %q (%v)", said, err)
	}
	must(t, c.Signal(t.Context(), syscall.SIGKILL))
	if r := c.finish(stdio); r.stdout != "" || r.exit != (wire.Exit{Code: 143, Signal: 15}) {
		t.Errorf("the wrapper gave %q and %v", r.stdout, r.exit)
	}
}

// A terminal's Ctrl-C, and some clients, signal all of proofcell's process group.
func testSignalToOurGroup(t *testing.T, b bench) {
	// The test moves to a new group, so that its signals reach nothing but what it started.
	leader := exec.CommandContext(t.Context(), "sleep", "600")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, leader.Start())
	t.Cleanup(func() { _ = leader.Wait() })
	former := syscall.Getpgrp()
	must(t, syscall.Setpgid(0, leader.Process.Pid))
	defer func() { _ = syscall.Setpgid(0, former) }() // a group outside our PID namespace cannot be joined again

	c := b.open(t)
	stdio := c.ready(true, saver)
	received := make(chan os.Signal, 1)
	defer signal.Stop(received)
	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		signal.Notify(received, sent)
		must(t, syscall.Kill(-leader.Process.Pid, sent))
		<-received
	}
	must(t, c.Signal(t.Context(), syscall.SIGTERM))
	if r := c.finish(stdio); r.stdout != "saved\n" || r.exit != (wire.Exit{Code: 7}) {
		t.Errorf("got %q and %v", r.stdout, r.exit)
	}
}

func testChanges(t *testing.T, b bench) {
	c := b.open(t)
	files := []wire.File{{Path: "/workspace/d/link", Mode: fs.ModeSymlink, Content: []byte("read")}}
	for _, name := range []string{"read", "rewritten", "edited", "grown", "chmod", "gone", "old/a", "old/b", "sub/deep", "swapped/a"} {
		files = append(files, wire.File{Path: "/workspace/d/" + name, Mode: 0o644, Content: []byte("one\n")})
	}
	for _, name := range []string{"/app/single", "/etc/read-only", "/home/user/note"} {
		files = append(files, wire.File{Path: name, Mode: 0o644, Content: []byte("one\n")})
	}
	must(t, c.Plant(t.Context(), wire.World{Files: files}))
	must(t, c.Track(t.Context(), []string{"/workspace/d", "/workspace/d/sub", "/app/single", "/etc", "/home"}))
	if got, err := c.Changes(t.Context()); got.Total != 0 || err != nil {
		t.Errorf("before any program: %+v, %v", got, err)
	}

	r := c.finish(c.ready(true, `set -e; echo ready; cd /workspace/d
		cat read; echo one >rewritten; echo one >/workspace/elsewhere
		touch -r edited /tmp/time; echo two >edited; touch -r /tmp/time edited
		truncate -s 1T grown; chmod 0 chmod; rm -r gone old swapped; ln -s / swapped; ln -sf gone link
		mkdir -p new/a/b; mkfifo pipe; echo two >sub/deep; echo two >/app/single; rm ~/note
		mkdir zz; for i in $(seq 150); do : >zz$i; done`))
	if r.exit != (wire.Exit{}) {
		t.Fatalf("got %+v", r)
	}
	got, err := c.Changes(t.Context())
	must(t, err)
	want := []wire.FileChange{
		{Change: wire.Modify, Path: "/app/single"},
		{Change: wire.Remove, Path: "/home/user/note"},
		{Change: wire.Modify, Path: "/workspace/d/chmod"},
		{Change: wire.Modify, Path: "/workspace/d/edited"},
		{Change: wire.Remove, Path: "/workspace/d/gone"},
		{Change: wire.Modify, Path: "/workspace/d/grown"},
		{Change: wire.Modify, Path: "/workspace/d/link"},
		{Change: wire.Create, Path: "/workspace/d/new"},
		{Change: wire.Remove, Path: "/workspace/d/old"},
		{Change: wire.Create, Path: "/workspace/d/pipe"},
		{Change: wire.Modify, Path: "/workspace/d/sub/deep"},
		{Change: wire.Modify, Path: "/workspace/d/swapped"},
		{Change: wire.Create, Path: "/workspace/d/zz"},
	}
	if got.Total != len(want)+150 || len(got.Listed) != wire.MaxChanges || !slices.Equal(got.Listed[:len(want)], want) {
		t.Errorf("got %+v", got)
	}
}
