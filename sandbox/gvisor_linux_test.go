package sandbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"proofcell/guest/wire"
	"proofcell/internal/atomicfile"
	"proofcell/internal/testing/testenv"
	"proofcell/sandbox"
)

// kernelProc returns the /proc folder of the kernel of the one open gVisor cell.
func kernelProc(t *testing.T) string {
	pid := fmt.Sprint(os.Getpid())
	for range 2 { // the leader, and then its child
		statuses, err := filepath.Glob("/proc/[0-9]*/status")
		must(t, err)
		parent := pid
		for _, path := range statuses {
			if status, _ := os.ReadFile(path); strings.Contains(string(status), "\nPPid:\t"+parent+"\n") && !strings.Contains(string(status), "(zombie)") {
				pid = filepath.Base(filepath.Dir(path))
			}
		}
		if pid == parent {
			t.Fatalf("process %s has no child", parent)
		}
	}
	return "/proc/" + pid
}

func TestGVisorKernel(t *testing.T) {
	c := bench{testenv.Sandbox(t, sandbox.GVisor), subjectImage(t)}.open(t, func(l *wire.Limits) { l.Memory = 200 << 20 })
	if got, want := c.run(subject, "size").stdout, fmt.Sprintln(min(2, runtime.NumCPU()), 328<<20); got != want {
		t.Errorf("the cell's CPUs and memory are %q, want %q", got, want)
	}
	if os.Geteuid() != 0 {
		return
	}
	proc := kernelProc(t)
	status, err := os.ReadFile(proc + "/status")
	must(t, err)
	if !regexp.MustCompile(`(?s)\nUid:(\t65534){4}\n.*\nCapPrm:\t0+\n`).Match(status) {
		t.Errorf("gVisor's kernel is not nobody, or has capabilities:\n%s", status)
	}
	if log, err := os.Readlink(proc + "/fd/2"); !strings.HasPrefix(log, "pipe:") {
		t.Errorf("a panic of gVisor's kernel would go to %q (%v)", log, err)
	}
}

// A gVisor that is installed beside the binary is another version.
func TestGVisorAsInstalled(t *testing.T) {
	host, dir := testenv.Host(t), t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "gvisor-bin"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "gvisor-bin", "gvisor_sentry"), []byte("#!/bin/false\n"), 0o755))
	private := filepath.Join(dir, "proofcell")
	must(t, atomicfile.Copy(private, host.Executable, 0o700)) // as under a umask of 077
	host.Executable = private
	_, err := sandbox.Try(t.Context(), host, sandbox.GVisor)
	must(t, err)
}
