package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"proofcell/internal/atomicfile"
)

const nobody = 65534

// AsUser reports whether this process is not root's. If it is, AsUser has run
// the test again as an ordinary user, with a home of its own and the programs
// built so far, and has taken over the result.
func AsUser(t *testing.T) bool {
	t.Helper()
	if os.Geteuid() != 0 {
		return true
	}
	home, err := os.MkdirTemp("", "proofcell-user-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(home)) })
	check(t, os.CopyFS(filepath.Join(home, ".cache", "proofcell-tests", programs), os.DirFS(Dir(t, programs))))
	self := filepath.Join(home, "test")
	check(t, atomicfile.Copy(self, "/proc/self/exe", 0o755))
	check(t, filepath.WalkDir(home, func(path string, _ os.DirEntry, _ error) error { return os.Chown(path, nobody, nobody) }))

	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run="+pattern)
	cmd.Dir = home
	cmd.Env = []string{"HOME=" + home, "PATH=/usr/local/bin:/usr/bin:/bin", prebuiltVariable + "=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Errorf("as an ordinary user: %v\n%s", err, out)
	}
	return false
}
