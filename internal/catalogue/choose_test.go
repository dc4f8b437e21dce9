package catalogue

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"proofcell/internal/finding"
	"proofcell/internal/report"
)

const (
	pass         = report.Pass
	fail         = report.Fail
	inconclusive = report.Inconclusive
)

// An outcome is what one audit of a server found. In its target, S stands for the server's own name.
type outcome struct {
	target, version string
	verdict         report.Verdict
	code            string // what the digest is made of. It is the version by default, and "-" for no digest
	args, secrets   string
	spec            Spec
	edit            func(*report.Report)
}

func (o outcome) report(name string) *report.Report {
	r := sampleReport(strings.Replace(o.target, "S", name, 1), o.verdict)
	r.Target.Version = o.version
	r.Target.Digest = digestOf(name, cmp.Or(o.code, o.version))
	if o.code == "-" {
		r.Target.Digest = ""
	}
	r.Server.Launch.Given.Args = strings.Fields(o.args)
	if o.verdict == fail {
		r.Findings = []finding.Finding{{
			Class: finding.PathTraversal, Severity: finding.High, Confidence: finding.Confirmed, Tool: "read", Parameter: "path",
		}}
	}
	if o.edit != nil {
		o.edit(r)
	}
	return r
}

func digestOf(name, code string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(name+" "+code)))
}

// firstFreeJob is beyond the id of any job that a test stores.
const firstFreeJob = 1 << 20

var lastJob atomic.Int64

// commit stores a product as the end of a job that was submitted at a time.
func commit(t *testing.T, db *DB, spec Spec, submitted time.Time, p Product) (id int64, err error) {
	d, err := newDraft(p)
	if err != nil {
		return 0, err
	}
	job := &Job{ID: firstFreeJob + lastJob.Add(1), Spec: spec, Submitted: submitted}
	err = db.engine.transact(t.Context(), func(tx transaction) error {
		id, err = keep(t.Context(), tx, job, d)
		return err
	})
	return id, err
}

func (o outcome) commit(t *testing.T, db *DB, name string, submitted time.Time) (int64, error) {
	return commit(t, db, o.spec, submitted, Product{Outcome: Audited, Report: o.report(name), Secrets: o.secrets})
}

func permutations[T any](list []T) (all [][]T) {
	if len(list) < 2 {
		return [][]T{list}
	}
	for i := range list {
		for _, rest := range permutations(slices.Concat(list[:i], list[i+1:])) {
			all = append(all, append([]T{list[i]}, rest...))
		}
	}
	return all
}

func verdictAndVersion(r *Result) string {
	return strings.TrimSpace(string(r.Verdict) + " " + r.Version)
}

var (
	bySubmitter = Spec{Untrusted: true, Schedule: Schedule{Aside: true}}
	failing     = outcome{target: "npm:S", version: "1.0.0", verdict: fail}
	passing     = outcome{target: "npm:S", version: "1.0.0", verdict: pass}
)

func (o outcome) with(edit func(*report.Report)) outcome {
	o.edit = edit
	return o
}

