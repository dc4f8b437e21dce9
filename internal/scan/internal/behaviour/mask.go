package behaviour

import (
	"bytes"
	"slices"
)

// In masked code, which is as long as its text, comments are spaces, every
// string stands between double quotes, and these bytes replace the rest.
const (
	inString  = 0x01
	holeStart = 0x02 // of an expression inside a template or an f-string
	holeEnd   = 0x03
	inRegexp  = 0x04
)

const (
	maxNesting = 64       // of templates
	maxRegexp  = 16 << 10 // a slash that is not closed by then divides
)

// A masker tells code from comments and strings, in one pass and without parsing.
type masker struct {
	text, code []byte
	lang       Language
	noRegexp   int // up to here, a search for a regular expression's end has failed
}

// mask appends the masked form of text to buffer[:0].
func mask(lang Language, text, buffer []byte) []byte {
	m := masker{text: text, code: append(buffer[:0], text...), lang: lang}
	m.expression(0, 0)
	return m.code
}

func (m *masker) fill(from, to int, with byte) {
	for i := from; i < to; i++ {
		m.code[i] = with
	}
}

// past returns the offset after the next end, or the length of the text.
func (m *masker) past(from int, end string) int {
	if i := bytes.Index(m.text[from:], []byte(end)); i >= 0 {
		return from + i + len(end)
	}
	return len(m.text)
}

func (m *masker) has(at int, s string) bool {
	return at+len(s) <= len(m.text) && string(m.text[at:at+len(s)]) == s
}

// expression masks code. Inside a hole it returns the offset of the closing brace.
func (m *masker) expression(i, nesting int) int {
	js, braces, last := m.lang == JavaScript, 0, -1
	for i < len(m.text) {
		c, next := m.text[i], i+1
		switch c {
		case ' ', '\t', '\n', '\r':
			i++
			continue
		case '{':
			braces++
		case '}':
			if braces--; braces < 0 && nesting > 0 {
				return i
			}
		case '"', '\'', '`':
			if js || c != '`' {
				next = m.literal(i, nesting)
			}
		case '#', '/':
			if end := m.comment(i, nesting); end > i {
				m.fill(i, end, ' ')
				i = end
				continue
			}
			if js && c == '/' && i >= m.noRegexp && m.expectsValue(last) {
				next = m.regexp(i)
			}
		case inString, holeStart, holeEnd, inRegexp:
			m.code[i] = ' '
		}
		i, last = next, next-1
	}
	return len(m.text)
}

// comment returns the end of the comment at i, or i.
func (m *masker) comment(i, nesting int) int {
	js := m.lang == JavaScript
	switch {
	case js && m.has(i, "/*"):
		return m.past(i+2, "*/")
	case js && (m.has(i, "//") || i == 0 && m.has(0, "#!")), !js && nesting == 0 && m.text[i] == '#':
		for ; i < len(m.text) && m.text[i] != '\n' && m.text[i] != '\r'; i++ {
			if js && (m.has(i, "\u2028") || m.has(i, "\u2029")) { // these end a line too
				return i + len("\u2028")
			}
		}
	}
	return i
}

// expectsValue reports whether a slash after the byte at last opens a regular expression.
func (m *masker) expectsValue(last int) bool {
	if last < 0 {
		return true
	}
	if c := m.code[last]; !isWord(c) {
		return c != ')' && c != ']' && c != '"' && c != '<' && c != inRegexp && (last == 0 || c != '+' && c != '-' || m.code[last-1] != c)
	}
	word := m.code[wordStart(m.code, last+1) : last+1]
	return slices.Contains([]string{"return", "typeof", "case", "in", "of", "else", "void", "throw", "yield", "await"}, string(word))
}

func (m *masker) regexp(start int) int {
	class, i := false, start+1
	for ; i < min(len(m.text), start+maxRegexp) && m.text[i] != '\n'; i++ {
		switch m.text[i] {
		case '\\':
			i++
		case '[', ']':
			class = m.text[i] == '['
		case '/':
			if !class {
				m.fill(start, i+1, inRegexp)
				return i + 1
			}
		}
	}
	m.noRegexp = i
	return start + 1
}

// literal masks the string that opens at start, and returns the offset after it.
func (m *masker) literal(start, nesting int) int {
	quote, hole, multiline := string(m.text[start:start+1]), "", false
	if quote == "`" {
		hole, multiline = "${", true
	} else if m.lang == Python {
		if triple := quote + quote + quote; m.has(start, triple) {
			quote, multiline = triple, true
		}
		from := wordStart(m.code, start)
		if prefix := m.text[from:start]; len(prefix) <= 2 && len(bytes.Trim(prefix, "rRbBuUfF")) == 0 {
			if bytes.ContainsAny(prefix, "fF") {
				hole = "{"
			}
			m.fill(from, start, ' ')
		}
	}
	i := start + len(quote)
	m.fill(start, i, inString)
	m.code[start] = '"'
	for i < len(m.text) {
		switch c := m.text[i]; {
		case c == quote[0] && m.has(i, quote), c == '\n' && !multiline:
			end := min(len(m.text), i+len(quote))
			m.fill(i, end, inString)
			m.code[end-1] = '"'
			return end
		case c == '\\' && (hole != "{" || !m.has(i+1, "{")), hole == "{" && m.has(i, "{{"):
			end := min(len(m.text), i+2)
			if m.has(i+1, "\r\n") {
				end++
			}
			m.fill(i, end, inString)
			i = end
		case hole != "" && c == hole[0] && m.has(i, hole) && nesting < maxNesting:
			m.code[i] = inString
			m.code[i+len(hole)-1] = holeStart
			if i = m.expression(i+len(hole), nesting+1); i < len(m.text) {
				m.code[i] = holeEnd
				i++
			}
		default:
			m.code[i] = inString
			i++
		}
	}
	return i
}

func isWord(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

// wordStart returns where the word that ends at end starts, looking back only so far.
func wordStart(code []byte, end int) int {
	const maxWord = 64
	start := end
	for start > 0 && end-start < maxWord && isWord(code[start-1]) {
		start--
	}
	return start
}
