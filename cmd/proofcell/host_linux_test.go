package main

import (
	"bytes"
	"cmp"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"proofcell/internal/cgroup"
	"proofcell/internal/testing/registrytest"
	"proofcell/internal/testing/testenv"
	"proofcell/sandbox"
)

func TestNodeHasAMemoryLimitWithoutRoot(t *testing.T) {
	testenv.Binary(t)
	if !testenv.AsUser(t) {
		return
	}
	r := newRig(t)
	group, err := cgroup.New(nil, cgroup.Limits{Memory: 1 << 30})
	r.must(err)
	r.must(group.Close())
	polled := group.Enforced().Memory == 0

	honest := r.publish("honest", registrytest.Package{})
	greedy := registrytest.Server("greedy", nil)
	greedy.Files["server.js"] = "#!/usr/bin/env node\nconst held = [];\nwhile (held.length < 128) held.push(Buffer.alloc(16 << 20, 1));\n"
	r.must(r.registry.Publish(greedy))
	for _, backend := range []string{sandbox.GVisor, sandbox.Seccomp} {
		shown := r.begin(honest, "--backend", backend).passes().stdout.String()
		if !strings.Contains(shown, backend+", 256MiB") || strings.Contains(shown, "256MiB by watchdog") != polled {
			t.Errorf("polled is %t, and the report says:\n%s", polled, shown)
		}
		a := r.begin("npm:greedy@1.0.0", "--backend", backend, "--memory", "128m", "--format", "json")
		if a.end() != exitInconclusive || !strings.Contains(a.stdout.String(), `"memory-limit"`) {
			t.Errorf("%s: the greedy server got:\n%s%s", backend, &a.stdout, a.stderr())
		}
	}
	doctor := testenv.Proofcell(t, "doctor").Stdout
	if strings.Contains(doctor, "memory is not limited") || (strings.Count(doctor, "limited by a watchdog") == 2) != polled {
		t.Errorf("polled is %t, and doctor says:\n%s", polled, doctor)
	}
}

func TestANamedBackEndHoldsForDownloads(t *testing.T) {
	r := newRig(t)
	const queued = "batch list.csv --out out --db queue.db --jobs 0"
	for i, test := range []struct {
		args, row, worker string
		wantSeccomp       bool
	}{
		{args: "audit TARGET", wantSeccomp: true},
		{args: "audit TARGET --backend firecracker,gvisor,seccomp"},
		{args: "run TARGET --backend gvisor"},
		{args: "batch list.csv --out out", wantSeccomp: true},
		{args: "batch list.csv --out out --backend firecracker,gvisor,seccomp"},
		{args: "batch list.csv --out out", row: "gvisor"},
		{args: queued, worker: "worker --db queue.db", wantSeccomp: true},
		{args: queued, worker: "worker --db queue.db --backend firecracker,gvisor,seccomp"},
	} {
		r.step(cmp.Or(test.worker, test.row, test.args), func(r rig) {
			target := r.publish("server"+strconv.Itoa(i), registrytest.Package{})
			r.put("list.csv", "target,backend\n"+target+","+test.row+"\n")
			var mu sync.Mutex
			var downloads, inSeccomp int
			r.failAt("-dependency", func(w http.ResponseWriter, _ *http.Request, body []byte) {
				mu.Lock()
				defer mu.Unlock()
				downloads++
				if seccompCellRuns() {
					inSeccomp++
				}
				_, _ = w.Write(body)
			})
			command := func(args string) *exec.Cmd {
				cmd := testenv.Command(r, strings.Fields(strings.ReplaceAll(args, "TARGET", target))...)
				cmd.Dir = r.dir
				cmd.Env = append(cmd.Env, r.registry.Env(), "PROOFCELL_HOME="+filepath.Join(r.dir, "home"))
				return cmd
			}
			if test.worker != "" {
				worker := command(test.worker)
				worker.Cancel = func() error { return worker.Process.Signal(os.Interrupt) }
				r.must(worker.Start())
				r.Cleanup(func() { _ = worker.Wait() })
			}
			run := testenv.Finish(r, command(test.args))
			mu.Lock()
			defer mu.Unlock()
			if run.Code != 0 || downloads == 0 || (inSeccomp > 0) != test.wantSeccomp {
				r.Errorf("%d of %d downloads were under seccomp, and it ended with %+v", inSeccomp, downloads, run)
			}
		})
	}
}

func seccompCellRuns() bool {
	for _, process := range descendants(strconv.Itoa(os.Getpid())) {
		if command, _ := os.ReadFile(process + "/cmdline"); bytes.Equal(command, []byte("/init\x00namespaces\x00")) {
			return true
		}
	}
	return false
}
