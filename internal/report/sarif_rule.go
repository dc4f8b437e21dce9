package report

import (
	"cmp"
	"strings"

	"proofcell/internal/finding"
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

// meaning says what a finding of a class shows.
func meaning(class finding.Class) string {
	return cmp.Or(map[finding.Class]string{
		finding.CommandInjection:     "A tool's input can start a program of the caller's choice.",
		finding.CodeInjection:        "A tool's input is evaluated as an expression or a template.",
		finding.ArgumentInjection:    "A tool's input reaches another program as an option.",
		finding.SQLInjection:         "A tool's input changes the meaning of a SQL statement.",
		finding.PathTraversal:        "A tool reads or writes a file outside the server's folders.",
		finding.SSRF:                 "A tool connects to a metadata, loopback or private address that its input names.",
		finding.ToolPoisoning:        "A description, schema or instruction holds hidden text or harmful orders for the model.",
		finding.PromptInjection:      "A result, prompt or resource holds hidden text or harmful orders for the model.",
		finding.RugPull:              "A tool's description or schema changes after it was first listed.",
		finding.CredentialAccess:     "The server reads credentials that are not its own, with no input naming them.",
		finding.CredentialLeak:       "A secret comes out in a reply or a log, or goes to a host that it was not meant for.",
		finding.Persistence:          "The server writes to a place from which code is run later.",
		finding.DangerousSyscall:     "The server makes a system call that inspects other processes or changes the kernel's state.",
		finding.AnnotationViolation:  "A tool that is marked read-only changes the user's files.",
		finding.DenialOfService:      "One input ends or hangs the server.",
		finding.VulnerableDependency: "An installed package has a published advisory.",
		finding.EmbeddedSecret:       "One of the server's own files seems to hold a secret.",
		finding.License:              "An installed package cannot be used without a denied licence.",
		finding.SuspiciousCode:       "The server's own code has a pattern that is typical of flaws or of malware.",
		finding.Provenance:           "The package differs from what its publisher released.",
	}[class], "The audit found a flaw.")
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
	rule := sarifRule{ID: id, Name: ruleName(id), Short: sarifText{meaning(f.Class)}, Full: sarifText{meaning(f.Class) + " " + basis},
		Help: sarifText{join(" ", about.Remedy, "`proofcell replay REPORT FINDING_ID` reproduces the finding from the JSON report.")}}
	rule.Default.Level, rule.Properties.Precision, rule.Properties.Severity = level, precision, severity
	if severity == "" {
		rule.Properties.Problem = "recommendation"
	}
	rule.Properties.Tags = strings.Fields(join(" ", "security", prefixed("external/cwe/", strings.ToLower(about.CWE)), prefixed("external/owasp-mcp/", about.OWASP)))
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