// unordered has audits whose order does not count, be they in one batch or one after another.
var unordered = []struct {
	name, want string
	outcomes   []outcome
}{
	{"an older pin", "fail 1.10.0", []outcome{
		{target: "npm:S@1.9.0", version: "1.9.0", verdict: pass},
		{target: "npm:S", version: "1.10.0", verdict: fail},
		{target: "npm:S@<1.5", version: "1.2.0", verdict: inconclusive},
	}},
	{"a bare name that gives an older pass", "inconclusive 1.1.0", []outcome{
		passing, {target: "npm:S@1.1.0", version: "1.1.0", verdict: inconclusive},
	}},
	{"a fix in a later release", "pass 1.1.0", []outcome{
		{target: "npm:S@1.0.0", version: "1.0.0", verdict: fail},
		{target: "npm:S@1.1.0", version: "1.1.0", verdict: pass, spec: bySubmitter},
	}},
	{"other arguments", "fail 1.0.0", []outcome{
		failing,
		{target: "npm:S", version: "1.0.0", verdict: pass, args: "--safe"},
		{target: "npm:S", version: "1.0.0", verdict: inconclusive},
	}},
	{"other secret values", "fail 1.0.0", []outcome{
		{target: "npm:S", version: "1.0.0", verdict: fail, secrets: "a"},
		{target: "npm:S", version: "1.0.0", verdict: pass, secrets: "b"},
	}},
	{"other extras", "fail 1.0", []outcome{
		{target: "pypi:S[cli]", version: "1.0", verdict: fail},
		{target: "pypi:S", version: "1.0", verdict: pass},
	}},
	{"another file of the version", "fail 1.0", []outcome{
		{target: "pypi:S", version: "1.0", code: "x86", verdict: fail},
		{target: "pypi:S", version: "1.0.0", code: "arm", verdict: pass},
	}},
	{"a server that needs arguments", "pass 1.0.0", []outcome{
		{target: "npm:S", version: "1.0.0", verdict: inconclusive},
		{target: "npm:S", version: "1.0.0", verdict: pass, args: "{dir}"},
	}},
	{"prereleases", "fail 1.0.post1", []outcome{
		{target: "pypi:S==1.0.post1", version: "1.0.post1", verdict: fail},
		{target: "pypi:S@2.0rc1", version: "2.0rc1", verdict: pass},
		{target: "pypi:S@2.0.dev1", version: "2.0.dev1", verdict: pass},
	}},
	{"a prerelease that the bare name gives", "fail 2.0.0-rc.1", []outcome{
		{target: "npm:S", version: "2.0.0-rc.1", verdict: fail},
		{target: "npm:S@1.0.0", version: "1.0.0", verdict: pass},
	}},
	{"a version that was never obtained", "fail 1.0.0", []outcome{
		failing, {target: "npm:S@9.9.9", code: "-", verdict: inconclusive},
	}},
	{"a download with the wrong hash", "fail", []outcome{
		{target: "npm:S@1.0.0", version: "1.0.0", verdict: pass}, {target: "npm:S", code: "-", verdict: fail},
	}},
	{"a stranger without the logins", "pass 1.0.0", []outcome{
		passing,
		{target: "npm:S", code: "-", verdict: inconclusive, spec: Spec{Untrusted: true}, edit: func(r *report.Report) { r.Cause = report.OtherArtifact }},
	}},
	{"an image's tags", "fail 1.10.0", []outcome{
		{target: "oci:images.example:5000/S:1.9.0", version: "1.9.0", verdict: pass},
		{target: "oci:images.example:5000/S:1.10.0", version: "1.10.0", verdict: fail},
	}},
	{"an image's latest", "fail latest", []outcome{
		{target: "oci:images.example/S:1.9.0", version: "1.9.0", verdict: pass},
		{target: "oci:images.example/S", version: "latest", verdict: fail},
	}},
	{"a repository's refs", "fail 1.1.0", []outcome{
		{target: "git+https://git.example/S#v1.0.0", version: "1.0.0", verdict: pass},
		{target: "git+https://git.example/S", version: "1.1.0", verdict: fail},
		{target: "git+https://git.example/S#other", version: "9.0.0", verdict: pass, spec: bySubmitter},
	}},
	{"two commits", "fail 1.0.0", []outcome{
		{target: "git+https://git.example/S#aaaaaaa", version: "1.0.0", code: "a", verdict: fail},
		{target: "git+https://git.example/S#bbbbbbb", version: "1.0.0", code: "b", verdict: pass},
	}},
	{"a folder that could not be read", "fail 1.0.0", []outcome{
		{target: "/S", version: "1.0.0", verdict: fail}, {target: "/S", code: "-", verdict: inconclusive},
	}},
}

func failingOn(class finding.Class, edit func(*report.Audit)) outcome {
	return failing.with(func(r *report.Report) {
		r.Findings[0].Class = class
		edit(&r.Audit)
	})
}

var (
	denying  = func(a *report.Audit) { a.DenyLicenses = []string{"AGPL-*"} }
	advised  = func(a *report.Audit) { a.Advisories = "2026-01-02" }
	theFlaws = failing.report("").Findings
)

