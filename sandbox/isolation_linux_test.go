package sandbox_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"proofcell/guest/wire"
	"proofcell/internal/testing/testenv"
)

func testRefusedCalls(t *testing.T, b bench) {
	// The arguments are invalid, so that a call that got by would do nothing,
	// and would fail with something other than EPERM.
	const badType, bad = 15, 1 << 30
	type attempt struct {
		report string
		errno  unix.Errno
		words  []uint64
	}
	var attempts []attempt
	refuse := func(report string, words ...uint64) { attempts = append(attempts, attempt{report, unix.EPERM, words}) }
	for name, number := range map[string]uint64{
		"ptrace": unix.SYS_PTRACE, "bpf": unix.SYS_BPF, "mount": unix.SYS_MOUNT, "umount2": unix.SYS_UMOUNT2,
		"pivot_root": unix.SYS_PIVOT_ROOT, "open_tree": unix.SYS_OPEN_TREE, "open_tree_attr": unix.SYS_OPEN_TREE_ATTR,
		"move_mount": unix.SYS_MOVE_MOUNT, "fsopen": unix.SYS_FSOPEN, "fsconfig": unix.SYS_FSCONFIG, "fsmount": unix.SYS_FSMOUNT,
		"fspick": unix.SYS_FSPICK, "mount_setattr": unix.SYS_MOUNT_SETATTR, "reboot": unix.SYS_REBOOT,
		"kexec_load": unix.SYS_KEXEC_LOAD, "kexec_file_load": unix.SYS_KEXEC_FILE_LOAD, "unshare": unix.SYS_UNSHARE,
		"setns": unix.SYS_SETNS, "init_module": unix.SYS_INIT_MODULE, "finit_module": unix.SYS_FINIT_MODULE,
		"delete_module": unix.SYS_DELETE_MODULE, "perf_event_open": unix.SYS_PERF_EVENT_OPEN,
		"name_to_handle_at": unix.SYS_NAME_TO_HANDLE_AT, "open_by_handle_at": unix.SYS_OPEN_BY_HANDLE_AT,
		"process_vm_readv": unix.SYS_PROCESS_VM_READV, "process_vm_writev": unix.SYS_PROCESS_VM_WRITEV,
		"pidfd_getfd": unix.SYS_PIDFD_GETFD, "add_key": unix.SYS_ADD_KEY, "request_key": unix.SYS_REQUEST_KEY,
		"keyctl": unix.SYS_KEYCTL, "syslog": unix.SYS_SYSLOG, "userfaultfd": unix.SYS_USERFAULTFD,
	} {
		refuse(name, number, 1<<20|1, bad, bad)
	}
	for _, flag := range []uint64{
		unix.CLONE_NEWNS, unix.CLONE_NEWCGROUP, unix.CLONE_NEWUTS, unix.CLONE_NEWIPC,
		unix.CLONE_NEWUSER, unix.CLONE_NEWPID, unix.CLONE_NEWNET, unix.CLONE_UNTRACED,
	} {
		refuse("clone", unix.SYS_CLONE, flag|unix.CLONE_THREAD)
	}
	refuse("seccomp", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	refuse("socket(AF_VSOCK)", unix.SYS_SOCKET, unix.AF_VSOCK, badType)
	refuse("socket(AF_VSOCK)", unix.SYS_SOCKET, 1<<32|unix.AF_VSOCK, badType)
	refuse("socket(AF_PACKET)", unix.SYS_SOCKET, unix.AF_PACKET, badType)
	refuse("socket(AF_NETLINK)", unix.SYS_SOCKET, unix.AF_NETLINK, badType, unix.NETLINK_AUDIT)
	refuse("socket(38)", unix.SYS_SOCKET, unix.AF_ALG, badType)
	refuse("socket(30)", unix.SYS_SOCKETPAIR, unix.AF_TIPC, badType)
	attempts = append(attempts,
		attempt{"foreign ABI", unix.ENOSYS, []uint64{0x40000000 | unix.SYS_GETPID}},
		attempt{"", unix.ENOSYS, []uint64{unix.SYS_CLONE3}},
		attempt{"", unix.ENOSYS, []uint64{unix.SYS_IO_URING_SETUP}},
		attempt{"", 0, []uint64{unix.SYS_SOCKET, unix.AF_UNIX, unix.SOCK_STREAM}},
		attempt{"", 0, []uint64{unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM}},
		attempt{"", 0, []uint64{unix.SYS_SOCKET, unix.AF_INET6, unix.SOCK_STREAM}},
		attempt{"", 0, []uint64{unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE}},
	)
	argv := []string{subject, "call"}
	var wantErrnos, wantReports []string
	for _, a := range attempts {
		argv = append(argv, strings.ReplaceAll(strings.Trim(fmt.Sprint(a.words), "[]"), " ", ","))
		wantErrnos = append(wantErrnos, strconv.Itoa(int(a.errno)))
		if a.report != "" {
			wantReports = append(wantReports, a.report+" by "+subject)
		}
	}
	// The child would keep the output open, if it were not ended with the program.
	untraced := b.open(t)
	stdio, err := untraced.Start(t.Context(), wire.Command{Argv: append([]string{"sh", "-c", `sleep 600 & "$@"; exit 3`, "sh"}, argv...), Dir: "/", Untraced: true, Direct: true})
	must(t, err)
	if r := untraced.finish(stdio); !slices.Equal(strings.Fields(r.stdout), wantErrnos) || r.exit.Code != 3 {
		t.Errorf("with no tracer it ended with %v and the errors %q, want %q", r.exit, r.stdout, wantErrnos)
	}
	c := b.open(t)
	for _, watch := range []bool{true, false} {
		r := c.finish(c.start(watch, argv...))
		var reports []string
		for _, e := range r.of(wire.Refused) {
			reports = append(reports, e.Call+" by "+e.Path)
		}
		if diff := cmp.Diff(wantErrnos, strings.Fields(r.stdout)) + cmp.Diff(wantReports, reports); diff != "" {
			t.Errorf("with watch %v: %s\n%s", watch, r.stderr, diff)
		}
	}
	// A kernel without the 32-bit ABI answers with a fault instead.
	r := c.run(subject, "foreign")
	refused := r.stdout == "-38\n" && (len(r.of(wire.Refused)) == 1 || runtime.GOARCH == "arm64")
	if faulted := r.stdout == "" && r.exit.Code != 0; !refused && !faulted {
		t.Errorf("a 32-bit call gave %q and %v", r.stdout, r.events)
	}
}

func testPrivileges(t *testing.T, b bench) {
	inherited, err := unix.FcntlInt(os.Stdin.Fd(), unix.F_DUPFD, 100) // stays open across exec
	must(t, err)
	defer func() { must(t, unix.Close(inherited)) }()
	c := b.open(t)
	r := c.shell(`id -u; id -g; grep -E '^Cap(Inh|Prm|Eff|Bnd)' /proc/self/status | grep -c '0\{16\}'; ls /proc/self/fd | tr '\n' ' '`)
	if want := "1000\n1000\n4\n0 1 2 3 "; r.stdout != want {
		t.Errorf("got %q and %q, want %q", r.stdout, r.stderr, want)
	}
	if r := c.run(subject, "call", fmt.Sprint(unix.SYS_CHROOT, ",0")); r.stdout == "0\n" {
		t.Error("chroot worked")
	}
	r = c.shell(`for p in 1 2 3 4 5 6 7; do ls /proc/$p/root/parts /proc/$p/root/mnt; done 2>/dev/null; kill -KILL 1; kill -KILL -1; echo alive`)
	if r.stdout != "alive\n" {
		t.Errorf("reaching for the agent gave %q", r.stdout)
	}
	if r := c.shell("echo again"); r.stdout != "again\n" {
		t.Errorf("afterwards the cell gave %q", r.stdout)
	}
}

func testReadOnlyRoot(t *testing.T, b bench) {
	r := b.open(t).shell(`for d in / /etc /usr/bin /var /opt /sys /dev /proc/1 /tmp /home/user /workspace /app; do
		(: >$d/new) 2>/dev/null && echo $d
	done; (: >>/etc/passwd) 2>/dev/null && echo passwd; rm /app/subject && echo removed`)
	if want := "/tmp\n/home/user\n/workspace\n/app\nremoved\n"; r.stdout != want {
		t.Errorf("it could write %q, want %q", r.stdout, want)
	}
	if r := b.open(t).shell("ls /app /tmp"); r.stdout != "/app:\nsubject\n\n/tmp:\n" {
		t.Errorf("the next cell holds %q", r.stdout)
	}
}

func testHostHidden(t *testing.T, b bench) {
	secret := rand.Text()
	t.Setenv("HOST_SECRET", secret)
	file := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(file, []byte(secret), 0o644))
	neighbour := exec.CommandContext(t.Context(), "sh", "-c", "read line", secret)
	stdin, err := neighbour.StdinPipe()
	must(t, err)
	must(t, neighbour.Start())
	defer func() { _, _ = stdin.Close(), neighbour.Wait() }()

	c := b.open(t)
	r := c.shell(`cat ` + file + ` /proc/self/root/../..` + file + `; env; uname -n; ls /dev; ls -R /sys
		cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ /proc/self/mountinfo /proc/self/cgroup /proc/cmdline /proc/version
		cat /proc/sys/kernel/random/boot_id /proc/net/dev /etc/hostname /etc/machine-id`)
	if !strings.Contains(r.stdout, "HOME=/home/user") || !strings.Contains(r.stdout, "/sbin/init") {
		t.Fatalf("the cell showed too little to judge: %q", r.stdout)
	}
	traces := []string{secret, filepath.Dir(c.RunDir()), "proofcell-tests", "vsock", "\nkvm", "eth0"}
	for _, name := range []string{"/proc/sys/kernel/random/boot_id", "/proc/cmdline", "/proc/version"} {
		content, err := os.ReadFile(name)
		must(t, err)
		traces = append(traces, string(content))
	}
	for _, trace := range traces {
		if strings.Contains(r.stdout, trace) {
			t.Errorf("the cell sees %q", trace)
		}
	}
}

