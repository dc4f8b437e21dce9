package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"proofcell/internal/testing/registrytest"
	"proofcell/internal/testing/testenv"
)

// greeter is a server in the shell, whose name shows its TOKEN. With the argument "stuck" it answers one call, and no more.
const greeter = `[ "$1" = stuck ] || set --
while IFS= read -r line; do
	case $line in *'"id":'*) id=${line#*\"id\":} ;; *) continue ;; esac
	case $line in
	*'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"greeter'"${TOKEN:+ $TOKEN}"'","version":"1"}}' ;;
	*'"tools/list"'*) reply='"result":{"tools":[{"name":"greet","description":"Says hello.","inputSchema":{"type":"object"'${1:+',"properties":{"name":{"type":"string"}}'}'}}]}' ;;
	*'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"Hello."}]}'; [ -z "$called" ] || sleep 600; called=$1 ;;
	*) reply='"error":{"code":-32601,"message":"no such method"}' ;;
	esac
	printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${id%%[,\}]*}" "$reply"
done
`

// A rig is a folder with a home in it, and a registry, to which faults are done.
type rig struct {
	workshop
	registry *registrytest.Registry
}

func newRig(t *testing.T) rig {
	r := rig{workshop{t, t.TempDir()}, registrytest.Start()}
	t.Cleanup(r.registry.Close)
	r.put("greeter/server.sh", greeter)
	return r
}

func (r rig) step(name string, test func(rig)) {
	r.Run(name, func(t *testing.T) {
		defer r.registry.Fail(nil)
		test(rig{workshop{t, r.dir}, r.registry})
	})
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) glob(pattern string) []string {
	found, _ := filepath.Glob(filepath.Join(r.dir, pattern))
	return found
}

// publish adds the server NAME and its dependency NAME-dependency, and returns the target.
func (r rig) publish(name string, dependency registrytest.Package) string {
	dependency.Name, dependency.Version = name+"-dependency", "1.0.0"
	r.must(r.registry.Publish(dependency))
	r.must(r.registry.Publish(registrytest.Server(name, map[string]string{dependency.Name: "^1"})))
	return "npm:" + name + "@1.0.0"
}

// failAt has the registry answer in this way for the paths that end so.
func (r rig) failAt(ending string, answer func(http.ResponseWriter, *http.Request, []byte)) {
	r.registry.Fail(func(w http.ResponseWriter, request *http.Request, body []byte) bool {
		if !strings.HasSuffix(request.URL.Path, ending) {
			return false
		}
		answer(w, request, body)
		return true
	})
}

func sendHalf(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body[:len(body)/2])
	_ = http.NewResponseController(w).Flush()
}

// stallAt has the registry stop in the midst of a file, and returns what tells that it has.
func (r rig) stallAt(ending string) (stalled func(*subject) bool) {
	reached := make(chan struct{}, 16)
	r.failAt(ending, func(w http.ResponseWriter, request *http.Request, body []byte) {
		sendHalf(w, body)
		reached <- struct{}{}
		<-request.Context().Done()
	})
	return func(*subject) bool { return len(reached) > 0 }
}

// scripted returns the arguments that audit a copy of the greeter.
func scripted(folder string, more ...string) []string {
	return append([]string{folder, "--command", "sh server.sh"}, more...)
}

// A subject is an audit in the background.
type subject struct {
	rig
	cmd    *exec.Cmd
	stdout bytes.Buffer
	log    string // the file of its standard error
	ended  chan struct{}

	processes, cgroups []string // that it has been seen to have
}

// begin starts an audit, under seccomp unless the arguments say otherwise.
func (r rig) begin(args ...string) *subject {
	r.Helper()
	if !slices.Contains(args, "--backend") {
		args = append([]string{"--backend", "seccomp"}, args...)
	}
	log, err := os.CreateTemp(r.dir, "log-")
	r.must(err)
	defer func() { _ = log.Close() }()
	a := &subject{rig: r, cmd: testenv.Command(r, append([]string{"audit"}, args...)...), log: log.Name(), ended: make(chan struct{})}
	a.cmd.Env = append(a.cmd.Env, r.registry.Env(), "PROOFCELL_HOME="+filepath.Join(r.dir, "home"))
	a.cmd.Dir, a.cmd.Stdout, a.cmd.Stderr = r.dir, &a.stdout, log
	r.must(a.cmd.Start())
	go func() {
		defer close(a.ended)
		_ = a.cmd.Wait() // its state has the status
	}()
	r.Cleanup(func() { <-a.ended })
	return a
}

func (a *subject) stderr() string {
	text, _ := os.ReadFile(a.log)
	return string(text)
}

func (a *subject) eventually(what string, holds func() bool) {
	a.Helper()
	// The pause grows, so that polling does not starve the one CPU of the emulated host.
	for began := time.Now(); !holds(); time.Sleep(time.Millisecond + time.Since(began)/100) {
		if time.Since(began) > 10*time.Minute {
			a.Fatalf("gave up waiting until %s\n%s", what, a.stderr())
		}
	}
}

