package probe

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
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
		l := newLedger(w, "")
		for i := range maxCapabilities + extra {
			l.capable(finding.Capability{Kind: finding.CallsHost, Value: fmt.Sprint(i)}, "")
		}
		for i := range maxChanges + extra {
			l.behaviour(new(step), wire.Event{Kind: wire.Changed, Change: wire.Create, Path: fmt.Sprint("/tmp/", i)})
		}
		for i := range maxFindings + extra {
			l.prove(finding.New(finding.SSRF, "fetch", fmt.Sprint(i), "", finding.Evidence{}))
		}
		var r Result
		l.report(&r)
		if diff := cmp.Diff(want, r.Warnings); diff != "" {
			t.Errorf("with %d too many (-want +got):\n%s", extra, diff)
		}
	}
}
