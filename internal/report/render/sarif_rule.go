package render

import (
	"strings"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/report/internal/phrase"
)

type sarifRule struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Short   sarifText `json:"shortDescription"`
	Full    sarifText `json:"fullDescription"`
	Help    sarifText `json:"help"`
	Default struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration"`
	Properties struct {
		Tags      []string `json:"tags"`
		Precision string   `json:"precision"`
		Severity  string   `json:"security-severity,omitempty"`
		Problem   string   `json:"problem.severity,omitempty"` // what GitHub takes in its place
	} `json:"properties"`
}

// ruleOf returns the rule for a finding. GitHub takes an alert's severity from its rule and ignores
// suppressions, so a class has a further rule for each way in which a finding departs from the usual.
func ruleOf(f finding.Finding) sarifRule {
	about, id := f.Class.About(), string(f.Class)
	level, precision := "warning", "very-high"
	severity := map[finding.Severity]string{finding.Critical: "9.5", finding.High: "8.0", finding.Medium: "5.5", finding.Low: "2.0"}[f.Severity]
	basis := "proofcell confirmed this by running or reading the server."
	if f.Confidence != finding.Confirmed {
		id, precision, basis = id+"/suspected", "medium", "proofcell suspects this, and has not confirmed it."
	}
	switch {
	case f.Accepted != nil:
		id, level, severity, basis = id+"/accepted", "note", "", basis+" The policy accepts it for a time."
	case f.Severity != about.Severity:
		id += "/" + string(f.Severity)
	}
	if f.Severity.Rank() <= finding.Low.Rank() {
		level = "note"
	} else if f.Severity.Rank() >= finding.High.Rank() && f.Confidence == finding.Confirmed && f.Accepted == nil {
		level = "error"
	}
	rule := sarifRule{ID: id, Name: ruleName(id), Short: sarifText{report.Meaning(f.Class)}, Full: sarifText{report.Meaning(f.Class) + " " + basis},
		Help: sarifText{phrase.Join(" ", about.Remedy, "`proofcell replay REPORT FINDING_ID` reproduces the finding from the JSON report.")}}
	rule.Default.Level, rule.Properties.Precision, rule.Properties.Severity = level, precision, severity
	if severity == "" {
		rule.Properties.Problem = "recommendation"
	}
	rule.Properties.Tags = strings.Fields(phrase.Join(" ", "security", phrase.Prefixed("external/cwe/", strings.ToLower(about.CWE)), phrase.Prefixed("external/owasp-mcp/", about.OWASP)))
	return rule
}

// ruleName turns "ssrf/suspected" into "SsrfSuspectedFinding". A rule's name must differ from its id, in more than case.
func ruleName(id string) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(id+"-finding", func(r rune) bool { return r == '-' || r == '/' }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

func inconclusiveRule() sarifRule {
	rule := sarifRule{ID: "inconclusive", Name: "InconclusiveAudit", Short: sarifText{"The audit is inconclusive."},
		Full: sarifText{"The server did not start, or too little of it could be tested. The lack of other alerts says nothing about it."},
		Help: sarifText{"Remove the cause that the alert names, with --env, --with, --command, server arguments or higher limits, and audit again."}}
	rule.Default.Level, rule.Properties.Precision, rule.Properties.Tags = "error", "very-high", []string{"coverage"}
	rule.Properties.Problem = "error"
	return rule
}