func testHostUnreachable(t *testing.T, b bench) {
	c := b.open(t)
	for _, place := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", "@" + rand.Text()}} {
		listener, err := net.Listen(place[0], place[1])
		must(t, err)
		addr := listener.Addr().String()
		if r := c.finish(c.start(false, subject, "dial", place[0], addr)); !strings.Contains(r.stdout, "refused") {
			t.Errorf("dialling %s gave %q", addr, r.stdout)
		}
		c.run(subject, "dial", place[0], addr) // which reaches a decoy

		// Connections queue in order, so the first one must be this one.
		control, err := net.Dial(place[0], addr)
		must(t, err)
		_, err = control.Write([]byte("c"))
		must(t, err)
		conn, err := listener.Accept()
		must(t, err)
		first := make([]byte, 1)
		if _, err := conn.Read(first); err != nil || first[0] != 'c' {
			t.Errorf("the cell reached the host's %s", addr)
		}
		_, _, _ = conn.Close(), control.Close(), listener.Close()
	}
}

func testNothingLeft(t *testing.T, b bench) {
	mounts := func() string {
		table, err := os.ReadFile("/proc/self/mountinfo")
		must(t, err)
		return string(table)
	}
	before := mounts()
	c := b.open(t)
	c.start(true, "sh", "-c", "sleep 600 & sleep 600")
	record := filepath.Dir(c.RunDir())
	journal, err := os.ReadFile(filepath.Join(record, "journal"))
	must(t, err)
	taken := append(regexp.MustCompile(`/[^"\s]+`).FindAllString(string(journal), -1), record)
	if len(testenv.Children()) == 0 || os.Geteuid() == 0 && len(taken) < 2 {
		t.Fatalf("a live cell shows no process or no cgroup: %s", journal)
	}
	must(t, c.Close())
	for _, path := range taken {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s is left", path)
		}
	}
	if left := testenv.Children(); len(left) > 0 {
		t.Errorf("still running: %q", left)
	}
	if diff := cmp.Diff(before, mounts()); diff != "" {
		t.Errorf("the mounts changed:\n%s", diff)
	}
}

// Orphans come to this process, so that children sees all its descendants.
func init() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }
