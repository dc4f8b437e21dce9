package cache

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// With this variable set, the test binary starts a build and never finishes it.
const stuckBuild = "CACHE_TEST_STUCK_BUILD"

func TestMain(m *testing.M) {
	if home := os.Getenv(stuckBuild); home != "" {
		s, err := At(home)
		if err == nil {
			_, err = s.Get(context.Background(), "kind", "key", "", func(string) error {
				fmt.Println("building")
				_, _ = io.Copy(io.Discard, os.Stdin)
				return io.EOF
			})
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) *Store {
	s, err := At(filepath.Join(t.TempDir(), "home"))
	check(t, err)
	return s
}

func write(dir string) error { return os.WriteFile(filepath.Join(dir, "f"), []byte("12345"), 0o600) }

func leftovers(t *testing.T, s *Store) []string {
	names, err := filepath.Glob(s.path("*", "*"))
	check(t, err)
	return names
}

func TestKeyIsUnambiguous(t *testing.T) {
	seen := map[string]bool{}
	for _, parts := range [][]string{nil, {""}, {"", ""}, {"ab"}, {"a", "b"}, {"ab", ""}, {"a\x01b"}} {
		if seen[Key(parts...)] {
			t.Errorf("%q has the key of another list", parts)
		}
		seen[Key(parts...)] = true
	}
}

func TestGetBuildsOnce(t *testing.T) {
	s := newStore(t)
	var builds atomic.Int32
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			e, err := s.Get(t.Context(), "kind", "key", "", func(dir string) error { builds.Add(1); return write(dir) })
			if err == nil {
				_, err = os.Stat(filepath.Join(e.Dir, "f"))
				err = errors.Join(err, e.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if builds.Load() != 1 {
		t.Errorf("built %d times", builds.Load())
	}
}

func TestOpenEntrySurvivesPruning(t *testing.T) {
	s := newStore(t)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 50 {
				e, err := s.Get(t.Context(), "kind", "key", "", write)
				if err == nil {
					_, pruned := s.Prune(0)
					_, err = os.Stat(filepath.Join(e.Dir, "f"))
					err = errors.Join(err, pruned, e.Close())
				}
				if _, pruned := s.Prune(0); err != nil || pruned != nil {
					t.Error(err, pruned)
				}
			}
		})
	}
	wg.Wait()
}

func TestFailedBuildLeavesNothing(t *testing.T) {
	s := newStore(t)
	_, err := s.Get(t.Context(), "kind", "key", "", func(dir string) error { return errors.Join(write(dir), io.EOF) })
	if left := leftovers(t, s); !errors.Is(err, io.EOF) || left != nil {
		t.Errorf("got %v, and left %q", err, left)
	}
	if _, err := s.Get(t.Context(), "kind", "../key", "", write); err == nil {
		t.Error("a key may be a path")
	}
}

func TestPrune(t *testing.T) {
	s := newStore(t)
	for _, kind := range []string{"kept", "old", "open", "recent"} {
		e, err := s.Get(t.Context(), kind, "key", "the "+kind, write)
		check(t, err)
		if then := time.Now().Add(-2 * time.Hour); kind != "recent" {
			check(t, os.Chtimes(s.path(kind, "key", labelName), then, then))
		}
		t.Cleanup(func() { check(t, e.Close()) })
		if kind != "open" {
			check(t, e.Close())
		}
	}
	removed, err := s.Prune(time.Hour, "kept")
	check(t, err)
	if len(removed) != 1 || removed[0].Label != "the old" || removed[0].Size < 5 {
		t.Errorf("removed %+v", removed)
	}
	items, err := s.List()
	check(t, err)
	if len(items) != 3 || items[0].InUse || !items[1].InUse {
		t.Errorf("kept %+v", items)
	}
	if err := s.Remove("open", "key"); !errors.Is(err, ErrInUse) {
		t.Errorf("removing an open entry: %v", err)
	}
}

func TestCopiedHomeWorks(t *testing.T) {
	s := newStore(t)
	e, err := s.Get(t.Context(), "kind", "key", "", write)
	check(t, err)
	check(t, e.Close())
	other := t.TempDir()
	check(t, os.CopyFS(other, os.DirFS(s.Home())))
	check(t, os.RemoveAll(s.Home()))
	t.Setenv("PROOFCELL_HOME", other)
	s, err = Open()
	check(t, err)
	e, ok, err := s.Lookup("kind", "key")
	if !ok {
		t.Fatalf("the entry is gone: %v", err)
	}
	_, err = os.Stat(filepath.Join(e.Dir, "f"))
	check(t, errors.Join(err, e.Close()))
}

func TestSweepGoesByTheOwnersLock(t *testing.T) {
	s := newStore(t)
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), stuckBuild+"="+s.Home())
	_, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	check(t, err)

	before := len(leftovers(t, s))
	check(t, s.Sweep())
	if len(leftovers(t, s)) != before {
		t.Error("Sweep removed a build in progress")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := s.Get(ctx, "kind", "key", "", write); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Get did not wait for the other process: %v", err)
	}

	check(t, cmd.Process.Kill())
	_ = cmd.Wait()
	check(t, s.Sweep())
	if left, _ := os.ReadDir(s.path(scratchKind)); len(left) != 0 {
		t.Errorf("Sweep left %v", left)
	}
	_, err = s.Prune(0)
	if left := leftovers(t, s); err != nil || left != nil {
		t.Errorf("Prune gave %v, and left %q", err, left)
	}
}
