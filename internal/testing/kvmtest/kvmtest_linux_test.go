package kvmtest

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// run returns a command's standard output, standard error and exit status.
func run(t *testing.T, cmd *exec.Cmd, env ...string) (string, string, int) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Environ(), env...), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()
}

func TestScript(t *testing.T) {
	dir, shared, data := t.TempDir(), t.TempDir(), make([]byte, 1<<20)
	_, _ = rand.Read(data)
	if err := os.WriteFile(filepath.Join(dir, "data"), data, 0o600); err != nil {
		t.Fatal(err)
	}
	const odd = "it's \"$odd\"\n\\ *"
	cmd := exec.Command(script(t), "--write", shared, "sh", "-ec", `
		cat data
		test -c /dev/kvm
		: >private; echo kept >"$2/file"
		sleep 600 &
		printf '%s|' "$1" "$ODD" "$(ls /sys/class/net)" "$(cat /sys/class/net/lo/flags)" >&2
		stat -f --printf '%T|' /sys/fs/cgroup "$TMPDIR" >/dev/stderr
		exit 42`, "sh", odd, shared)
	cmd.Dir = dir
	stdout, stderr, status := run(t, cmd, "ODD="+odd)
	if want := odd + "|" + odd + "|lo|0x9|cgroup2fs|tmpfs|"; stderr != want || status != 42 {
		t.Errorf("got status %d and %q, want 42 and %q", status, stderr, want)
	}
	if stdout != string(data) {
		t.Errorf("the %d bytes of output differ from the file's %d", len(stdout), len(data))
	}
	if _, err := os.Stat(filepath.Join(dir, "private")); err == nil {
		t.Error("a write outside --write reached this host")
	}
	if kept, err := os.ReadFile(filepath.Join(shared, "file")); string(kept) != "kept\n" {
		t.Errorf("the file below --write holds %q (%v)", kept, err)
	}
}

func TestScriptFailures(t *testing.T) {
	for _, test := range []struct {
		args   []string
		env    string
		status int
		want   string
	}{
		{nil, "A=", 125, "no command"},
		{[]string{"--odd"}, "A=", 125, "unknown option"},
		{[]string{"--write", "/absent", "true"}, "A=", 125, "needs a folder"},
		{[]string{"true"}, "KVM_HOST_CPUS=x", 125, "KVM_HOST_CPUS"},
		{[]string{"true"}, "KVM_HOST_CPUS=99999", 125, "stopped before the command ended"},
		{[]string{"sleep", "600"}, "KVM_HOST_TIMEOUT=1", 124, "within 1 seconds"},
	} {
		scratch := t.TempDir()
		_, stderr, status := run(t, exec.Command(script(t), test.args...), test.env, "TMPDIR="+scratch)
		if status != test.status || !strings.Contains(stderr, test.want) {
			t.Errorf("%s %q: got status %d and %q, want %d and %q", test.env, test.args, status, stderr, test.status, test.want)
		}
		if left, _ := os.ReadDir(scratch); len(left) > 0 {
			t.Errorf("%s %q left %v", test.env, test.args, left)
		}
	}
}

// TestSubject is what the tests below run in another process.
func TestSubject(t *testing.T) {
	switch os.Getenv("KVMTEST_SUBJECT") {
	case "kernel":
		Kernel(t)
	case "failure":
		if InEmulator(t) {
			t.Run("chosen", func(t *testing.T) { t.Error("planted failure") })
			t.Run("other", func(t *testing.T) { t.Error("not chosen") })
		}
	default:
		t.Skip("only other tests run it")
	}
}

func TestFailureIsRelayed(t *testing.T) {
	script(t)
	stdout, _, status := run(t, exec.Command(os.Args[0], "-test.run=Subject/chosen"), "KVMTEST_SUBJECT=failure")
	if status != 1 || !strings.Contains(stdout, "planted failure") || strings.Contains(stdout, "not chosen") {
		t.Errorf("got status %d and:\n%s", status, stdout)
	}
}

func TestMissingKernel(t *testing.T) {
	for require, want := range map[string]struct {
		status int
		text   string
	}{"": {0, "SKIPPED"}, "gvisor,firecracker": {1, "PROOFCELL_REQUIRE"}} {
		stdout, stderr, status := run(t, exec.Command(os.Args[0], "-test.run=Subject"),
			"KVMTEST_SUBJECT=kernel", "PROOFCELL_HOME="+t.TempDir(), kernelVariable+"=", "PROOFCELL_REQUIRE="+require)
		if output := stdout + stderr; status != want.status || !strings.Contains(output, want.text) || !strings.Contains(output, "no guest kernel") {
			t.Errorf("requiring %q: got status %d and:\n%s", require, status, output)
		}
	}
}
