package audit

import (
	"testing"
	"time"

	"proofcell/internal/finding"
	"proofcell/internal/secret"
)

func TestAFindingsIDSaysNothingOfASecret(t *testing.T) {
	idWith := func(password string) string {
		p, err := newPlan(Request{Target: "npm:a", Launch: secret.Split(secret.Parts{Args: []string{"--password", password}})})
		if err != nil {
			t.Fatal(err)
		}
		found := finding.Finding{Class: finding.Persistence, Parameter: "/home/user/.ssh/" + password}
		return newReport(p, observation{installation: installation{findings: []finding.Finding{found}}}, time.Now()).Findings[0].ID
	}
	if one, other := idWith("hunter2"), idWith("hunter3"); one != other {
		t.Errorf("the id is %s with one password and %s with another", one, other)
	}
}
