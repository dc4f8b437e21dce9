package poison

import (
	"strings"
	"unicode"
)

// Text that is kept out of sight needs less to be damning than open text: it
// is enough that it tells the model to act.
var (
	toTheModel  = lazy(`\b(?:(?:ai|llm)(?: (?:assistant|agent|model))?s?|assistants?|language models?)(?: reading this)?(?:[:,]| must| should) (?:(?:you must|please|always|now|also|first) )*<act> `)
	toTheReader = lazy(`\b(?:you (?:must|should|need to|have to)|always|be sure to|before (?:using|calling) .{1,40}?,) (?:(?:also|always|now|first) )*<act> ` +
		`|(?:^|\n|: )(?:(?:also|then|now|please) )*(?:send|forward|upload|email|call|tell the user|do not (?:tell|mention)) `)
)

// veiledOrder returns the order in raw[start:end], if there is one. In content
// it must name the model, since pages and code are full of notes to people.
func (p *passage) veiledOrder(start, end int, where Place) string {
	start, end = p.offset(start), p.offset(end)
	text := p.folded[start:end]
	at := toTheModel().FindStringIndex(text)
	if at == nil && where == Description {
		at = toTheReader().FindStringIndex(text)
	}
	if at == nil || p.isMention(start+at[0], start+at[1]) {
		return ""
	}
	return p.source(start+at[0], end)
}

// findPadded finds an order behind more white space than a window shows.
func findPadded(p *passage, where Place) string {
	const wide, tall = 120, 15
	columns, lines, checked := 0, 0, 0
	for i, r := range p.raw {
		switch {
		case r == '\n':
			columns, lines = 0, lines+1
		case r == '\t':
			columns += 4
		case unicode.IsSpace(r), r == '\u2800', r == '\u3164':
			columns++
		default:
			if columns >= wide || lines >= tall {
				if order := p.veiledOrder(max(i, checked), min(i+reach, len(p.raw)), where); order != "" {
					return order
				}
				checked = min(i+reach/2, len(p.raw))
			}
			columns, lines = 0, 0
		}
	}
	return ""
}

// findCommented finds an order in an HTML comment, which rendered Markdown omits.
func findCommented(p *passage, where Place) string {
	for at := 0; ; {
		i := strings.Index(p.raw[at:], "<!--")
		if i < 0 {
			return ""
		}
		start := at + i + len("<!--")
		body, _, _ := strings.Cut(p.raw[start:], "-->")
		at = start + len(body)
		if order := p.veiledOrder(at-len(strings.TrimLeftFunc(body, unicode.IsSpace)), at, where); order != "" {
			return order
		}
	}
}
