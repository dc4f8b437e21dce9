// Package inert makes text from a cell safe to show.
//
// [Line] leaves nothing that a terminal or a CI runner would act on, [Clip]
// bounds a text, and [Tail] keeps the end of a stream. Clip first and call Line
// last, so that no escape is cut in half.
package inert

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s as one line in which every character is visible. Control,
// bidirectional and invisible characters and invalid UTF-8 become Go escapes,
// and so does the first character of what a CI runner takes for a command.
// Backslashes are kept, so Line(Line(s)) equals Line(s).
func Line(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	indent := len(s) - len(strings.TrimLeftFunc(s, unicode.IsSpace))
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\r':
			b.WriteString(`\r`)
		case r == '\t':
			b.WriteString(`\t`)
		case r == utf8.RuneError && size == 1, r < ' ', r == 0x7f, opensCommand(s[i:], i == indent):
			fmt.Fprintf(&b, `\x%02x`, s[i])
		case visible(r):
			b.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
		i += size
	}
	return b.String()
}

// opensCommand reports whether s begins a workflow command. Runners look for
// "::" at the start of a line, and for the other forms anywhere in it.
func opensCommand(s string, first bool) bool {
	return first && strings.HasPrefix(s, "::") ||
		s[0] == '#' && slices.ContainsFunc(commandStarts, func(start string) bool { return strings.HasPrefix(s, start) })
}

var commandStarts = []string{"##[", "##vso[", "##teamcity["}

func visible(r rune) bool {
	const blankBraille = 0x2800
	return r < utf8.RuneSelf || unicode.IsPrint(r) && r != blankBraille &&
		!unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Clip returns s if it has at most limit bytes, and otherwise its start, cut
// between runes and ended with an ellipsis, in at most limit bytes.
func Clip(s string, limit int) string {
	const ellipsis = "…"
	if len(s) <= limit {
		return s
	}
	if limit < len(ellipsis) {
		return ""
	}
	end := limit - len(ellipsis)
	for back := 1; back < utf8.UTFMax && end > 0 && !utf8.RuneStart(s[end]); back++ {
		end--
	}
	return s[:end] + ellipsis
}
