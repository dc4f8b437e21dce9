package audit

import (
	"slices"
	"testing"

	"proofcell/internal/report"
	"proofcell/sandbox"
)

// A certificate's --min-backend is judged by the report's list.
func TestReportsRankTheBackendsAsTheSandboxDoes(t *testing.T) {
	if !slices.Equal(report.Backends(), sandbox.Names()) {
		t.Errorf("the report has %q, and the sandbox %q", report.Backends(), sandbox.Names())
	}
}
