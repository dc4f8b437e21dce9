package kvmtest

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// rerun runs t in the emulated host, and gives t the result.
func rerun(t *testing.T) {
	t.Helper()
	script := script(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	limit := 24 * time.Hour
	if deadline, ok := t.Deadline(); ok {
		limit = time.Until(deadline)
	}
	cmd := exec.CommandContext(t.Context(), script, self, "-test.v",
		"-test.run="+narrow(flagValue("test.run"), t.Name()),
		"-test.skip="+flagValue("test.skip"),
		"-test.short="+flagValue("test.short"),
		// The inner limit comes first, so that a hung test prints its stacks.
		"-test.timeout="+max(limit-30*time.Second, limit/2).String())
	cmd.Dir = startDir
	cmd.Env = append(cmd.Environ(), homeVariable+"="+realHome, fmt.Sprint("KVM_HOST_TIMEOUT=", max(1, int(limit.Seconds())-5)))
	if os.Getenv("KVM_HOST_CACHE") == "" {
		cmd.Env = append(cmd.Env, "KVM_HOST_CACHE="+bootCache)
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	var output bytes.Buffer
	cmd.Stdout = io.MultiWriter(&output, t.Output())
	cmd.Stderr = cmd.Stdout

	switch err := cmd.Run(); {
	case err != nil:
		t.Errorf("in the emulated host: %v", err)
	case strings.Contains(output.String(), "--- SKIP: "+t.Name()+" ("):
		t.Skip("skipped in the emulated host")
	case !strings.Contains(output.String(), "--- PASS: "+t.Name()+" ("):
		t.Error("the test did not run in the emulated host")
	}
}

// bootCache is the script's default, before any test can change HOME.
var bootCache = func() string {
	caches, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(caches, "proofcell-kvm-host")
}()

// script returns the path of scripts/kvm-host, once that has all it needs.
func script(t *testing.T) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		missing(t, errors.New("the emulated host needs Linux"))
	}
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		path := filepath.Join(dir, "scripts", "kvm-host")
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if output, err := exec.Command(path, "--check").CombinedOutput(); err != nil {
			missing(t, fmt.Errorf("%s (%w)", bytes.TrimSpace(output), err))
		}
		return path
	}
	t.Fatalf("no folder above %s holds scripts/kvm-host", startDir)
	return ""
}

func flagValue(name string) string { return flag.Lookup(name).Value.String() }
