package report_test

import (
	"testing"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/testing/reporttest"
)

func TestDecide(t *testing.T) {
	with := func(edit func(*finding.Finding)) func(*report.Report) {
		return func(r *report.Report) {
			f := reporttest.Injection("query")
			edit(&f)
			r.Findings = append(r.Findings, f)
		}
	}
	unreached := func(tools ...int) func(*report.Report) {
		return func(r *report.Report) {
			for _, i := range tools {
				r.Coverage.Tools[i].Reached, r.Coverage.Tools[i].Why = false, "it said [\n  no\n]"
				r.Coverage.ToolsReached--
			}
		}
	}
	medium, accept := with(func(f *finding.Finding) { f.Severity = finding.Medium }), with(func(f *finding.Finding) { f.Accepted = &finding.Acceptance{} })
	for name, test := range map[string]struct {
		edit     func(*report.Report)
		obstacle report.Cause
		verdict  report.Verdict
		cause    report.Cause
		score    float64
		reason   string
	}{
		"clean":                   {func(*report.Report) {}, "", report.Pass, "", 10, "2 tools probed and 2 reached."},
		"confirmed":               {with(func(*finding.Finding) {}), "", report.Fail, "", 2, "command-injection in search (query)"},
		"failure wins":            {with(func(f *finding.Finding) { f.Evidence.Phase = finding.Build }), report.BuildFailed, report.Fail, "", 2, "Confirmed"},
		"suspected":               {with(func(f *finding.Finding) { f.Confidence = finding.Suspected }), "", report.Pass, "", 8.4, "Nothing"},
		"below the threshold":     {medium, "", report.Pass, "", 8.5, "Nothing at or above high"},
		"at the threshold":        {func(r *report.Report) { medium(r); r.Audit.FailOn = finding.Medium }, "", report.Fail, "", 8.5, "Confirmed"},
		"accepted":                {accept, "", report.Pass, "", 2, "but 1 accepted finding"},
		"accepted, not started":   {accept, report.Stopped, report.Inconclusive, report.Stopped, 0, "Stopped."},
		"half reached":            {unreached(0), "", report.Pass, "", 10, "not reached: search"},
		"a URL was never taken":   {unreached(1), "", report.Inconclusive, report.Unreached, 0, "never accepted by fetch; for fetch, it said [ no ]"},
		"every call was rejected": {unreached(0, 1), "", report.Inconclusive, report.Unreached, 0, "Only 0 of 2 tools"},
		"not probed":              {func(r *report.Report) { r.Coverage.Tools[0].Probed = false }, "", report.Inconclusive, report.Unprobed, 0, "sent to search"},
		"nothing listed":          {func(r *report.Report) { r.Coverage = report.Coverage{} }, "", report.Inconclusive, report.Unprobed, 0, "Nothing was probed"},
		"events lost":             {func(r *report.Report) { r.Coverage.EventsDropped = 1 }, "", report.Inconclusive, report.EventsLost, 0, "1 event"},
		"listing cut short":       {func(r *report.Report) { r.Coverage.CutShort = []string{"tools"} }, "", report.Inconclusive, report.ListingCut, 0, "cut short: tools"},
	} {
		t.Run(name, func(t *testing.T) {
			r := reporttest.Clean()
			test.edit(r)
			r.Decide(test.obstacle, "")
			if r.Verdict != test.verdict || r.Cause != test.cause {
				t.Fatalf("got %s (%s), want %s (%s): %s", r.Verdict, r.Cause, test.verdict, test.cause, r.Reason)
			}
			reporttest.Contains(t, r.Reason, test.reason)
			if (r.Score == nil) != (r.Verdict == report.Inconclusive) || (r.Score == nil) != (r.Risk == "unknown") || r.Score != nil && *r.Score != test.score {
				t.Errorf("got %s, want score %v", asJSON(t, setOf(r)), test.score)
			}
		})
	}
}

func TestAHeadingNamesWhatWasAudited(t *testing.T) {
	for ref, want := range map[string]string{
		"npm:@s/a@>=1.0.0": "npm:@s/a@1.2.0", "npm:a": "npm:a@1.2.0", "pypi:a[cli]<2": "pypi:a[cli]@1.2.0", "./a": "./a",
	} {
		if got := (&report.Report{Target: report.Target{Ref: ref, Version: "1.2.0"}}).Heading(); got != want {
			t.Errorf("%s is headed %s, want %s", ref, got, want)
		}
	}
}
