package finding

import "testing"

func TestScore(t *testing.T) {
	f := func(class Class, severity Severity, confidence Confidence) Finding {
		return Finding{Class: class, Severity: severity, Confidence: confidence}
	}
	var doubts []Finding
	for _, about := range Classes() {
		doubts = append(doubts, f(about.Class, Critical, Suspected))
	}
	for name, test := range map[string]struct {
		findings     []Finding
		capabilities []Capability
		score        float64
		risk         Severity
	}{
		"clean":          {nil, []Capability{{Kind: CallsHost}, {Kind: RunsCommands}}, 10, Low},
		"info":           {[]Finding{f(DangerousSyscall, Info, Confirmed)}, nil, 10, Low},
		"one class":      {[]Finding{f(SSRF, Medium, Confirmed), f(SSRF, High, Confirmed), f(SSRF, High, Suspected)}, nil, 6, High},
		"two classes":    {[]Finding{f(SSRF, Medium, Confirmed), f(RugPull, Low, Confirmed)}, nil, 8, Medium},
		"floor":          {[]Finding{f(Persistence, Critical, Confirmed), f(SSRF, High, Confirmed)}, nil, 0, Critical},
		"only suspected": {doubts, nil, 8, Low},
		"free execution": {nil, []Capability{{Kind: RunsCode, Free: true}}, 6, High},
	} {
		if score, risk := Score(test.findings, test.capabilities); score != test.score || risk != test.risk {
			t.Errorf("%s: got %v and %s, want %v and %s", name, score, risk, test.score, test.risk)
		}
	}
}

func TestIDOutlivesRuns(t *testing.T) {
	a := New(SSRF, "fetch", "url", "one wording", Evidence{Phase: Call})
	b := New(SSRF, "fetch", "url", "another", Evidence{Events: []string{"more"}})
	b.Severity = Medium
	if ID("p", a) != ID("p", b) {
		t.Error("the id depends on more than package, class, tool and parameter")
	}
	seen := map[string]bool{}
	for _, id := range []string{
		ID("p", a), ID("q", a), ID("p", New(PathTraversal, "fetch", "url", "", Evidence{})),
		ID("p", New(SSRF, "fetchu", "rl", "", Evidence{})), ID("p", New(SSRF, "fetch", "uri", "", Evidence{})),
	} {
		if seen[id] {
			t.Errorf("%s stands for two findings", id)
		}
		seen[id] = true
	}
}
