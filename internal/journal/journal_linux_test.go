package journal

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"proofcell/internal/cgroup"
)

func TestSweepKillsWhatIsInCgroups(t *testing.T) {
	home := t.TempDir()
	run, _ := attached(t, home)
	group, err := cgroup.New(run.AddCgroup, cgroup.Limits{Tasks: 8, Memory: 32 << 20})
	check(t, err)
	if group.Enforced() == (cgroup.Limits{}) {
		t.Skip("this user can make no cgroup here")
	}
	cmd := exec.Command("sleep", "60")
	check(t, group.Start(cmd))
	abandon(t, run)
	check(t, Sweep(home))
	if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("the process ended with %v, want a kill", err)
	}
	wantNoRuns(t, home)
}

func TestFailedCloseIsLeftToSweep(t *testing.T) {
	home, obstacle := t.TempDir(), filepath.Join(t.TempDir(), "plain")
	run, _ := attached(t, home)
	check(t, run.AddCgroup(obstacle))
	check(t, os.Mkdir(obstacle, 0o700))
	if err := run.Close(); err == nil || !strings.Contains(err.Error(), obstacle) || !exists(run.Dir()) {
		t.Errorf("Close() = %v, and the run exists: %v", err, exists(run.Dir()))
	}
	check(t, os.Remove(obstacle))
	check(t, Sweep(home))
	wantNoRuns(t, home)
}
