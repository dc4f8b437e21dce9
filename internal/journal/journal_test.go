//go:build linux

package journal

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// attached begins a run that has a read-only folder, and an attachment outside the home.
func attached(t *testing.T, home string) (run *Run, namespace string) {
	run, err := Begin(home)
	check(t, err)
	t.Cleanup(func() { _ = run.Close() })
	check(t, os.MkdirAll(filepath.Join(run.Dir(), "read-only", "inner"), 0o700))
	check(t, os.Chmod(filepath.Join(run.Dir(), "read-only"), 0o500))
	dir := filepath.Join(t.TempDir(), "a folder")
	check(t, run.AddAttachment(dir))
	return run, beginAttachment(t, dir)
}

// beginAttachment makes the file that an attachment mounts its namespace on, and returns it.
func beginAttachment(t *testing.T, dir string) string {
	namespace := filepath.Join(dir, "netns")
	check(t, os.MkdirAll(dir, 0o700))
	check(t, os.WriteFile(namespace, nil, 0o600))
	return namespace
}

// abandon leaves a run as its process's death would.
func abandon(t *testing.T, run *Run) {
	check(t, run.lock.Unlock())
	run.lock = nil
}

func wantNoRuns(t *testing.T, home string) {
	t.Helper()
	if left, err := os.ReadDir(filepath.Join(home, "runs")); err != nil || len(left) > 0 {
		t.Errorf("the home holds %v (%v)", left, err)
	}
}

func TestClose(t *testing.T) {
	home := t.TempDir()
	run, namespace := attached(t, home)
	check(t, run.AddAttachment(filepath.Join(home, "never made")))
	check(t, run.AddCgroup(filepath.Join(home, "never made")))
	check(t, os.WriteFile(filepath.Join(run.Dir(), "state"), nil, 0o600))
	check(t, run.Close())
	check(t, run.Close())
	if exists(namespace) {
		t.Error("the recorded attachment is still there")
	}
	wantNoRuns(t, home)
	if run.AddAttachment(home) == nil {
		t.Error("a closed run took a record")
	}
}

func TestRecordsMustBeAbsolute(t *testing.T) {
	run, _ := attached(t, t.TempDir())
	for _, path := range []string{"", "absent/relative"} {
		if run.AddAttachment(path) == nil {
			t.Errorf("AddAttachment(%q) succeeded", path)
			abandon(t, run)
			return
		}
	}
}

func TestSweepTakesOnlyDeadRuns(t *testing.T) {
	home := t.TempDir()
	check(t, Sweep(home))
	live, liveNamespace := attached(t, home)
	dead, deadNamespace := attached(t, home)
	stranger := filepath.Join(home, "runs", "stranger")
	check(t, os.Mkdir(stranger, 0o700))
	abandon(t, dead)

	check(t, Sweep(home))
	for path, want := range map[string]bool{live.Dir(): true, liveNamespace: true, stranger: true, dead.Dir(): false, deadNamespace: false} {
		if exists(path) != want {
			t.Errorf("%s exists: %v, want %v", path, !want, want)
		}
	}
}

func TestRecordCutShortIsIgnored(t *testing.T) {
	home, parent := t.TempDir(), t.TempDir()
	kept := beginAttachment(t, parent)
	run, namespace := attached(t, home)
	check(t, run.AddAttachment(filepath.Join(parent, "x")))
	journal := filepath.Join(run.folder, "journal")
	info, err := os.Stat(journal)
	check(t, err)
	check(t, os.Truncate(journal, info.Size()-int64(len(`/x"`))))
	abandon(t, run)
	check(t, Sweep(home))
	if exists(namespace) || !exists(kept) {
		t.Errorf("the recorded attachment exists: %v; that in the parent of the cut one: %v", exists(namespace), exists(kept))
	}
}

func TestSweepOfCopiedHomeSparesTheOriginal(t *testing.T) {
	home, copied := t.TempDir(), t.TempDir()
	_, namespace := attached(t, home)
	check(t, os.CopyFS(copied, os.DirFS(home)))
	check(t, Sweep(copied))
	wantNoRuns(t, copied)
	if !exists(namespace) {
		t.Error("the live run lost its attachment")
	}
}

func TestSweepsBesideRuns(t *testing.T) {
	home := t.TempDir()
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range 50 {
				run, err := Begin(home)
				if err != nil {
					t.Error(err)
					return
				}
				if err := Sweep(home); err != nil || !exists(run.Dir()) {
					t.Errorf("after a sweep (%v) the live run exists: %v", err, exists(run.Dir()))
				}
				if err := run.Close(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	wantNoRuns(t, home)
}
