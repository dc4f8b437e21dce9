package vmm_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	erofs "github.com/erofs/go-erofs"

	"proofcell/internal/atomicfile"
	"proofcell/internal/journal"
	"proofcell/internal/testing/kvmtest"
	"proofcell/vmm"
)

const (
	drivesVariable = "VMM_TEST_DRIVES"
	ownerVariable  = "VMM_TEST_OWNER"
)

func TestMain(m *testing.M) {
	if job := os.Getenv(ownerVariable); job != "" {
		if err := own(job); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// An ownerJob tells another process to boot a VM.
type ownerJob struct {
	Home   string
	Config vmm.Config
}

// own boots a VM, prints whether it is jailed, and keeps it until input ends.
func own(text string) error {
	var job ownerJob
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		return err
	}
	run, err := journal.Begin(job.Home)
	if err != nil {
		return err
	}
	job.Config.Run = run
	vm, err := vmm.Start(context.Background(), job.Config)
	if err != nil {
		return err
	}
	if _, err := bufio.NewReader(vm.Conn()).ReadString('\n'); err != nil {
		return err
	}
	fmt.Println("jailed:", vm.Jailed())
	_, _ = os.Stdin.Read(make([]byte, 1))
	if err := vm.Close(); err != nil {
		return err
	}
	return run.Close()
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// publicDir returns a temporary folder that every user may enter.
func publicDir(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.Chmod(filepath.Dir(dir), 0o755))
	check(t, os.Chmod(dir, 0o755))
	return dir
}

// prepareDrives builds the guest's root and a second drive, outside the emulated host.
func prepareDrives(t *testing.T) {
	if kvmtest.Emulated() {
		return
	}
	dir := publicDir(t)
	build := exec.Command("go", "build", "-ldflags=-s", "-o", filepath.Join(dir, "init"), "./testdata/guest")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the guest: %v\n%s", err, output)
	}
	writeDrive(t, filepath.Join(dir, "root"), "/init", must(os.ReadFile(filepath.Join(dir, "init")))(t))
	writeDrive(t, filepath.Join(dir, "second"), "/note", []byte("from the second drive"))
	t.Setenv(drivesVariable, dir)
}

func writeDrive(t *testing.T, path, name string, content []byte) {
	out := must(os.Create(path))(t)
	image := erofs.Create(out)
	for _, dir := range []string{"/dev", "/sys", "/mnt"} {
		check(t, image.Mkdir(dir, 0o755))
	}
	file := must(image.Create(name))(t)
	must(file.Write(content))(t)
	check(t, file.Close())
	check(t, image.Chmod(name, 0o755))
	check(t, image.Close())
	check(t, out.Close())
}

// baseConfig copies what a VM needs to where every user can read it.
func baseConfig(t *testing.T) vmm.Config {
	dir := publicDir(t)
	place := func(from string, mode fs.FileMode) string {
		to := filepath.Join(dir, filepath.Base(from))
		check(t, atomicfile.Copy(to, from, mode))
		return to
	}
	programs, drives := kvmtest.Programs(t), os.Getenv(drivesVariable)
	programs.Firecracker = place(programs.Firecracker, 0o755)
	return vmm.Config{
		Programs: programs,
		Kernel:   place(kvmtest.Kernel(t), 0o444),
		Drives:   []string{place(filepath.Join(drives, "root"), 0o444), place(filepath.Join(drives, "second"), 0o444)},
		InitArgs: []string{"serve"},
		VCPUs:    1, MemoryMiB: 96, Port: 1024,
	}
}

// longHome returns a home whose path alone is too long for a socket.
func longHome(t *testing.T) string {
	home := filepath.Join(publicDir(t), strings.Repeat("long ", 30))
	check(t, os.Mkdir(home, 0o700))
	return home
}

func children(t *testing.T, parent int) []int {
	var found []int
	for _, path := range must(filepath.Glob("/proc/[0-9]*"))(t) {
		pid := must(strconv.Atoi(filepath.Base(path)))(t)
		if status(pid, "PPid") == strconv.Itoa(parent) {
			found = append(found, pid)
		}
	}
	return found
}

func onlyChild(t *testing.T, parent int) int {
	t.Helper()
	found := children(t, parent)
	if len(found) != 1 {
		t.Fatalf("process %d has the children %v, want one", parent, found)
	}
	return found[0]
}

// status returns the first word of a field in /proc/PID/status.
func status(pid int, field string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(content), "\n"+field+":")
	if words := strings.Fields(rest); len(words) > 0 {
		return words[0]
	}
	return ""
}

// cgroupsOf returns the folders of the cgroups that proofcell made for a process.
func cgroupsOf(t *testing.T, pid int) []string {
	var dirs []string
	for line := range strings.Lines(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid)))(t))) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if strings.HasPrefix(filepath.Base(fields[2]), "proofcell-") {
			dirs = append(dirs, filepath.Join("/sys/fs/cgroup", fields[1], fields[2]))
		}
	}
	return dirs
}

func wantNothingLeft(t *testing.T, home string, cgroups []string) {
	t.Helper()
	if left := must(os.ReadDir(filepath.Join(home, "runs")))(t); len(left) > 0 {
		t.Errorf("the home still holds %v", left)
	}
	for _, dir := range cgroups {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("the cgroup %s is still there", dir)
		}
	}
	if left := children(t, os.Getpid()); len(left) > 0 {
		t.Errorf("the processes %v are still there", left)
	}
}
