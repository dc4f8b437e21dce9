package secret

import (
	"bytes"
	"io"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

const (
	// nameStart opens the many rules for `name = value`. It never decides whether
	// they match but is most of their cost, so it is applied after a match.
	nameStart    = `[\w.-]{0,50}?`
	nameStartLen = 50

	maxMatch     = 16 << 10 // room for a private key
	maxLineMatch = 1 << 10  // for rules that read to the end of a line, which a bundle never has
)

// A matcher runs one rule's expression only where a match can start.
type matcher struct {
	re     *regexp.Regexp // first takes one byte of context, then the rule as group 1
	starts []string       // lower case; without any, re searches by itself
	named  bool           // the rule has nameStart
	reach  int
}

func newMatcher(source string) *matcher {
	m := &matcher{named: strings.Contains(source, nameStart), reach: maxMatch}
	source = strings.ReplaceAll(source, nameStart, "")
	if strings.Contains(source, `(?:.*`) {
		m.reach = maxLineMatch
	}
	if tree, err := syntax.Parse(source, syntax.Perl); err == nil {
		starts, _ := literalStarts(tree)
		if !slices.ContainsFunc(starts, func(s string) bool { return len(s) < 2 }) {
			m.starts = starts
		}
	}
	if m.starts != nil {
		m.re = regexp.MustCompile(`^(?s:.)(` + source + `)`)
	} else {
		m.re = regexp.MustCompile(`(?:^|(?s:.))(` + source + `)`)
	}
	return m
}

// literalStarts returns lower-case texts of which one starts every match, and
// whether they are whole matches.
func literalStarts(re *syntax.Regexp) (starts []string, whole bool) {
	const maxStarts = 16
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpWordBoundary:
		return []string{""}, true
	case syntax.OpLiteral:
		return []string{strings.ToLower(string(re.Rune))}, true
	case syntax.OpCapture:
		return literalStarts(re.Sub[0])
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			for r := re.Rune[i]; r <= re.Rune[i+1] && len(starts) <= maxStarts; r++ {
				starts = append(starts, strings.ToLower(string(r)))
			}
		}
		if starts = distinct(starts); len(starts) <= 3 {
			return starts, true
		}
	case syntax.OpAlternate:
		whole = true
		for _, sub := range re.Sub {
			more, all := literalStarts(sub)
			starts, whole = append(starts, more...), whole && all
		}
		return distinct(starts), whole
	case syntax.OpConcat:
		starts, whole = []string{""}, true
		for i := 0; whole && i < len(re.Sub); i++ {
			var tails, longer []string
			if tails, whole = literalStarts(re.Sub[i]); len(starts)*len(tails) > maxStarts {
				return starts, false
			}
			for _, head := range starts {
				for _, tail := range tails {
					longer = append(longer, head+tail)
				}
			}
			starts = distinct(longer)
		}
		return starts, whole
	}
	return []string{""}, false
}

func distinct(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

// offsets returns where a match may start in the lower-case text, in order.
func (m *matcher) offsets(lower []byte) []int {
	var offsets []int
	for _, start := range m.starts {
		for at := 0; ; at++ {
			i := bytes.Index(lower[at:], []byte(start))
			if i < 0 {
				break
			}
			at += i
			offsets = append(offsets, at)
		}
	}
	slices.Sort(offsets)
	return offsets
}

// match runs the expression on text[from:to]. It returns the offsets in text of
// the match and of its groups, or nil, and the number of bytes that it read.
func (m *matcher) match(text []byte, from, to int) (groups []int, read int) {
	in := byteReader{text: text[:to], at: from - 1}
	groups = m.re.FindReaderSubmatchIndex(&in)
	read = in.at - from + 1
	if groups == nil {
		return nil, read
	}
	groups = groups[2:]
	for i, offset := range groups {
		if offset >= 0 {
			groups[i] = max(0, offset+from-1)
		}
	}
	if groups[1] == to && to < len(text) {
		return nil, read // the cut passed for the end of the text
	}
	return groups, read
}

// A byteReader gives each byte as a rune, and a newline before the first. Unlike
// a slice, it shows how far an expression has read.
type byteReader struct {
	text []byte
	at   int
}

func (r *byteReader) ReadRune() (rune, int, error) {
	if r.at >= len(r.text) {
		return 0, 0, io.EOF
	}
	if r.at++; r.at == 0 {
		return '\n', 1, nil
	}
	return rune(r.text[r.at-1]), 1, nil
}