// ordered has audits of which each is asked for when the one before has ended.
var ordered = []struct {
	name, want string
	outcomes   []outcome
}{
	{"the launch is audited clean", "pass 1.0.0", []outcome{failing, {target: "npm:S@1.0.0", version: "1.0.0", verdict: pass}}},
	{"it fails again", "fail 1.0.0", []outcome{failing, passing, failing}},
	{"one of two launches is clean", "fail 1.0.0", []outcome{{target: "npm:S", version: "1.0.0", verdict: fail, args: "a"}, failing, passing}},
	{"a laxer --fail-on", "fail 1.0.0", []outcome{failing, passing.with(func(r *report.Report) {
		r.Audit.FailOn = finding.Critical
		r.Findings = theFlaws
	})}},
	{"a laxer --fail-on with nothing found", "pass 1.0.0", []outcome{failing, passing.with(func(r *report.Report) { r.Audit.FailOn = finding.Critical })}},
	{"a policy accepts the finding", "pass 1.0.0", []outcome{failing, passing.with(func(r *report.Report) {
		r.Findings = slices.Clone(theFlaws)
		r.Findings[0].Accepted = &finding.Acceptance{Reason: "by design", Expires: "2999-01-01"}
	})}},
	{"the flawed tool is not reached", "fail 1.0.0", []outcome{failing, passing.with(func(r *report.Report) { r.Coverage.Unreached = []string{"read"} })}},
	{"no deny list", "fail 1.0.0", []outcome{failingOn(finding.License, denying), passing}},
	{"the same deny list", "pass 1.0.0", []outcome{failingOn(finding.License, denying), passing.with(func(r *report.Report) { denying(&r.Audit) })}},
	{"no advisories", "fail 1.0.0", []outcome{failingOn(finding.VulnerableDependency, advised), passing}},
	{"the same advisories", "pass 1.0.0", []outcome{failingOn(finding.VulnerableDependency, advised), passing.with(func(r *report.Report) { advised(&r.Audit) })}},
	{"a pass is in doubt", "inconclusive 1.0.0", []outcome{passing, {target: "npm:S", version: "1.0.0", verdict: inconclusive}}},
	{"the doubt is over", "pass 1.0.0", []outcome{passing, {target: "npm:S", version: "1.0.0", verdict: inconclusive}, passing}},
	{"the download is whole again", "pass 1.0.0", []outcome{{target: "npm:S", code: "-", verdict: fail}, passing}},
	{"the newest cannot be obtained", "inconclusive", []outcome{passing, {target: "npm:S", code: "-", verdict: inconclusive}}},
	{"a release after the bare name's", "pass 2.0.0", []outcome{failing, {target: "npm:S@2.0.0", version: "2.0.0", verdict: pass}}},
	{"a release that the bare name does not give", "fail 1.0.0", []outcome{{target: "npm:S@2.0.0", version: "2.0.0", verdict: pass}, failing}},
	{"a failed release is withdrawn", "fail 2.0.0", []outcome{{target: "npm:S", version: "2.0.0", verdict: fail}, passing}},
	{"a folder is mended", "pass 0.1.0", []outcome{{target: "/S", version: "1.0.0", verdict: fail}, {target: "/S", version: "0.1.0", verdict: pass}}},
	{"a branch moves on", "pass 1.0.0", []outcome{
		{target: "git+https://git.example/S#main", version: "1.0.0", code: "a", verdict: fail},
		{target: "git+https://git.example/S#main", version: "1.0.0", code: "b", verdict: pass, spec: bySubmitter},
	}},
}

func expectCurrent(t *testing.T, db *DB, o outcome, name, want, what string) {
	t.Helper()
	current := must(db.Current(t.Context(), serverOf(o.report(name).Target.Ref, "")))(t)
	if got := verdictAndVersion(current); got != want {
		t.Errorf("%s: the current result is %q, want %q", what, got, want)
	}
}

// expectInStep holds the totals and the search index to the servers' current results.
func expectInStep(t *testing.T, db *DB) {
	t.Helper()
	for verdict, total := range must(db.Totals(t.Context()))(t) {
		want := count(t, db, "server s JOIN result r ON r.id = s.result_id WHERE r.verdict = '"+string(verdict)+"'")
		if found := len(walk(t, db, Query{Search: "server", Verdict: verdict})); int(total) != want || found != want {
			t.Errorf("%d servers have the verdict %s: the total is %d, and a search finds %d", want, verdict, total, found)
		}
	}
}

func TestTheCurrentResultDoesNotDependOnOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		for i, test := range unordered {
			for j, outcomes := range permutations(test.outcomes) {
				name := fmt.Sprintf("server-%d-%d", i, j)
				began := time.Now().Add(-time.Second)
				var workers errgroup.Group
				for _, o := range outcomes {
					must(o.commit(t, db, name+"-batch", began))(t)
					must(o.commit(t, db, name+"-apart", time.Now()))(t)
					workers.Go(func() error { return second(o.commit(t, db, name+"-racing", began)) })
				}
				check(t, workers.Wait())
				for _, way := range []string{"-batch", "-apart", "-racing"} {
					expectCurrent(t, db, outcomes[0], name+way, test.want, fmt.Sprint(test.name, ", order ", j, way))
				}
			}
		}
		// No row of a batch clears another's failure, though both have the same launch.
		for i, outcomes := range permutations([]outcome{failing, passing}) {
			name := fmt.Sprint("server-flaky-", i)
			began := time.Now().Add(-time.Second)
			for _, o := range outcomes {
				must(o.commit(t, db, name, began))(t)
			}
			expectCurrent(t, db, failing, name, "fail 1.0.0", name)
		}
		expectInStep(t, db)
	})
}

func TestWhatALaterAuditChanges(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		for i, test := range ordered {
			name := fmt.Sprint("server-", i)
			for _, o := range test.outcomes {
				must(o.commit(t, db, name, time.Now()))(t)
			}
			expectCurrent(t, db, test.outcomes[0], name, test.want, test.name)
		}
		expectInStep(t, db)
	})
}

func TestAResultThatIsUsedAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		audit := func(o outcome) *Result {
			return must(db.Result(t.Context(), must(o.commit(t, db, "a", time.Now()))(t)))(t)
		}
		later := func() time.Time { return time.Now().Add(time.Second) }

		// An earlier pass is no new audit, be it unchanged or rematched.
		earlier := audit(passing)
		audit(failing)
		must(commit(t, db, Spec{}, later(), Product{Outcome: Unchanged, Earlier: earlier}))(t)
		must(commit(t, db, Spec{}, later(), Product{Outcome: Rematched, Report: passing.report("a"), Earlier: earlier}))(t)
		expectCurrent(t, db, passing, "a", "fail 1.0.0", "after an earlier pass")

		old := outcome{target: "/S", version: "1.0.0", verdict: fail}
		earlier = audit(old)
		audit(outcome{target: "/S", version: "1.1.0", verdict: pass})
		must(commit(t, db, Spec{}, later(), Product{Outcome: Unchanged, Earlier: earlier}))(t)
		expectCurrent(t, db, old, "a", "fail 1.0.0", "after a folder went back")
	})
}

func TestAnAddressNamesOneRelease(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		for _, o := range []outcome{
			{target: "npm:@s/S@^1", version: "1.0.0", verdict: fail},
			{target: "npm:@s/S@1.0.0", version: "1.0.0", verdict: pass, args: "--safe"},
			{target: "npm:@s/S", version: "2.0.0", verdict: pass},
			{target: "pypi:S==1.0", version: "1.0", verdict: fail},
			{target: "pypi:S[cli]", version: "2.0", verdict: inconclusive},
			{target: "pypi:S", version: "2.0", verdict: pass},
			{target: "git+https://git.example/S#v1", version: "1.0.0", verdict: fail},
			{target: "git+https://git.example/S", version: "2.0.0", verdict: pass},
			{target: "oci:images.example:5000/S:1", version: "1", verdict: fail},
			{target: "oci:images.example:5000/S:2", version: "2", verdict: pass},
		} {
			must(o.commit(t, db, "a", time.Now()))(t)
		}
		for target, want := range map[string]string{
			"npm:@s/a": "pass 2.0.0", "npm:@s/a@latest": "pass 2.0.0", "npm:@s/a@2.0.0": "pass 2.0.0",
			"npm:@s/a@1.0.0": "fail 1.0.0", "npm:@s/a@v1.0.0": "fail 1.0.0", "npm:@s/a@=1.0.0": "fail 1.0.0",
			"npm:@s/a@9.9.9": "", "npm:@s/a@2": "", "npm:@s/a@^1": "", "npm:@s/a@>=1.0.0": "", "npm:@s/a@next": "", "npm:@s/a@2.0.0-rc.1": "",
			"pypi:A@1": "fail 1.0", "pypi:a==1.0.0": "fail 1.0", "pypi:a@==2.0": "pass 2.0", "pypi:a[cli]": "inconclusive 2.0",
			"pypi:a[cli]==1.0": "fail 1.0", "pypi:a[other]": "", "pypi:a>=2": "", "pypi:a==2.*": "", "pypi:a!=2.0": "",
			"git+https://git.example/a.git#HEAD": "pass 2.0.0", "git+https://git.example/a#v1": "fail 1.0.0", "git+https://git.example/a#2.0.0": "",
			"oci:images.example:5000/a:1": "fail 1", "oci:images.example:5000/a:3": "", "oci:images.example:5000/a@" + digestOf("a", "2"): "pass 2",
		} {
			got := ""
			if r, err := db.At(t.Context(), must(ParseAddress(target))(t)); !errors.Is(err, ErrNotFound) {
				got = verdictAndVersion(must(r, err)(t))
			}
			if got != want {
				t.Errorf("%s gives %q, want %q", target, got, want)
			}
		}
	})
}

func TestWithholdingCoversEveryCopyOfTheEvidence(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		ctx := t.Context()
		r := failing.report("a")
		store := func(outcome Outcome) *Result {
			p := Product{Outcome: outcome, Report: r, Settings: "the same", Earlier: &Result{Released: true}}
			return must(db.Result(ctx, must(commit(t, db, Spec{}, time.Now(), p))(t)))(t)
		}
		first := store(Audited)
		check(t, db.Release(ctx, first.ID))
		rematched := store(Rematched)
		if rematched.Judgement() != first.Judgement() || !rematched.Released {
			t.Errorf("the rematch of %+v is %+v", first, rematched)
		}
		if changed := must(db.Withhold(ctx, rematched))(t); len(changed) != 2 {
			t.Errorf("only the results %v were withheld", changed)
		}
		if late := store(Rematched); late.Released || late.Probe != first.ID {
			t.Errorf("a rematch that ran meanwhile is %+v", late)
		}
	})
}
