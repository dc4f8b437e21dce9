package vmm_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"proofcell/internal/atomicfile"
	"proofcell/internal/journal"
	"proofcell/internal/testing/kvmtest"
	"proofcell/vmm"
)

// The subtests share one emulated host.
func TestFirecracker(t *testing.T) {
	prepareDrives(t)
	if !kvmtest.Here(t) {
		return
	}
	config := baseConfig(t)
	t.Run("boot", func(t *testing.T) { testBoot(t, config) })
	t.Run("console flood", func(t *testing.T) { testFlood(t, config) })
	t.Run("failed boot", func(t *testing.T) { testFailedBoot(t, config) })
	t.Run("owner killed", func(t *testing.T) { testOwnerKilled(t, config, false) })
	t.Run("unjailed owner killed", func(t *testing.T) { testOwnerKilled(t, config, true) })
}

// A controller that v2 has used is not free for v1 at once, hence a host of its own.
func TestJailOnCgroupV1(t *testing.T) {
	kvmtest.Programs(t)
	kvmtest.Kernel(t)
	prepareDrives(t)
	if !kvmtest.InEmulator(t) {
		return
	}
	check(t, unix.Unmount("/sys/fs/cgroup", 0))
	check(t, unix.Mount("tmpfs", "/sys/fs/cgroup", "tmpfs", 0, ""))
	for _, controller := range []string{"memory", "cpu", "pids"} {
		dir := filepath.Join("/sys/fs/cgroup", controller)
		check(t, os.Mkdir(dir, 0o755))
		if err := unix.Mount("cgroup", dir, "cgroup", 0, controller); err != nil {
			t.Skipf("the emulated host's kernel has no v1 %s controller: %v", controller, err)
		}
	}
	testBoot(t, baseConfig(t))
}

type facts struct {
	Args, Interfaces     []string
	CPUs, ReadOnly, Note string
}

func testBoot(t *testing.T, config vmm.Config) {
	home := longHome(t)
	private := filepath.Join(t.TempDir(), "private")
	check(t, atomicfile.Copy(private, config.Drives[1], 0o600))
	config.Drives = []string{config.Drives[0], private}
	for len(config.Drives) < 15 { // as many as there can be
		config.Drives = append(config.Drives, private)
	}
	config.InitArgs = []string{"serve", "a.b=c", "--flag"}
	config.VCPUs, config.CPUs = 2, 1.5
	config.Run = must(journal.Begin(home))(t)
	defer func() { _ = config.Run.Close() }()
	began := time.Now()
	vm := must(vmm.Start(t.Context(), config))(t)
	defer func() { _ = vm.Close() }()
	t.Logf("booted in %v", time.Since(began))

	guest := bufio.NewReader(vm.Conn())
	var got facts
	check(t, json.Unmarshal(must(guest.ReadBytes('\n'))(t), &got))
	want := facts{config.InitArgs, []string{"lo"}, "0-1", "11", "from the second drive"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the guest's facts (-want +got):\n%s", diff)
	}

	sent, echoed := make([]byte, 2<<20), make([]byte, 2<<20)
	must(rand.Read(sent))(t)
	began = time.Now()
	go func() { _, _ = vm.Conn().Write(sent) }()
	must(io.ReadFull(guest, echoed))(t)
	t.Logf("echoed 2 MiB in %v", time.Since(began))
	if !bytes.Equal(sent, echoed) {
		t.Error("the echo differs from what was sent")
	}

	pid := onlyChild(t, os.Getpid())
	if mode := status(pid, "Seccomp"); mode != "2" {
		t.Errorf("Firecracker's seccomp mode is %q, want 2", mode)
	}
	if vm.Jailed() != (os.Geteuid() == 0) {
		t.Errorf("Jailed() = %v for uid %d", vm.Jailed(), os.Geteuid())
	}
	cgroups := cgroupsOf(t, pid)
	if vm.Jailed() {
		checkJail(t, pid, config)
		checkBounds(t, cgroups)
	}

	check(t, vm.Close())
	check(t, vm.Close())
	if _, err := guest.ReadByte(); err == nil {
		t.Error("the connection outlived the VM")
	}
	if left := must(os.ReadDir(config.Run.Dir()))(t); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
	check(t, config.Run.Close())
	wantNothingLeft(t, home, cgroups)
}

func checkJail(t *testing.T, pid int, config vmm.Config) {
	proc := fmt.Sprint("/proc/", pid)
	for _, field := range []string{"Uid", "Gid"} {
		if id := status(pid, field); len(id) < 10 {
			t.Errorf("Firecracker's %s is %q, want one of the jails' range", field, id)
		}
	}
	if caps := status(pid, "CapEff"); strings.Trim(caps, "0") != "" {
		t.Errorf("Firecracker has the capabilities %s", caps)
	}
	if limits := string(must(os.ReadFile(proc + "/limits"))(t)); !regexp.MustCompile(`Max file size +4096 +4096 `).MatchString(limits) {
		t.Errorf("Firecracker may write large files:\n%s", limits)
	}
	for _, namespace := range []string{"/ns/net", "/ns/mnt"} {
		if must(os.Readlink(proc+namespace))(t) == must(os.Readlink("/proc/self"+namespace))(t) {
			t.Errorf("Firecracker shares our %s", namespace)
		}
	}
	if _, err := os.Stat(proc + "/root/etc"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("Firecracker's root has /etc: %v", err)
	}
	for i, want := range []struct {
		mode   os.FileMode
		linked bool
	}{{0o444, true}, {0o600, false}} {
		outside := must(os.Stat(config.Drives[i]))(t)
		if linked := os.SameFile(outside, must(os.Stat(fmt.Sprint(proc, "/root/drive", i)))(t)); linked != want.linked {
			t.Errorf("drive %d is linked: %v, want %v", i, linked, want.linked)
		}
		if owner := outside.Sys().(*syscall.Stat_t).Uid; owner != 0 || outside.Mode() != want.mode {
			t.Errorf("drive %d now has owner %d and mode %v", i, owner, outside.Mode())
		}
	}
}

