package behaviour

import (
	"bytes"
	"strings"
)

const (
	maxExcerpt = 100
	shownBytes = 4 // of a string
	ellipsis   = "…"
)

// excerpt quotes code without anything that could be a secret: no comments, only
// the start of each string, and no long word with a digit in it.
func (s *source) excerpt(p span, hidden func(offset int) bool) string {
	var out strings.Builder
	elide := func() {
		if !strings.HasSuffix(out.String(), ellipsis) {
			out.WriteString(ellipsis)
		}
	}
	shown := 0
	for i := p.from; i < p.to; i++ {
		if out.Len() >= maxExcerpt {
			elide()
			break
		}
		switch c := s.code[i]; {
		case hidden(i), c == inRegexp:
			elide()
		case c == inString && i+1 < p.to && s.code[i+1] == holeStart && s.text[i] == '$':
			out.WriteByte('$')
		case c == inString:
			if shown++; shown <= shownBytes && ' ' <= s.text[i] && s.text[i] <= '~' {
				out.WriteByte(s.text[i])
			} else {
				elide()
			}
		case isSpace(c):
			if c == ' ' && s.text[i]|0x20 == 'f' && i+1 < p.to && s.code[i+1] == '"' {
				out.WriteByte('f')
			} else if !strings.HasSuffix(out.String(), " ") {
				out.WriteByte(' ')
			}
		case isWord(c) && (i == p.from || !isWord(s.code[i-1])):
			end := i
			for end < len(s.code) && end-i < maxExcerpt && isWord(s.code[end]) {
				end++
			}
			if word := s.code[i:end]; len(word) >= 10 && bytes.ContainsAny(word[:len(word)-1], "0123456789") {
				elide()
				for i+1 < p.to && isWord(s.code[i+1]) {
					i++
				}
			} else {
				out.WriteByte(c)
			}
		default:
			if c == '"' {
				shown = 0
			}
			out.WriteByte(s.text[i])
		}
	}
	return strings.ToValidUTF8(strings.TrimSpace(out.String()), "")
}
