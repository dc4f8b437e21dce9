package report

import (
	"testing"

	"proofcell/internal/finding"
)

func TestDecide(t *testing.T) {
	with := func(edit func(*finding.Finding)) func(*Report) {
		return func(r *Report) {
			f := injection("query")
			edit(&f)
			r.Findings = append(r.Findings, f)
		}
	}
	unreached := func(tools ...int) func(*Report) {
		return func(r *Report) {
			for _, i := range tools {
				r.Coverage.Tools[i].Reached, r.Coverage.Tools[i].Why = false, "it said [\n  no\n]"
				r.Coverage.ToolsReached--
			}
		}
	}
	medium, accept := with(func(f *finding.Finding) { f.Severity = finding.Medium }), with(func(f *finding.Finding) { f.Accepted = &finding.Acceptance{} })
	for name, test := range map[string]struct {
		edit     func(*Report)
		obstacle Cause
		verdict  Verdict
		cause    Cause
		score    float64
		reason   string
	}{
		"clean":                   {func(*Report) {}, "", Pass, "", 10, "2 tools probed and 2 reached."},
		"confirmed":               {with(func(*finding.Finding) {}), "", Fail, "", 2, "command-injection in search (query)"},
		"failure wins":            {with(func(f *finding.Finding) { f.Evidence.Phase = finding.Build }), BuildFailed, Fail, "", 2, "Confirmed"},
		"suspected":               {with(func(f *finding.Finding) { f.Confidence = finding.Suspected }), "", Pass, "", 8.4, "Nothing"},
		"below the threshold":     {medium, "", Pass, "", 8.5, "Nothing at or above high"},
		"at the threshold":        {func(r *Report) { medium(r); r.Audit.FailOn = finding.Medium }, "", Fail, "", 8.5, "Confirmed"},
		"accepted":                {accept, "", Pass, "", 2, "but 1 accepted finding"},
		"accepted, not started":   {accept, Stopped, Inconclusive, Stopped, 0, "Stopped."},
		"half reached":            {unreached(0), "", Pass, "", 10, "not reached: search"},
		"a URL was never taken":   {unreached(1), "", Inconclusive, Unreached, 0, "never accepted by fetch; for fetch, it said [ no ]"},
		"every call was rejected": {unreached(0, 1), "", Inconclusive, Unreached, 0, "Only 0 of 2 tools"},
		"not probed":              {func(r *Report) { r.Coverage.Tools[0].Probed = false }, "", Inconclusive, Unprobed, 0, "sent to search"},
		"nothing listed":          {func(r *Report) { r.Coverage = Coverage{} }, "", Inconclusive, Unprobed, 0, "Nothing was probed"},
		"events lost":             {func(r *Report) { r.Coverage.EventsDropped = 1 }, "", Inconclusive, EventsLost, 0, "1 event"},
		"listing cut short":       {func(r *Report) { r.Coverage.CutShort = []string{"tools"} }, "", Inconclusive, ListingCut, 0, "cut short: tools"},
	} {
		t.Run(name, func(t *testing.T) {
			r := clean()
			test.edit(r)
			r.Decide(test.obstacle, "")
			if r.Verdict != test.verdict || r.Cause != test.cause {
				t.Fatalf("got %s (%s), want %s (%s): %s", r.Verdict, r.Cause, test.verdict, test.cause, r.Reason)
			}
			contains(t, r.Reason, test.reason)
			if (r.Score == nil) != (r.Verdict == Inconclusive) || (r.Score == nil) != (r.Risk == "unknown") || r.Score != nil && *r.Score != test.score {
				t.Errorf("got %s, want score %v", r.Headline(), test.score)
			}
		})
	}
}

func TestAHeadingNamesWhatWasAudited(t *testing.T) {
	for ref, want := range map[string]string{
		"npm:@s/a@>=1.0.0": "npm:@s/a@1.2.0", "npm:a": "npm:a@1.2.0", "pypi:a[cli]<2": "pypi:a[cli]@1.2.0", "./a": "./a",
	} {
		if got := (&Report{Target: Target{Ref: ref, Version: "1.2.0"}}).Heading(); got != want {
			t.Errorf("%s is headed %s, want %s", ref, got, want)
		}
	}
}
