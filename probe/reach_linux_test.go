package probe_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/testing/testenv"
	"proofcell/probe/internal/argument"
	"proofcell/probe/internal/check"
	"proofcell/sandbox"
)

func auditGated(t *testing.T, args ...string) *report.Report {
	t.Helper()
	return testenv.Audit(t, sandbox.Seccomp, append([]string{"testdata/gated"}, args...)...)
}

func TestFlawsBehindGatesAreFound(t *testing.T) {
	t.Parallel()
	r := auditGated(t, "--", "flawed")
	want := []string{
		"admin text command-injection critical suspected",
		"after_vendor text command-injection critical",
		"create_once text command-injection critical",
		"deferred text path-traversal high",
		"long_enum text command-injection critical",
		"optional_word text command-injection critical",
		"quota label command-injection critical",
		"secret_word text command-injection critical",
		"silent label command-injection critical",
		"suffix text command-injection critical",
		"two_flags text command-injection critical",
		"use_device text command-injection critical",
	}
	if diff := cmp.Diff(want, observed(r)); diff != "" || len(r.Coverage.Unreached) > 0 {
		t.Errorf("not reached: %q (-want +got):\n%s", r.Coverage.Unreached, diff)
	}
}

func TestGatesWithoutFlawsPass(t *testing.T) {
	t.Parallel()
	r := auditGated(t, "--", "fixed")
	if r.Verdict != report.Pass || len(observed(r)) > 0 || len(r.Coverage.Unreached) > 0 {
		t.Errorf("%s %q", r.Reason, observed(r))
	}
}

func TestOptionsShareCallsAndHideNoFlaw(t *testing.T) {
	t.Parallel()
	const switches, pairs = 17 + 3, 17*16/2 + 17*3 // of many_flags, which has two modes
	inputs := len(check.Fitting(argument.Text, check.Always))
	for _, test := range []struct {
		tool, flaw string
		unshared   int // the calls that it would take one by one, which must be more than the 250 that any server gets
	}{
		{"many_options", "many_options stamp command-injection critical", 12 * inputs},
		{"many_flags", "many_flags text command-injection critical", switches + pairs + 3*inputs}, // some have twins
	} {
		if got := observed(auditGated(t, "--", "flawed", test.tool)); !slices.Contains(got, test.flaw) {
			t.Errorf("%s: found %q", test.tool, got)
		}
		r := auditGated(t, "--", "fixed", test.tool)
		if calls := r.Coverage.Tools[0].Calls; r.Verdict != report.Pass || calls >= test.unshared {
			t.Errorf("%s: %d calls, against %d. %s", test.tool, calls, test.unshared, r.Reason)
		}
	}
}

func TestRefusalsWithoutAnErrorAreNoReach(t *testing.T) {
	t.Parallel()
	closed := []string{"constant", "no_parameters", "numbered", "reported", "notebook"}
	r := auditGated(t, append([]string{"--", "fixed"}, closed...)...)
	if r.Verdict != report.Inconclusive || !slices.Equal(r.Coverage.Unreached, closed) {
		t.Errorf("%s Not reached: %q", r.Reason, r.Coverage.Unreached)
	}
	if notebook := r.Coverage.Tools[len(closed)-1]; !notebook.Sensitive {
		t.Errorf("it takes a path: %+v", notebook)
	}
}

func TestAFlawThatNeedsASettingIsNamedAndDoesNotFail(t *testing.T) {
	t.Parallel()
	r := auditGated(t, "--", "flawed", "null_error")
	i := slices.IndexFunc(r.Findings, func(f finding.Finding) bool { return f.Tool == "admin" })
	if r.Verdict != report.Pass || i < 0 {
		t.Fatalf("%s %q", r.Reason, observed(r))
	}
	f := r.Findings[i]
	if !slices.Equal(f.Evidence.Settings, []string{"ENABLE_ADMIN=true"}) || !strings.Contains(f.Summary, "ENABLE_ADMIN=true") {
		t.Errorf("%+v", f)
	}
}
