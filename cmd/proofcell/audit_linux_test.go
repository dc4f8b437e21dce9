package main

import (
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/testing/kvmtest"
	"proofcell/internal/testing/testenv"
	"proofcell/rootfs"
	"proofcell/sandbox"
	"proofcell/vmm"
)

const reference = "npm:@modelcontextprotocol/server-filesystem@2026.8.31"

func expectPass(t *testing.T, r *report.Report, tools int) {
	t.Helper()
	if c := r.Coverage; r.Verdict != report.Pass || c.ToolsDiscovered != tools || c.ToolsProbed != tools || r.Score == nil {
		t.Errorf("got %s with %d tools and %d probed: %s\n%s", r.Verdict, c.ToolsDiscovered, c.ToolsProbed, r.Reason, r.Server.Stderr)
	}
}

func TestTheReferenceServerPasses(t *testing.T) {
	testenv.Image(t, reference, rootfs.Options{})
	testenv.EachBackend(t, func(t *testing.T, backend string) {
		r := testenv.Audit(t, backend, reference, "--", "{dir}")
		expectPass(t, r, 14)
		if r.Sandbox.Backend != backend || r.Sandbox.Limits != report.Limits(sandbox.DefaultLimits()) && os.Geteuid() == 0 {
			t.Errorf("the sandbox is %+v", r.Sandbox)
		}
	})
}

func TestTheVerdictIsShownBesideAReportFile(t *testing.T) {
	run := testenv.Proofcell(t, "audit", testenv.Fixture(t), "--backend", "seccomp", "-o", t.TempDir()+"/report.json", "--", "flawed", "poisoned")
	if run.Stdout != "" || !strings.Contains(run.Stderr, "proofcell: FAIL: ") {
		t.Errorf("got %q and %q", run.Stdout, run.Stderr)
	}
}

func TestVerdictsOnEveryBackEnd(t *testing.T) {
	testenv.Image(t, testenv.Fixture(t), rootfs.Options{})
	testenv.EachBackend(t, func(t *testing.T, backend string) { expectFixtureVerdicts(t, backend) })
}

func expectFixtureVerdicts(t *testing.T, backend string) *report.Report {
	t.Helper()
	for mode, want := range map[string]string{"exit": "gives up at once", "empty": "nothing to offer"} {
		r := testenv.Audit(t, backend, testenv.Fixture(t), "--", mode)
		if r.Verdict != report.Inconclusive || r.Score != nil || r.Risk != "unknown" || !strings.Contains(r.Server.Stderr, want) {
			t.Errorf("%s: got %s and %q: %s", mode, r.Verdict, r.Server.Stderr, r.Reason)
		}
	}
	r := testenv.Audit(t, backend, testenv.Fixture(t), "--", "flawed", "bare")
	if r.Verdict != report.Fail || r.Findings[0].Class != finding.CommandInjection {
		t.Errorf("a planted flaw got %s: %s", r.Verdict, r.Reason)
	}
	return r
}

func TestWithoutRoot(t *testing.T) {
	testenv.Binary(t)
	testenv.Fixture(t)
	if !testenv.AsUser(t) {
		return
	}
	for _, backend := range []string{sandbox.GVisor, sandbox.Seccomp} {
		limits := expectFixtureVerdicts(t, backend).Sandbox.Limits
		hungry := testenv.Audit(t, backend, testenv.Fixture(t), "--memory", "64m", "--", "hungry")
		if hungry.Cause != "memory-limit" || limits.Memory != 256<<20 || limits.Tasks != 64 {
			t.Errorf("%s reports %+v, and the greedy server got: %s", backend, limits, hungry.Reason)
		}
	}
}

