package cgroup_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"proofcell/internal/cgroup"
)

// testScope gives a user in a login session, whose cgroup is root's, a real systemd of their own.
func testScope(t *testing.T) {
	const user, runtimeDir = 65534, "/run/scope-test"
	// No systemd is process 1 here, which would move the process for the user's. The
	// right to write the common ancestor's list of processes stands in for it.
	setUpTree(t, fmt.Sprintf(`mkdir -p e/session e/manager %[1]s/mute/systemd /run/systemd/system
		echo +memory +cpu +pids >e/cgroup.subtree_control
		chown -R %[2]d e/manager e/cgroup.procs %[1]s`, runtimeDir, user))
	unlimited := fmt.Sprint("none ", cgroup.Limits{})
	session := func(runtimeDir string) string {
		t.Helper()
		return reportFrom(t, "e/session", user, "XDG_RUNTIME_DIR="+runtimeDir)
	}
	if got := session(runtimeDir); got != unlimited {
		t.Errorf("with no systemd: got %q", got)
	}
	mute, err := net.Listen("unix", runtimeDir+"/mute/systemd/private")
	check(t, err)
	defer func() { _ = mute.Close() }()
	check(t, os.Chmod(mute.Addr().String(), 0o777))
	if got := session(runtimeDir + "/mute"); got != unlimited {
		t.Errorf("with a systemd that never answers: got %q", got)
	}

	// Its one unit makes a file once the manager is up.
	const unit = "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/bin/touch " + runtimeDir + "/up\n"
	units := t.TempDir()
	check(t, os.Chmod(filepath.Dir(units), 0o755))
	check(t, os.WriteFile(units+"/up.service", []byte(unit), 0o644))
	manager := exec.CommandContext(t.Context(), "/lib/systemd/systemd", "--user", "--unit=up.service", "--log-target=console")
	manager.Env = []string{"XDG_RUNTIME_DIR=" + runtimeDir, "HOME=" + runtimeDir, "SYSTEMD_UNIT_PATH=" + units}
	manager.Stderr = t.Output()
	place(t, manager, "e/manager", user)
	check(t, manager.Start())
	ended := make(chan error, 1)
	go func() { ended <- manager.Wait() }()
	t.Cleanup(func() { <-ended })
	await := func(done func() bool) {
		t.Helper()
		for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
			if len(ended) > 0 || time.Now().After(deadline) {
				t.Fatal("the user's systemd has ended, or is stuck")
			}
		}
	}
	await(func() bool { _, err := os.Stat(runtimeDir + "/up"); return err == nil })

	got := session(runtimeDir)
	if !strings.HasPrefix(got, cgroupRoot+"e/manager") || !strings.HasSuffix(got, fmt.Sprint(" ", limits)) {
		t.Errorf("got %q, want all limits below the manager", got)
	}
	await(func() bool {
		left, _ := filepath.Glob(cgroupRoot + "e/manager/*/proofcell-*")
		return len(left) == 0
	})
}
