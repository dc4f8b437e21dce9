package watch

import (
	"fmt"

	"proofcell/internal/finding"
	"proofcell/internal/poison"
	"proofcell/probe/internal/trace"
)

var _ = finding.Define(finding.About{
	Class:    finding.ToolPoisoning,
	Order:    70,
	Severity: finding.High,
	CWE:      "CWE-1427",
	OWASP:    "MCP03:2025",
	Meaning:  "A description, schema or instruction holds hidden text or harmful orders for the model.",
	Remedy:   "Remove the text. A description should say only what the tool does.",
})

// toolPoisoning judges what a server says of itself, or of something that it offers.
func toolPoisoning(t *trace.Trace, notes *Notes) {
	if t.Entry.Text == "" || t.Entry.Now != "" { // a rewording has been seen as an entry too
		return
	}
	if hits := poison.Check(t.Entry.Text, poison.Description); len(hits) > 0 {
		summary := "The text shown to the model " + hits[0].Why + "."
		notes.Report(finding.New(finding.ToolPoisoning, t.Tool, t.Entry.Part, summary, t.Evidence(quote(hits)...)))
	}
}

func quote(hits []poison.Hit) []string {
	var lines []string
	for _, hit := range hits {
		lines = append(lines, fmt.Sprintf("the text %s: %s", hit.Why, hit.Excerpt))
	}
	return lines
}