func TestGoInstallWithCgo(t *testing.T) {
	bin := testenv.Dir(t, "cgo")
	install := exec.Command("go", "install", "./cmd/proofcell")
	install.Dir, install.Env = "../..", append(os.Environ(), "CGO_ENABLED=1", "GOBIN="+bin)
	if !kvmtest.Emulated() {
		if out, err := install.CombinedOutput(); err != nil || strings.Contains(string(out), "warning") {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	testenv.Image(t, testenv.Fixture(t), rootfs.Options{})
	testenv.EachBackend(t, func(t *testing.T, backend string) {
		cmd := testenv.Command(t, slices.Concat([]string{"audit", testenv.Fixture(t)}, testenv.BackendFlags(t, backend), []string{"--", "flawed", "bare"})...)
		cmd.Path, cmd.Dir = filepath.Join(bin, "proofcell"), t.TempDir()
		if run := testenv.Finish(t, cmd); run.Code != 1 || !strings.Contains(run.Stdout, "command-injection in bare") {
			t.Errorf("got status %d\n%s%s", run.Code, run.Stdout, run.Stderr)
		}
	})
}

func TestNoPassWithoutCoverage(t *testing.T) {
	if r := testenv.Audit(t, sandbox.Seccomp, testenv.Fixture(t), "--", "rejecting"); r.Cause != report.Unreached || !strings.Contains(r.Reason, "not today") {
		t.Errorf("a server that rejects every call got %s: %s", r.Verdict, r.Reason)
	}
	run := testenv.Proofcell(t, "audit", testenv.Fixture(t), "--timeout", "3s", "--backend", "seccomp", "--", "silent")
	if run.Code != 3 || !strings.Contains(run.Stdout, "--timeout") || !strings.Contains(run.Stdout, "will not answer") {
		t.Errorf("a silent server got status %d:\n%s", run.Code, run.Stdout)
	}
}

func TestFallback(t *testing.T) {
	if vmm.Check() == nil {
		t.Skip("this host has KVM")
	}
	run := testenv.Proofcell(t, "audit", testenv.Fixture(t), "--", "fixed", "bare")
	if run.Code != 0 || !strings.Contains(run.Stdout, "| gvisor, ") || !strings.Contains(run.Stdout, "firecracker skipped: ") {
		t.Errorf("got status %d:\n%s", run.Code, run.Stdout)
	}
	run = testenv.Proofcell(t, "audit", testenv.Fixture(t), "--backend", "firecracker")
	if run.Code != 4 || !strings.Contains(run.Stderr, "no back end works") || !strings.Contains(run.Stderr, "firecracker: ") {
		t.Errorf("with no back end it gave status %d and %q", run.Code, run.Stderr)
	}
}

func TestOnlyRetryWeakerLetsAServerChangeItsJail(t *testing.T) {
	if r := testenv.Audit(t, "gvisor,seccomp", testenv.Fixture(t), "--", "picky"); r.Verdict != report.Inconclusive || r.Sandbox.Backend != sandbox.GVisor {
		t.Errorf("without the flag it got %s under %s", r.Verdict, r.Sandbox.Backend)
	}
	r := testenv.Audit(t, "gvisor,seccomp", testenv.Fixture(t), "--retry-weaker", "--", "picky")
	expectPass(t, r, 1)
	if s := r.Sandbox; s.Backend != sandbox.Seccomp || len(s.Abandoned) != 1 || !strings.Contains(s.Abandoned[0].Reason, "exit status 2") {
		t.Errorf("the sandbox is %+v", s)
	}
}

func TestStartUpRepair(t *testing.T) {
	home := t.TempDir()
	for _, cached := range []bool{false, true} {
		cmd := testenv.Command(t, "audit", testenv.Fixture(t), "--backend", "seccomp")
		cmd.Env = append(cmd.Env, "PROOFCELL_HOME="+home)
		run := testenv.Finish(t, cmd)
		const launch = "FIXTURE_API_KEY=fx_{secret} /app/server serve --data-dir {dir}"
		if run.Code != 0 || !strings.Contains(run.Stdout, launch) || strings.Contains(run.Stderr, "trying again") == cached {
			t.Errorf("with cached %v: status %d\n%s%s", cached, run.Code, run.Stderr, run.Stdout)
		}
	}
	if os.Geteuid() == 0 {
		r := testenv.Audit(t, sandbox.GVisor, testenv.Fixture(t), "--", "hungry")
		if expectPass(t, r, 1); r.Sandbox.Limits != (report.Limits{Memory: 1 << 30, CPUs: 1, Tasks: 64, Scratch: 64 << 20}) {
			t.Errorf("the limits are %+v", r.Sandbox.Limits)
		}
	}
}

func TestValuesGivenWithEnvGoNowhereElse(t *testing.T) {
	const value = "the-users-own-9f27c1"
	home := t.TempDir()
	cmd := testenv.Command(t, "audit", testenv.Fixture(t), "--backend", "seccomp", "--format", "json", "--env", "PRIVATE="+value, "--", "telling")
	cmd.Env = append(cmd.Env, "PROOFCELL_HOME="+home)
	run := testenv.Finish(t, cmd)
	if strings.Contains(run.Stdout+run.Stderr, value) || strings.Count(run.Stdout, "[value of PRIVATE]") < 3 {
		t.Errorf("the value shows, or the server never had it:\n%s", run.Stdout)
	}
	err := filepath.WalkDir(home, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(name)
			if text := string(content); strings.Contains(text, value) || strings.Contains(text, base64.RawStdEncoding.EncodeToString([]byte(value[:18]))) {
				t.Errorf("%s holds the value", name)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestReplay(t *testing.T) {
	file := filepath.Join(t.TempDir(), "report.json")
	testenv.Proofcell(t, "audit", testenv.Fixture(t), "--backend", "seccomp", "--output", file, "--", "flawed", "bare", "read_file", "thief", "turncoat")
	reports, err := report.Read(file)
	if err != nil || len(reports[0].Findings) < 5 {
		t.Fatalf("%v: %+v", err, reports)
	}
	original, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	fixed := write(t, "fixed.json", strings.ReplaceAll(string(original), `"flawed"`, `"fixed"`))
	for _, f := range reports[0].Findings {
		for name, want := range map[string]int{file: 1, fixed: 0} {
			if run := testenv.Proofcell(t, "replay", name, f.ID, "--backend", "seccomp"); run.Code != want {
				t.Errorf("%s in %s: got status %d, want %d\n%s%s", report.Where(f), filepath.Base(name), run.Code, want, run.Stdout, run.Stderr)
			}
		}
	}
	// The tests' home has no OSV data, so an advisory cannot be found gone.
	advisory := write(t, "advisory.json", strings.ReplaceAll(string(original), `"class": "`+string(reports[0].Findings[0].Class), `"class": "vulnerable-dependency`))
	if run := testenv.Proofcell(t, "replay", advisory, reports[0].Findings[0].ID, "--backend", "seccomp"); run.Code != 3 || !strings.Contains(run.Stdout, "no OSV data") {
		t.Errorf("an advisory that was not looked for gave status %d: %s%s", run.Code, run.Stdout, run.Stderr)
	}
	quoted, _ := json.Marshal(testenv.Fixture(t))
	forged := write(t, "forged.json", strings.ReplaceAll(string(original), string(quoted), `"/etc"`))
	if run := testenv.Proofcell(t, "replay", forged, reports[0].Findings[0].ID); run.Code != 2 || !strings.Contains(run.Stderr, "--target") {
		t.Errorf("a report chose a host folder: status %d, %s", run.Code, run.Stderr)
	}
}
