package testenv

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"proofcell/internal/report"
	"proofcell/internal/testing/kvmtest"
	"proofcell/sandbox"
)

// A Run is how one run of the binary ended.
type Run struct {
	Stdout, Stderr string
	Code           int
}

// Command returns the proofcell binary with the shared home, ready to run.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Binary(t), args...)
	cmd.Env = append(os.Environ(), "PROOFCELL_HOME="+Home(t))
	return cmd
}

// Finish runs a command to its end.
func Finish(t testing.TB, cmd *exec.Cmd) Run {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Run{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Proofcell runs the binary to its end.
func Proofcell(t testing.TB, args ...string) Run {
	t.Helper()
	return Finish(t, Command(t, args...))
}

// BackendFlags selects one back end, with the time that it needs here.
func BackendFlags(t testing.TB, backend string) []string {
	t.Helper()
	flags := []string{"--backend", backend}
	if backend == sandbox.Firecracker {
		flags = append(flags, "--kernel", kvmtest.Kernel(t))
	}
	if kvmtest.Emulated() {
		flags = append(flags, "--timeout", "1h")
	}
	return flags
}

// Audit runs an audit on one back end, and checks that the exit status fits its verdict.
func Audit(t testing.TB, backend string, args ...string) *report.Report {
	t.Helper()
	run := Proofcell(t, append(append([]string{"audit", "--format", "json"}, BackendFlags(t, backend)...), args...)...)
	r := new(report.Report)
	if err := json.Unmarshal([]byte(run.Stdout), r); err != nil {
		t.Fatalf("the audit ended with status %d and no report: %v\n%s", run.Code, err, run.Stderr)
	}
	if want := map[report.Verdict]int{report.Fail: 1, report.Inconclusive: 3}[r.Verdict]; run.Code != want {
		t.Errorf("the verdict is %s and the status %d: %s", r.Verdict, run.Code, run.Stderr)
	}
	return r
}

// Fixture returns the folder of the server with planted flaws, as a target.
func Fixture(t testing.TB) string {
	t.Helper()
	return Build(t, "internal/testing/fixtures/server")
}
