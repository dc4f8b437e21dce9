package watch

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/probe/internal/trace"
	"proofcell/probe/internal/world"
)

func TestAListPastItsLimitSaysSo(t *testing.T) {
	w, err := world.New(1, "")
	if err != nil {
		t.Fatal(err)
	}
	for extra, want := range [][]string{nil, {
		"there are more capabilities than the report lists",
		"there are more file changes than the report lists",
		"there are more findings than the report lists",
	}} {
		l := NewLedger(w)
		for i := range maxCapabilities + extra {
			l.Add(Notes{Capabilities: []finding.Capability{{Kind: finding.CallsHost, Value: fmt.Sprint(i)}}})
		}
		for i := range maxChanges + extra {
			created := wire.Event{Kind: wire.Changed, Change: wire.Create, Path: fmt.Sprint("/tmp/", i)}
			l.Observe(&trace.Trace{Observation: trace.Observation{Events: []wire.Event{created}}})
		}
		for i := range maxFindings + extra {
			l.Add(Notes{Findings: []finding.Finding{finding.New(finding.SSRF, "fetch", fmt.Sprint(i), "", finding.Evidence{})}})
		}
		if diff := cmp.Diff(want, l.Conclude("").Warnings); diff != "" {
			t.Errorf("with %d too many (-want +got):\n%s", extra, diff)
		}
	}
}
