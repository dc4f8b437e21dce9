package audit

import (
	"slices"
	"testing"

	"proofcell/internal/report"
	"proofcell/internal/scan"
	"proofcell/internal/testing/reporttest"
)

func TestNewAdvisoriesReplaceOnlyTheirOwnGaps(t *testing.T) {
	facts := &scan.Facts{Incomplete: []scan.Gap{{Layer: report.DependencyLayer, Reason: "a manifest is malformed"}}}
	kept := append(cutShort(facts), report.NotRun{Layer: report.SecretLayer, Reason: "cut short: a file is too large"})
	earlier := reporttest.Decided(reporttest.Clean())
	earlier.Coverage.NotRun = append(slices.Clone(kept), report.NotRun{Layer: report.DependencyLayer, Reason: "in any words"})
	lacking := report.NotRun{Layer: report.DependencyLayer, Reason: "there is no OSV data for Go"}

	for date, want := range map[string][]report.NotRun{
		"2026-02-01": append(slices.Clone(kept), lacking),
		"2025-01-01": earlier.Coverage.NotRun, // older than the report's
	} {
		r := rejudge(plan{}, earlier, facts, static{advisories: date, notRun: []report.NotRun{lacking}})
		if !slices.Equal(r.Coverage.NotRun, want) {
			t.Errorf("with the advisories of %s: got %v, want %v", date, r.Coverage.NotRun, want)
		}
	}
}
