package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"proofcell/internal/testing/pgtest"
	"proofcell/internal/testing/testenv"
)

// isolated reports whether this process has network and mount namespaces of its
// own. If not, it has run the test again in new ones, with the programs built so
// far, and has taken over the result.
func isolated(t *testing.T) bool {
	t.Helper()
	const variable = "PROOFCELL_TEST_ISOLATED"
	if os.Getenv(variable) != "" {
		shell(t, "ip link set lo up")
		return true
	}
	if os.Geteuid() != 0 {
		t.Skip("only root can make the network namespaces")
	}
	testenv.Binary(t)
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run="+pattern)
	cmd.Env = append(os.Environ(), variable+"=1", "PROOFCELL_TEST_PREBUILT=1", "PATH="+os.Getenv("PATH")+":/usr/sbin")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Errorf("in namespaces of its own: %v\n%s", err, out)
	}
	return false
}

func shell(t *testing.T, script string) string {
	t.Helper()
	out, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// A site is a bridge with a PostgreSQL and a name server behind it. The test's
// own namespace has no address there, so only an attachment can reach them.
type site struct {
	t                 *testing.T
	dir, home, leases string
	databaseURL       string
}

const siteAddr = "10.88.0.2"

func newSite(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir(), home: t.TempDir(), leases: t.TempDir()}
	namespace := filepath.Join(s.dir, "database")
	shell(t, fmt.Sprintf(`touch %[1]s; unshare --net=%[1]s true
		ip link add site type bridge; ip link add db master site type veth peer name eth0 netns %[1]s; ip link set site up; ip link set db up
		nsenter --net=%[1]s sh -ec 'ip link set lo up; ip link set eth0 up; ip addr add %[2]s/24 dev eth0'`, namespace, siteAddr))
	t.Cleanup(func() { need(t, unix.Unmount(namespace, unix.MNT_DETACH)) })
	server := pgtest.Start(t, pgtest.Options{Listen: siteAddr + ":5432", Wrap: []string{"nsenter", "--net=" + namespace}})
	psql, _ := filepath.Glob("/usr/lib/postgresql/*/bin/psql")
	shell(t, fmt.Sprintf(`nsenter --net=%s %s '%s' -c "%s"`, namespace, append(psql, "psql")[0], server.URL, createNotes))
	u, err := url.Parse(server.URL)
	need(t, err)
	u.Host = "db:5432"
	s.databaseURL = u.String()
	serveDNS(t, namespace)

	// There is one address to lease, so an attachment that is left stops the next.
	bridge := fmt.Sprintf(`{"type": "bridge", "bridge": "site", "ipMasq": true, "dns": {"nameservers": [%q], "search": ["site.test"]},
		"ipam": {"type": "host-local", "dataDir": %q, "subnet": "10.88.0.0/24", "rangeStart": "10.88.0.9", "rangeEnd": "10.88.0.9"}}`, siteAddr, s.leases)
	for name, plugins := range map[string]string{"site": bridge, "broken": bridge + `, {"type": "tuning", "mtu": "no number"}`} {
		config := fmt.Sprintf(`{"cniVersion": "1.0.0", "name": %q, "plugins": [%s]}`, name, plugins)
		need(t, os.WriteFile(filepath.Join(s.dir, name+".conflist"), []byte(config), 0o644))
	}
	return s
}

// serveDNS answers for db.site.test in a namespace.
func serveDNS(t *testing.T, namespace string) {
	var conn net.PacketConn
	opened := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread ends with the goroutine
		file, err := os.Open(namespace)
		if err == nil {
			err = errors.Join(unix.Setns(int(file.Fd()), unix.CLONE_NEWNET), file.Close())
		}
		if err == nil {
			conn, err = net.ListenPacket("udp4", siteAddr+":53")
		}
		opened <- err
	}()
	need(t, <-opened)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for buffer := make([]byte, 1500); ; {
			n, from, err := conn.ReadFrom(buffer)
			var m dnsmessage.Message
			if err != nil || m.Unpack(buffer[:n]) != nil {
				return
			}
			m.Response, m.Authoritative, m.Additionals = true, true, nil
			if q := m.Questions[0]; q.Name.String() != "db.site.test." {
				m.RCode = dnsmessage.RCodeNameError
			} else if q.Type == dnsmessage.TypeA {
				m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte(net.ParseIP(siteAddr).To4())}}}
			}
			reply, _ := m.Pack()
			_, _ = conn.WriteTo(reply, from)
		}
	}()
}

