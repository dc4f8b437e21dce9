package cgroup_test

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"proofcell/internal/cgroup"
	"proofcell/internal/fault"
	"proofcell/internal/testing/kvmtest"
)

var limits = cgroup.Limits{Memory: 32 << 20, CPUs: 0.75, Tasks: 8}

const reportVariable = "CGROUP_TEST_REPORT"

func TestMain(m *testing.M) {
	if os.Getenv(reportVariable) == "" {
		os.Exit(m.Run())
	}
	if err := report(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// report makes a group, runs a process in it, and prints its parent and limits.
func report() error {
	parent := "none"
	group, err := cgroup.New(func(path string) error { parent = filepath.Dir(path); return nil }, limits)
	if err != nil {
		return err
	}
	cmd := exec.Command("/bin/true")
	if err := group.Start(cmd); err != nil {
		return errors.Join(err, group.Close())
	}
	fmt.Print(parent, " ", group.Enforced())
	return errors.Join(cmd.Wait(), group.Close())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBadLimits(t *testing.T) {
	for _, bad := range []cgroup.Limits{{Memory: -1}, {CPUs: 0.001}, {CPUs: math.NaN()}, {CPUs: math.Inf(1)}, {Tasks: -1}} {
		if _, err := cgroup.New(nil, bad); !fault.IsInput(err) {
			t.Errorf("New(%v) = %v, want an input error", bad, err)
		}
	}
}

func TestRemoveRefusesOtherFolders(t *testing.T) {
	dir := t.TempDir()
	if err := cgroup.Remove(dir); err == nil || !strings.Contains(err.Error(), "not a cgroup") {
		t.Errorf("got %v, want a refusal", err)
	}
	check(t, cgroup.Remove(filepath.Join(dir, "absent")))
}

func TestOnThisHost(t *testing.T) {
	if group, _ := newGroup(t); group.Enforced() != limits {
		t.Skipf("this user can enforce only %+v here", group.Enforced())
	}
	testGroup(t)
}

func TestOnV2(t *testing.T) {
	if kvmtest.InEmulator(t) {
		testGroup(t)
		t.Run("placement", testPlacement)
		t.Run("scope", testScope)
	}
}

func newGroup(t *testing.T) (group *cgroup.Group, dirs []string) {
	group, err := cgroup.New(func(path string) error {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was made before it was recorded", path)
		}
		dirs = append(dirs, path)
		return nil
	}, limits)
	check(t, err)
	t.Cleanup(func() { check(t, group.Close()) })
	return group, dirs
}

func wantGone(t *testing.T, dirs []string) {
	t.Helper()
	for _, dir := range dirs {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s is still there", dir)
		}
	}
}

func testGroup(t *testing.T) {
	t.Run("memory", func(t *testing.T) {
		group, _ := newGroup(t)
		cmd := exec.Command("dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1")
		check(t, group.Start(cmd))
		if err := cmd.Wait(); err == nil || group.OOMKills() != 1 {
			t.Errorf("dd ended with %v and %d kills, want one kill", err, group.OOMKills())
		}
	})
	t.Run("tasks", func(t *testing.T) {
		group, dirs := newGroup(t)
		cmd := exec.Command("sh", "-c", "for i in 1 2 3 4 5 6 7 8 9; do sleep 600 & done")
		check(t, group.Start(cmd))
		if err := cmd.Wait(); err == nil || group.TaskRefusals() == 0 || group.OOMKills() != 0 {
			t.Errorf("sh ended with %v, %d refusals and %d kills", err, group.TaskRefusals(), group.OOMKills())
		}
		check(t, group.Close())
		wantGone(t, dirs)
	})
	t.Run("CPU", func(t *testing.T) {
		_, dirs := newGroup(t)
		var quota []byte
		for _, dir := range dirs {
			for _, file := range []string{"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"} {
				content, _ := os.ReadFile(filepath.Join(dir, file))
				quota = append(quota, content...)
			}
		}
		if got := strings.Join(strings.Fields(string(quota)), "/"); got != "75000/100000" {
			t.Errorf("the quota is %s", got)
		}
	})
	t.Run("join and kill", testJoin)
	t.Run("own thread", func(t *testing.T) {
		group, dirs := newGroup(t)
		if slices.ContainsFunc(dirs, func(dir string) bool { _, err := os.Stat(filepath.Join(dir, "tasks")); return err != nil }) {
			t.Skip("on v2 a thread cannot join alone")
		}
		files, err := group.JoinFiles(true)
		check(t, err)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for _, f := range files {
			_, err := f.WriteString("0")
			check(t, errors.Join(err, f.Close()))
		}
		check(t, group.Close())
		wantGone(t, dirs)
	})
	t.Run("record fails", func(t *testing.T) {
		full, dirs := errors.New("disk full"), []string{}
		_, err := cgroup.New(func(path string) error { dirs = append(dirs, path); return full }, limits)
		if !errors.Is(err, full) {
			t.Errorf("got %v, want %v", err, full)
		}
		wantGone(t, dirs)
	})
}

func testJoin(t *testing.T) {
	group, dirs := newGroup(t)
	files, err := group.JoinFiles(false)
	check(t, err)
	var script strings.Builder
	for i, f := range files {
		defer func() { _ = f.Close() }()
		fmt.Fprintf(&script, "echo 0 >&%d; ", 3+i)
	}
	cmd := exec.Command("sh", "-ec", script.String()+"grep -c proofcell- /proc/self/cgroup; exec sleep 600")
	cmd.ExtraFiles = files
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	if got, _ := bufio.NewReader(output).ReadString('\n'); got != fmt.Sprintln(len(dirs)) {
		t.Errorf("the process is in %q of %d cgroups", got, len(dirs))
	}
	check(t, os.Mkdir(filepath.Join(dirs[0], "child"), 0o755))
	check(t, group.Close())
	if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("the process ended with %v, want a kill", err)
	}
	wantGone(t, dirs)
}