var cellCgroup = regexp.MustCompile(`proofcell-[A-Z2-7]{16}`)

// until waits for the audit to reach a state, and notes what it has taken by then.
func (a *subject) until(reached func(*subject) bool) *subject {
	a.Helper()
	a.eventually("the audit reached its step", func() bool {
		select {
		case <-a.ended:
			a.Fatalf("it ended too soon, with %s\n%s", a.cmd.ProcessState, a.stderr())
		default:
		}
		return reached(a)
	})
	a.processes = descendants(strconv.Itoa(a.cmd.Process.Pid))
	for _, process := range a.processes {
		memberships, _ := os.ReadFile(process + "/cgroup")
		a.cgroups = append(a.cgroups, cellCgroup.FindAllString(string(memberships), -1)...)
	}
	return a
}

// child returns the first process below the audit whose command line starts so, or zero.
func (a *subject) child(prefix string) int {
	for _, process := range descendants(strconv.Itoa(a.cmd.Process.Pid)) {
		if command, _ := os.ReadFile(process + "/cmdline"); strings.HasPrefix(string(command), prefix) {
			pid, _ := strconv.Atoi(filepath.Base(process))
			return pid
		}
	}
	return 0
}

func sleeps(a *subject) bool { return a.child("sleep\x00600") != 0 }

func probes(a *subject) bool { return strings.Contains(a.stderr(), "call:") }

// end returns the audit's status, once no process of it runs.
func (a *subject) end() exitCode {
	a.Helper()
	<-a.ended
	a.eventually("its cells ended", func() bool { return !slices.ContainsFunc(a.processes, running) })
	return exitCode(a.cmd.ProcessState.ExitCode())
}

func (a *subject) passes() *subject {
	a.Helper()
	if code := a.end(); code != exitPass || !strings.HasPrefix(a.stdout.String(), "PASS") {
		a.Fatalf("want a pass, got status %d\n%s%s", code, &a.stdout, a.stderr())
	}
	return a
}

// breaks wants the status of a failed host, with the cause and no report.
func (a *subject) breaks(cause string) *subject {
	a.Helper()
	if code := a.end(); code != exitBroken || a.stdout.Len() > 0 || !strings.Contains(a.stderr(), cause) {
		a.Fatalf("want status 4 and %q, got status %d\n%s%s", cause, code, &a.stdout, a.stderr())
	}
	return a
}

// leavesNothing asks the kernel and the disk, and not the journal. A namespace
// lasts only as long as a process or a mount holds it.
func (a *subject) leavesNothing() {
	a.Helper()
	left := slices.Concat(a.glob("home/runs/*"), a.glob("home/cache/.scratch/*"), a.glob(".*"), a.glob("home/.*"))
	for _, entry := range a.glob("home/cache/*/*/label") {
		if _, err := os.Stat(filepath.Join(entry, "../seal")); err != nil {
			left = append(left, filepath.Dir(entry))
		}
	}
	if len(a.cgroups) > 0 {
		_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && slices.Contains(a.cgroups, entry.Name()) {
				left = append(left, path)
			}
			return nil // other programs' cgroups come and go
		})
	}
	within := filepath.Join(a.dir, "home") + "/"
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		mounts, _ := os.ReadFile(process + "/mountinfo")
		folder, _ := os.Readlink(process + "/cwd")
		if strings.Contains(string(mounts), within) || strings.HasPrefix(folder, within) {
			left = append(left, "a mount or the working folder of "+process)
		}
	}
	if len(left) > 0 {
		a.Fatalf("left behind:\n%s\n%s", strings.Join(left, "\n"), a.stderr())
	}
}

// A disk is a small file system in memory.
type disk struct {
	rig
	path string
}

func (r rig) mountDisk(name string) disk {
	d := disk{r, filepath.Join(r.dir, name)}
	r.must(os.Mkdir(d.path, 0o700))
	err := unix.Mount("tmpfs", d.path, "tmpfs", 0, "size=4k,nr_inodes=1m")
	if err == syscall.EPERM {
		r.Skip("SKIPPED, NOT TESTED: only root can mount a disk to fill")
	}
	r.must(err)
	r.Cleanup(func() { r.must(unix.Unmount(d.path, 0)) })
	return d
}

// leave sets how many more bytes and files the disk takes.
func (d disk) leave(bytes, files uint64) {
	d.Helper()
	var stat unix.Statfs_t
	d.must(unix.Statfs(d.path, &stat))
	size := max(1, (stat.Blocks-stat.Bfree)*uint64(stat.Bsize)+bytes) // zero would mean no limit
	d.must(unix.Mount("", d.path, "", unix.MS_REMOUNT, fmt.Sprintf("size=%d,nr_inodes=%d", size, stat.Files-stat.Ffree+files)))
}