// command gives proofcell a home of its own, which no other test's run sweeps.
func (s *site) command(verb, network string, rest ...string) *exec.Cmd {
	args := []string{
		verb, caller(s.t), "-q", "--backend", "seccomp", "--network", network,
		"--allow-host", "db:5432", "--allow-host", siteAddr + ":5432", "--env", "DATABASE_URL=" + s.databaseURL,
	}
	cmd := testenv.Command(s.t, append(args, rest...)...)
	cmd.Env = append(cmd.Env, "PROOFCELL_HOME="+s.home, "NETCONFPATH="+s.dir)
	return cmd
}

// taken lists the kinds of things that attachments hold.
func (s *site) taken() (kinds []string) {
	leases, _ := filepath.Glob(s.leases + "/*/10.*")
	journals, _ := filepath.Glob(s.home + "/runs/*")
	for kind, held := range map[string]bool{
		"interface": strings.Count(shell(s.t, "ip -o link show master site"), "\n") > 1,
		"journal":   len(journals) > 0,
		"lease":     len(leases) > 0,
		"mount":     strings.Contains(shell(s.t, "cat /proc/self/mountinfo"), s.home),
		"rule":      strings.Contains(shell(s.t, "iptables -t nat -S"), "proofcell-"),
	} {
		if held {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

func (s *site) expectTaken(when string, want ...string) {
	s.t.Helper()
	if got := s.taken(); !slices.Equal(got, want) {
		s.t.Errorf("%s it holds %q, want %q", when, got, want)
	}
}

// signal sends a signal to a run whose cell is up, and waits for its end.
func (s *site) signal(signal os.Signal) {
	cmd := s.command("run", "cni:site", "--command", "sh -c 'echo up; sleep 600'")
	stdout, err := cmd.StdoutPipe()
	need(s.t, errors.Join(err, cmd.Start()))
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "up\n" {
		s.t.Fatalf("it said %q", line)
	}
	need(s.t, cmd.Process.Signal(signal))
	_ = cmd.Wait()
}

func TestCNI(t *testing.T) {
	caller(t)
	if !isolated(t) {
		return
	}
	s, all := newSite(t), []string{"interface", "journal", "lease", "mount", "rule"}
	note := map[string]any{"title": "second"}

	direct := startSession(t, s.command("run", "host", "--env", "DATABASE_URL="+strings.Replace(s.databaseURL, "@db:", "@"+siteAddr+":", 1), "--", "find_note"))
	direct.expect("find_note", note, "failed to connect")
	direct.end("network is unreachable")

	s.signal(syscall.SIGKILL)
	s.expectTaken("after SIGKILL", all...)

	attached := startSession(t, s.command("run", "cni:site", "--allow-host", "203.0.113.7:7000", "--", "find_note", "exchange"))
	attached.expect("find_note", note, "[[second]]")
	s.expectTaken("while it runs", all...)
	shell(t, "ip addr add 203.0.113.7/32 dev lo")
	beyond := startEcho(t, "203.0.113.7:7000")
	attached.expectFailure(beyond.addr, "tcp")
	attached.end("network is unreachable")
	if beyond.accepted.Load() > 0 {
		t.Error("it reached an address that only the host's namespace has")
	}
	s.expectTaken("after its end")

	s.signal(os.Interrupt)
	s.expectTaken("after SIGINT")

	if run := testenv.Finish(t, s.command("run", "cni:broken")); run.Code != 4 || !strings.Contains(run.Stderr, `type="tuning"`) {
		t.Errorf("a failed ADD gave %+v", run)
	}
	s.expectTaken("after a failed ADD")

	run := testenv.Finish(t, s.command("audit", "cni:site", "--live", "--", "find_note"))
	for _, want := range []string{"sql-injection in find_note", "the real db:5432", "cni:site"} {
		if run.Code != 1 || !strings.Contains(run.Stdout, want) {
			t.Errorf("the audit gave %+v, want %q", run, want)
		}
	}
	s.expectTaken("after an audit")
}
