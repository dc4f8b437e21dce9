package main

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"proofcell/internal/testing/testenv"
	"proofcell/rootfs"
)

func TestRunCopiesFiles(t *testing.T) {
	testenv.Image(t, testenv.Fixture(t), rootfs.Options{})
	testenv.EachBackend(t, func(t *testing.T, backend string) {
		dir, outside, key := filepath.Join(t.TempDir(), "a:b"), write(t, "outside", "not for the cell"), write(t, "key", "private\n")
		big := make([]byte, 2<<20+5) // it goes in pieces
		_, _ = rand.Read(big)
		need(t, os.MkdirAll(filepath.Join(dir, "inner", "void"), 0o755))
		need(t, os.WriteFile(filepath.Join(dir, "inner", "big"), big, 0o444))
		need(t, os.WriteFile(filepath.Join(dir, "empty"), nil, 0o644))
		need(t, os.WriteFile(filepath.Join(dir, "hello"), []byte("#!/bin/sh\necho hello\n"), 0o700))
		need(t, os.Symlink(outside, filepath.Join(dir, "link")))
		need(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644))
		need(t, os.Chmod(key, 0o600))

		script := `cd /workspace/data; ls . inner; readlink link; test -e link || echo dangling; echo changed >empty
			/bin/hello; cat /etc/key /app/.env /workspace/key; stat -c %a ~/.ssh/key; (echo >/etc/key) 2>&- || echo read-only; cat inner/big`
		args := append([]string{"run", testenv.Fixture(t), "-q", "--command", "sh -c '" + script + "'"}, testenv.BackendFlags(t, backend)...)
		for _, pair := range []string{dir + ":/workspace/data", dir + "/:/bin", key + ":/etc", key + ":/app/.env", key + ":/workspace", key + ":~/.ssh/"} {
			args = append(args, "--copy", pair)
		}
		run := testenv.Proofcell(t, args...)
		text, whole := strings.CutSuffix(run.Stdout, string(big))
		want := ".:\nempty\nhello\ninner\nlink\n\ninner:\nbig\nvoid\n" + outside + "\ndangling\nhello\nprivate\nprivate\nprivate\n600\nread-only\n"
		if text != want || !whole || run.Code != 0 || !strings.Contains(run.Stderr, "such as pipe") {
			t.Errorf("got status %d, %.300q and %q; want %q and the big file", run.Code, text, run.Stderr, want)
		}
		if content, err := os.ReadFile(filepath.Join(dir, "empty")); err != nil || len(content) > 0 {
			t.Errorf("the host's file holds %q (%v)", content, err)
		}
	})
}

func TestBadCopies(t *testing.T) {
	file, big := write(t, "file", ""), write(t, "big", "")
	need(t, os.Truncate(big, 129<<20))
	link := filepath.Join(t.TempDir(), "link")
	need(t, os.Symlink(t.TempDir(), link))
	for pair, want := range map[string]string{
		file:                     "write SRC:DEST",
		file + ":":               "write SRC:DEST",
		"/absent:/workspace":     "/absent does not exist",
		"/dev/null:/workspace":   "neither a file nor a folder",
		link + "/:/workspace":    "links are never followed",
		file + ":data":           "such as /workspace/data",
		file + ":/tmp/../proc/x": "/proc/x is the cell's own",
		t.TempDir() + ":/":       "/ is the cell's own",
		big + ":/workspace":      "raise --memory",
		file + ":/tmp/" + strings.Repeat("long", 70): "the cell cannot take it",
	} {
		expectBadInput(t, want, "run", testenv.Fixture(t), "--backend", "seccomp", "--copy", pair)
	}
}
