package render

import (
	"fmt"
	"testing"

	"proofcell/internal/report"
	"proofcell/internal/testing/reporttest"
)

func builtBy(repository, version string) *report.Report {
	r := reporttest.Decided(reporttest.Clean())
	workflow := repository + "/release.yml@" + version
	r.Target.Provenance = "verified"
	r.Target.BuiltBy = &report.Signer{Issuer: "https://issuer.test", Identity: workflow, Repository: repository, Commit: "c0ffee" + version, Workflow: workflow}
	return r
}

func withProvenance(state, reason string) *report.Report {
	r := reporttest.Decided(reporttest.Clean())
	r.Target.Provenance, r.Target.ProvenanceReason = state, reason
	return r
}

func TestPeopleSeeWhoBuiltIt(t *testing.T) {
	for _, format := range []string{"text", "markdown", "html"} {
		reporttest.Contains(t, render(t, format, setOf(builtBy("https://code.test/a", "1"), withProvenance("unverified", "its signature is wrong"))),
			"provenance verified", "https://code.test/a at c0ffee1", "a/release.yml@1", "https://issuer.test", "provenance unverified: its signature is wrong")
	}
}

func TestDiffFollowsTheBuilder(t *testing.T) {
	for want, after := range map[string]*report.Report{
		"same 0":                         builtBy("https://code.test/a", "2"),
		"different 0 provenance changed": builtBy("https://code.test/b", "1"),
		"different 0 provenance dropped": withProvenance("absent", ""),
		"same 1":                         withProvenance("unverified", "it could not be fetched"),
	} {
		d := compareOne(builtBy("https://code.test/a", "1"), after)
		got := fmt.Sprint(d.Outcome, " ", len(d.Notes))
		for _, c := range d.Differences {
			got += fmt.Sprint(" ", c.Kind, " ", c.Change)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