// testPlacement builds the trees that systemd and containers give a process.
func testPlacement(t *testing.T) {
	const root, user = cgroupRoot, 54321
	for _, test := range []struct {
		name, setUp, start string
		uid                uint32
		want               string
	}{
		{"root in a scope", "mkdir -p a/scope", "a/scope", 0, fmt.Sprint(root, "a ", limits)},
		{"no delegation", "mkdir b", "b", user, fmt.Sprint("none ", cgroup.Limits{})},
		{"user session without cpu",
			"mkdir -p c/user/app/scope; echo +memory +pids >c/cgroup.subtree_control; " +
				"echo +memory +pids >c/user/cgroup.subtree_control; chown -R 54321 c/user",
			"c/user/app/scope", user, fmt.Sprint(root, "c/user/app ", cgroup.Limits{Memory: limits.Memory, Tasks: limits.Tasks})},
		{"top of a container", "mkdir d; chown -R 54321 d", "d", user, fmt.Sprint(root, "d ", limits)},
	} {
		t.Run(test.name, func(t *testing.T) {
			setUpTree(t, test.setUp)
			if got := reportFrom(t, test.start, test.uid); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

const cgroupRoot = "/sys/fs/cgroup/"

func setUpTree(t *testing.T, script string) {
	t.Helper()
	setUp := exec.Command("sh", "-ec", "echo +memory +cpu +pids >cgroup.subtree_control; "+script)
	setUp.Dir = cgroupRoot
	check(t, setUp.Run())
}

// place makes a command start in a cgroup, as a user.
func place(t *testing.T, cmd *exec.Cmd, group string, uid uint32) {
	t.Helper()
	dir, err := os.Open(cgroupRoot + group)
	check(t, err)
	t.Cleanup(func() { _ = dir.Close() })
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd()), Credential: &syscall.Credential{Uid: uid, Gid: uid}}
}

// reportFrom returns the output of [report] in another process.
func reportFrom(t *testing.T, group string, uid uint32, env ...string) string {
	t.Helper()
	program, err := os.Open("/proc/self/exe") // its folder is private
	check(t, err)
	defer func() { _ = program.Close() }()
	cmd := exec.Command("/proc/self/fd/3")
	cmd.Env = append(env, reportVariable+"=1")
	cmd.ExtraFiles = []*os.File{program}
	place(t, cmd, group, uid)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%v: %s", err, output)
	}
	return string(output)
}