func checkBounds(t *testing.T, cgroups []string) {
	for want, files := range map[string][]string{
		"235929600": {"memory.max", "memory.limit_in_bytes"},
		"150000":    {"cpu.max", "cpu.cfs_quota_us"},
		"18":        {"pids.max"},
	} {
		var got []string
		for _, dir := range cgroups {
			for _, file := range files {
				content, _ := os.ReadFile(filepath.Join(dir, file))
				got = append(got, strings.Fields(string(content))...)
			}
		}
		if !slices.Contains(got, want) {
			t.Errorf("%s is %v, want %s", files[0], got, want)
		}
	}
}

func testFlood(t *testing.T, config vmm.Config) {
	config.InitArgs = []string{"flood"}
	config.Run = must(journal.Begin(t.TempDir()))(t)
	defer func() { check(t, config.Run.Close()) }()
	vm := must(vmm.Start(t.Context(), config))(t)
	check(t, vm.Close())
	if console := vm.Console(); len(console) > 16<<10 || !strings.Contains(console, "flood end of the flood") {
		t.Errorf("the console has %d bytes and ends %q", len(console), console[max(0, len(console)-200):])
	}
}

func testFailedBoot(t *testing.T, base vmm.Config) {
	for _, test := range []struct {
		name   string
		change func(*vmm.Config)
		limit  time.Duration
		want   []string
	}{
		{"init exits", func(c *vmm.Config) { c.InitArgs = []string{"crash"} }, time.Hour,
			[]string{"the guest stopped", `| the guest gives up \x1b[2J`, "Kernel panic"}},
		{"not a kernel", func(c *vmm.Config) { c.Kernel = c.Drives[1] }, time.Hour,
			[]string{"firecracker ended", "Kernel"}},
		{"absent drive", func(c *vmm.Config) { c.Drives = []string{"/absent/drive"} }, time.Hour,
			[]string{"use a drive", "/absent"}},
		{"never dials", func(c *vmm.Config) { c.InitArgs = []string{"mute"} }, time.Second,
			[]string{"did not dial", "deadline exceeded"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			config, home := base, t.TempDir()
			test.change(&config)
			config.Run = must(journal.Begin(home))(t)
			ctx, cancel := context.WithTimeout(t.Context(), test.limit)
			defer cancel()
			vm, err := vmm.Start(ctx, config)
			if err == nil {
				t.Fatalf("it booted (Close: %v)", vm.Close())
			}
			for _, want := range test.want {
				if !strings.Contains(err.Error(), want) {
					t.Errorf("the error lacks %q: %v", want, err)
				}
			}
			check(t, config.Run.Close())
			wantNothingLeft(t, home, nil)
		})
	}
}

// testOwnerKilled has another process boot a VM, and kills that process.
func testOwnerKilled(t *testing.T, config vmm.Config, dropRoot bool) {
	const user = 54321
	home, self := longHome(t), filepath.Join(publicDir(t), "owner")
	check(t, atomicfile.Copy(self, must(os.Executable())(t), 0o755))
	owner := exec.Command(self)
	owner.Dir = "/"
	owner.Env = []string{ownerVariable + "=" + string(must(json.Marshal(ownerJob{home, config}))(t))}
	if dropRoot {
		if os.Geteuid() != 0 {
			t.Skip("without root, the other subtests are unjailed already")
		}
		kvm := must(os.Stat("/dev/kvm"))(t).Sys().(*syscall.Stat_t).Gid
		owner.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user, Groups: []uint32{kvm}}}
		check(t, os.Chown(home, user, user))
	}
	owner.Stderr = t.Output()
	must(owner.StdinPipe())(t)
	output := bufio.NewReader(must(owner.StdoutPipe())(t))
	check(t, owner.Start())
	defer func() { _ = owner.Process.Kill() }()
	if got, want := must(output.ReadString('\n'))(t), fmt.Sprintln("jailed:", os.Geteuid() == 0 && !dropRoot); got != want {
		t.Fatalf("the owner says %q, want %q", got, want)
	}
	pid := onlyChild(t, owner.Process.Pid)
	if mode := status(pid, "Seccomp"); mode != "2" {
		t.Errorf("Firecracker's seccomp mode is %q, want 2", mode)
	}
	cgroups := cgroupsOf(t, pid)
	handle := must(unix.PidfdOpen(pid, 0))(t)
	defer func() { _ = unix.Close(handle) }()

	check(t, owner.Process.Kill())
	_ = owner.Wait()
	ended, err := 0, error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		ended, err = unix.Poll([]unix.PollFd{{Fd: int32(handle), Events: unix.POLLIN}}, 60_000)
	}
	if ended != 1 {
		t.Errorf("Firecracker outlived its owner (poll: %v)", err)
		check(t, unix.PidfdSendSignal(handle, unix.SIGKILL, nil, 0))
	}

	check(t, journal.Sweep(home))
	if !dropRoot {
		wantNothingLeft(t, home, cgroups)
	} else if left := must(os.ReadDir(filepath.Join(home, "runs")))(t); len(left) == 0 {
		t.Error("root acted on another user's journal")
	}
}
