package vmm

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"proofcell/internal/cgroup"
)

// setpriv stands for the jailer: it changes its user, and so loses the parent-death signal.
func TestAChildIsTiedBeforeItChangesItsUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root's child can change its user")
	}
	cmd := exec.Command("setpriv", "--reuid=54321", "sh", "-c", "id -u; exec sleep 600")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var release func()
	cmd, err = startWithHook(cmd, new(cgroup.Group), func(pid int) (err error) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if text := string(status); !strings.Contains(text, "(tracing stop)") || !strings.Contains(text, "\nUid:\t0\t") {
			t.Errorf("it runs before it is tied:\n%s", text)
		}
		release, err = killOnExit(pid)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if user, _ := bufio.NewReader(out).ReadString('\n'); user != "54321\n" {
		t.Errorf("it runs as %q", user)
	}
	release()
	if err := cmd.Wait(); fmt.Sprint(err) != "signal: killed" {
		t.Errorf("after release it ended with %v", err)
	}
}
