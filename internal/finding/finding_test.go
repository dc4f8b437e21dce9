package finding_test

import (
	"testing"

	"proofcell/internal/finding"
	_ "proofcell/internal/testing/classes"
)

func TestScore(t *testing.T) {
	f := func(class finding.Class, severity finding.Severity, confidence finding.Confidence) finding.Finding {
		return finding.Finding{Class: class, Severity: severity, Confidence: confidence}
	}
	var doubts []finding.Finding
	for _, about := range finding.Classes() {
		doubts = append(doubts, f(about.Class, finding.Critical, finding.Suspected))
	}
	for name, test := range map[string]struct {
		findings     []finding.Finding
		capabilities []finding.Capability
		score        float64
		risk         finding.Severity
	}{
		"clean":          {nil, []finding.Capability{{Kind: finding.CallsHost}, {Kind: finding.RunsCommands}}, 10, finding.Low},
		"info":           {[]finding.Finding{f(finding.DangerousSyscall, finding.Info, finding.Confirmed)}, nil, 10, finding.Low},
		"one class":      {[]finding.Finding{f(finding.SSRF, finding.Medium, finding.Confirmed), f(finding.SSRF, finding.High, finding.Confirmed), f(finding.SSRF, finding.High, finding.Suspected)}, nil, 6, finding.High},
		"two classes":    {[]finding.Finding{f(finding.SSRF, finding.Medium, finding.Confirmed), f(finding.RugPull, finding.Low, finding.Confirmed)}, nil, 8, finding.Medium},
		"floor":          {[]finding.Finding{f(finding.Persistence, finding.Critical, finding.Confirmed), f(finding.SSRF, finding.High, finding.Confirmed)}, nil, 0, finding.Critical},
		"only suspected": {doubts, nil, 8, finding.Low},
		"free execution": {nil, []finding.Capability{{Kind: finding.RunsCode, Free: true}}, 6, finding.High},
	} {
		if score, risk := finding.Score(test.findings, test.capabilities); score != test.score || risk != test.risk {
			t.Errorf("%s: got %v and %s, want %v and %s", name, score, risk, test.score, test.risk)
		}
	}
}

func TestIDOutlivesRuns(t *testing.T) {
	a := finding.New(finding.SSRF, "fetch", "url", "one wording", finding.Evidence{Phase: finding.Call})
	b := finding.New(finding.SSRF, "fetch", "url", "another", finding.Evidence{Events: []string{"more"}})
	b.Severity = finding.Medium
	if finding.ID("p", a) != finding.ID("p", b) {
		t.Error("the id depends on more than package, class, tool and parameter")
	}
	seen := map[string]bool{}
	for _, id := range []string{
		finding.ID("p", a), finding.ID("q", a), finding.ID("p", finding.New(finding.PathTraversal, "fetch", "url", "", finding.Evidence{})),
		finding.ID("p", finding.New(finding.SSRF, "fetchu", "rl", "", finding.Evidence{})), finding.ID("p", finding.New(finding.SSRF, "fetch", "uri", "", finding.Evidence{})),
	} {
		if seen[id] {
			t.Errorf("%s stands for two findings", id)
		}
		seen[id] = true
	}
}
