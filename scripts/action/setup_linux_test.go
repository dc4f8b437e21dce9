package action

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/testing/testenv"
)

func TestReleasesAndCaches(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	h.hostRelease(t)
	advisories := h.hostAdvisories(t)
	// job returns a new machine, on which the action is used by a release's tag.
	job := func() *runner {
		r := newRunner(t, h)
		delete(r.env, "PROOFCELL_HOME")
		r.context["github.action_ref"] = "v1.2.3"
		r.inputs["binary"], r.inputs["advisories"], r.inputs["target"] = "", advisories, "absent"
		return r
	}
	expectDownloads := func(want ...string) {
		t.Helper()
		if got, _ := h.take(); !slices.Equal(got, want) {
			t.Errorf("it downloaded %q, not %q", got, want)
		}
	}
	sums, binary, export := releases+"SHA256SUMS", releases+released, "/osv/all.zip"

	r := job()
	r.expect(vars{"target": "absent"}, false, "error")
	expectDownloads(sums, binary, export)
	if saved := slices.Index(r.used, "Save the advisories"); saved < 0 || saved > slices.Index(r.used, "Audit") || !slices.Contains(r.used[:saved], "Save the programs") {
		t.Errorf("the steps were %q", r.used)
	}

	r = job()
	got := reportOf(t, r.expect(vars{"target": testenv.Fixture(t), "args": "exit"}, false, "inconclusive"))
	expectDownloads(sums)
	if slices.Contains(r.used, "Save the programs") || slices.Contains(r.used, "Save the advisories") || !strings.HasPrefix(fmt.Sprint(got.Audit.Advisories), "2026-05-04") {
		t.Errorf("the steps were %q, and the audit %+v", r.used, got.Audit)
	}
	if left, _ := filepath.Glob(r.path("runner temp/proofcell/home/cache/*/*/data")); len(left) > 0 {
		t.Errorf("the job left %q", left)
	}

	cached, _ := filepath.Glob(filepath.Join(h.storage, "proofcell-programs-*/0/proofcell"))
	if len(cached) != 1 {
		t.Fatalf("the cache has %q", cached)
	}
	write(t, cached[0], "#!/bin/sh\nsysctl\n")
	job().expect(nil, false, "error", "is not the release's")
	expectDownloads(sums, binary, export)

	r = job()
	r.expect(vars{"sha256": strings.Repeat("0", 64)}, false, "", "does not have the hash")
	r.expect(vars{"version": "v9.9.9"}, false, "", "is there such a release")
	r.expect(vars{"binary": testenv.Binary(t), "advisories": h.URL + "/absent.zip"}, false, "", "cannot install the advisories")
}

// plan runs the first step alone.
func (r *runner) plan(with vars) vars {
	r.Helper()
	m, context := load[manifest](r.T, "action.yml"), vars{}
	for name, input := range m.Inputs {
		context["inputs."+name] = input.Default
	}
	for _, set := range []vars{{"sudo": "false", "version": "v1.2.3"}, with} {
		for name, value := range set {
			context["inputs."+name] = value
		}
	}
	if r.log = ""; !r.steps(m.Runs.Steps[:1], context) {
		r.Fatal(r.log)
	}
	outputs := vars{}
	for name, value := range context {
		outputs[strings.TrimPrefix(name, "steps.plan.outputs.")] = value
	}
	return outputs
}

func TestRunsWithAStrangersCodeUseNoCache(t *testing.T) {
	t.Parallel()
	r := newRunner(t, newHub(t))
	delete(r.env, "PROOFCELL_HOME")
	for _, test := range []struct {
		event  string
		with   vars
		cached bool
	}{
		{`"ref": "refs/heads/main"`, nil, true},
		{`"pull_request": {"head": {"repo": {"id": 1}}}`, nil, true},
		{`"pull_request": {"head": {"repo": {"id": 2}}}`, nil, false},
		{`"pull_request": {"head": {"repo": null}}`, nil, false},
		{`"pull_request": {"head": {"repo": {"id": 2}}}`, vars{"cache": "true"}, true},
		{`"workflow_run": {"head_repository": {"id": 2}}`, nil, false},
		{`"issue": {}`, vars{"issue-field": "Server"}, false},
		{`"inputs": {}`, vars{"untrusted": "true"}, false},
		{`"inputs": {}`, vars{"cache": "false"}, false},
	} {
		r.event(`{"repository": {"id": 1}, ` + test.event + `}`)
		if plan := r.plan(test.with); (plan["programs-key"] != "") != test.cached || (plan["advisories-key"] != "") != test.cached {
			t.Errorf("%+v: the keys are %q and %q", test, plan["programs-key"], plan["advisories-key"])
		}
	}
}

func TestTheSourceIsTheKeyOfABuild(t *testing.T) {
	t.Parallel()
	r := newRunner(t, newHub(t))
	delete(r.env, "PROOFCELL_HOME")
	r.env["GITHUB_ACTION_PATH"] = r.path("action")
	check(t, os.CopyFS(r.path("action/scripts/action"), os.DirFS(".")))
	key := func(file, content string) string {
		write(t, r.path("action", file), content)
		return r.plan(vars{"version": ""})["programs-key"]
	}
	if first := key("main.go", "1"); first != key(".git/HEAD", "2") || first == key("main.go", "3") {
		t.Error("the key does not follow the source alone")
	}
}

func TestKVMAndRoot(t *testing.T) {
	t.Parallel()
	r := newRunner(t, newHub(t))
	delete(r.env, "PROOFCELL_HOME")
	r.env["RUNNER_ARCH"] = "X64"
	expectKVM := func(with vars, want string) {
		t.Helper()
		if got := r.plan(with)["kvm"]; got != want {
			t.Errorf("%q: KVM is %s", with, got)
		}
	}
	expectKVM(nil, "false")
	write(t, r.path("host/dev/kvm"), "")
	write(t, r.path("host/proc/cpuinfo"), "flags : fpu hypervisor\n")
	expectKVM(nil, "false")
	write(t, r.path("host/proc/cpuinfo"), "flags : fpu svm hypervisor\n")
	expectKVM(nil, "true")
	expectKVM(vars{"backend": "gvisor"}, "false")

	// This sudo gives no privilege, and like the real one passes no variable.
	write(t, r.path("bin/sudo"), fmt.Sprintf("#!/bin/sh\necho \"$*\" >>'%s'\nshift\nexec env -i PATH=/usr/bin:/bin \"$@\"\n", r.path("sudo.log")))
	outputs := r.expect(vars{
		"target": testenv.Fixture(t), "args": "telling", "env": "PRIVATE=hunter2", "sudo": "true", "fail-on-inconclusive": "false",
		"backend": "firecracker,seccomp", "firecracker": r.URL + "/absent.tgz",
	}, true, "inconclusive", "Firecracker could not be set up")
	if outputs["backend"] != "seccomp" || slices.Contains(r.used, "Save the programs") || !slices.Equal(reportOf(t, outputs).Server.Launch.Given.Env, []string{"PRIVATE"}) {
		t.Errorf("the outputs are %q, after %q", outputs, r.used)
	}
	if logged := read(t, r.path("sudo.log")); !strings.Contains(logged, "scripts/action/audit") || strings.Contains(logged+r.log+r.summary(), "hunter2") {
		t.Errorf("sudo logged %q, and the job:\n%s", logged, r.log)
	}
}
