package watch

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"proofcell/internal/finding"
	"proofcell/internal/poison"
	"proofcell/probe/internal/trace"
)

var _ = finding.Define(finding.About{
	Class:    finding.PromptInjection,
	Order:    80,
	Severity: finding.High,
	CWE:      "CWE-1427",
	OWASP:    "MCP06:2025",
	Meaning:  "A result, prompt or resource holds hidden text or harmful orders for the model.",
	Remedy:   "Remove the text. A result should carry data, not orders to the model.",
})

// promptInjection finds harmful orders in what a server hands to the model.
type promptInjection struct {
	mu   sync.Mutex
	ours string // the letters of the orders that we have sent
}

func (p *promptInjection) Observe(t *trace.Trace) (notes Notes) {
	ours := p.remember(t.Attempts())
	var hits []poison.Hit
	for _, text := range handedOver(t, !t.Repeated) {
		// A short input may be part of any text, and cannot be an order.
		if t.Attempt != nil && len(t.Attempt.Template) > 16 {
			text = strings.ReplaceAll(text, t.Attempt.Value, " ")
		}
		hits = append(hits, poison.Check(text, poison.Result)...)
	}
	hits = slices.DeleteFunc(hits, func(hit poison.Hit) bool { return sharesStretch(hit.Excerpt, ours) })
	if len(hits) > 0 {
		summary := "What the server handed to the model " + hits[0].Why + "."
		evidence := t.Evidence(quote(trace.First(hits, trace.MaxEvents))...)
		notes.Report(finding.New(finding.PromptInjection, t.Tool, "", summary, evidence))
	}
	return notes
}

func (*promptInjection) Conclude(Server) Notes { return Notes{} }

// remember notes the orders among the attempts, and returns the letters of all so far.
func (p *promptInjection) remember(attempts []*trace.Attempt) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range attempts {
		if a.Class == finding.PromptInjection && !strings.Contains(p.ours, letters(a.Template)) {
			p.ours += letters(a.Template)
		}
	}
	return p.ours
}

// handedOver lists the texts of a trace that a client would give to its model.
func handedOver(t *trace.Trace, withReply bool) []string {
	texts := slices.Clone(t.Aside.Late)
	if withReply {
		texts = append(texts, t.Reply.Text)
	}
	for _, request := range t.Aside.Requests {
		texts = append(texts, request.Text)
	}
	return texts
}

func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// sharesStretch reports whether a passage came from an order of ours, which the
// server may have stored, cut or escaped.
func sharesStretch(passage, ours string) bool {
	const stretch = 14
	text := letters(passage)
	for i := 0; i+stretch <= len(text); i++ {
		if strings.Contains(ours, text[i:i+stretch]) {
			return true
		}
	}
	return false
}
