package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"proofcell/internal/excerpt"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
)

// The terminal's attributes.
const (
	bold   = "1"
	dim    = "2"
	red    = "1;31"
	green  = "1;32"
	yellow = "1;33"
)

// maxSuspected bounds the unconfirmed findings that the terminal shows. The other formats have all.
const maxSuspected = 10

type terminal struct {
	bytes.Buffer
	color bool
}

// paint makes text inert, and gives it an attribute.
func (t *terminal) paint(attribute, text string) string {
	if text = inert.Line(text); !t.color || attribute == "" {
		return text
	}
	return "\x1b[" + attribute + "m" + text + "\x1b[0m"
}

func (t *terminal) facts(indent string, limit int, facts []Fact) {
	for _, f := range facts {
		// The bar keeps a server's text from the start of a line, where a CI runner looks for commands.
		fmt.Fprintf(t, "%s%s %s\n", indent, t.paint(dim, fmt.Sprintf("%-10s|", f.Label)), t.paint("", inert.Clip(f.Text, limit)))
	}
}

func writeText(w io.Writer, set Set) error {
	t := &terminal{color: set.Color}
	for i, r := range set.Reports {
		if i > 0 {
			t.WriteString("\n")
		}
		t.report(r)
	}
	if len(set.Reports) > 1 {
		t.WriteString("\n")
		for _, r := range set.Reports {
			fmt.Fprintf(t, "%s%s %s\n", t.verdict(r.Verdict), strings.Repeat(" ", max(0, len(Inconclusive)-len(r.Verdict))), t.paint("", r.Title()))
		}
	}
	_, err := t.WriteTo(w)
	return err
}

func (t *terminal) verdict(v Verdict) string {
	return t.paint(map[Verdict]string{Pass: green, Fail: red, Inconclusive: yellow}[v], strings.ToUpper(string(v)))
}

func (t *terminal) report(r *Report) {
	took := (time.Duration(r.Timings.Total) * time.Millisecond).Round(100 * time.Millisecond)
	fmt.Fprintf(t, "%s  %s  (%s, %s)\n%s\n\n", t.verdict(r.Verdict), t.paint(bold, r.Title()), r.Headline(), took, t.paint("", r.Reason))
	t.facts("  ", 300, r.Facts())
	suspected := 0
	for _, f := range r.Findings {
		if f.Confidence == finding.Confirmed {
			t.confirmed(r, f)
		} else if suspected++; suspected <= maxSuspected {
			t.suspected(f, suspected == 1)
		}
	}
	if suspected > maxSuspected {
		fmt.Fprintf(t, "  and %d more, which --format json or html lists\n", suspected-maxSuspected)
	}
	if r.Server.Stderr != "" {
		fmt.Fprintf(t, "\nThe end of its output:%s\n", excerpt.End(r.Server.Stderr, 20))
	}
}

func (t *terminal) confirmed(r *Report, f finding.Finding) {
	attribute := yellow
	if r.Fails(f) {
		attribute = red
	}
	fmt.Fprintf(t, "\n%s  %s  %s\n  %s\n", t.paint(attribute, strings.ToUpper(string(f.Severity))), t.paint(bold, Where(f)),
		t.paint(dim, join(" ", f.ID, f.CWE, f.OWASP)), t.paint("", f.Summary))
	t.facts("  ", 240, Timeline(f))
	t.facts("  ", 400, []Fact{{"remedy", f.Remedy}})
}

func (t *terminal) suspected(f finding.Finding, first bool) {
	if first {
		fmt.Fprintf(t, "\n%s\n", t.paint(bold, "Suspected, not confirmed"))
	}
	place := Where(f)
	if f.Evidence.Line > 0 && f.Class != finding.VulnerableDependency {
		place = fmt.Sprintf("%s at %s:%d", f.Class, inert.Clip(f.Evidence.File, 100), f.Evidence.Line)
	}
	t.facts("  ", 240, []Fact{{string(f.Severity), place + ": " + f.Summary}})
}
