package audit_test

import (
	"slices"
	"testing"

	"proofcell/cmd/internal/audit"
	"proofcell/internal/finding"
	"proofcell/internal/secret"
	"proofcell/internal/testing/testenv"
	"proofcell/sandbox"
)

// The other tests of the probe run the binary. This one is where the race detector sees its workers.
func TestSeveralCellsShareOneAudit(t *testing.T) {
	for backend, args := range map[string][]string{
		sandbox.Seccomp: {"flawed", "bare", "create_job", "run_job", "read_file", "fetch", "turncoat", "fragile", "dump"},
		sandbox.GVisor:  {"sluggish"}, // which is cloned
	} {
		auditor := audit.Auditor{Host: testenv.Host(t)}
		r, err := auditor.Run(t.Context(), audit.Request{Target: testenv.Fixture(t), Launch: secret.Split(secret.Parts{Args: args}), Backends: []string{backend}, Cells: 4})
		if err != nil {
			t.Fatal(err)
		}
		for _, class := range []finding.Class{finding.CommandInjection, finding.DenialOfService} {
			if !slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Class == class && f.Confidence == finding.Confirmed }) {
				t.Errorf("under %s it found no %s: %s", backend, class, r.Reason)
			}
		}
		if c := r.Coverage; c.ToolsProbed != c.ToolsDiscovered || c.EventsDropped > 0 {
			t.Errorf("under %s it covered %+v", backend, c)
		}
	}
}
