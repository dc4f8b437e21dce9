package argument

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// Go matches in linear time, but a short pattern can still make a large program.
const (
	maxPattern = 1000 // bytes
	maxProgram = 4096 // instructions, for one pattern
	// maxMatching bounds instructions times characters, over a schema's patterns.
	maxMatching = 16 << 20
)

// vetPattern drops n's pattern if Go cannot read it, or if it costs more than
// room. Such a pattern rules nothing out. It returns the cost of one that stays.
func (n *node) vetPattern(room int) (cost int) {
	if n.pattern == "" {
		return 0
	}
	pattern := n.pattern
	if n.pattern = ""; len(pattern) > maxPattern || room <= 0 {
		return 0
	}
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	longest := 64
	if n.low != nil {
		longest = int(min(max(*n.low, 64), maxLength))
	}
	size := instructions(re)
	if cost = size * (longest + weigh(n.examples)); size > maxProgram || cost > room {
		return len(pattern) * longest // for having read it
	}
	n.pattern = pattern
	return cost
}

// instructions estimates the size of re's program.
func instructions(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1) // the parser bounds the product of nested counts
	}
	return size
}

// matching returns a short string that pattern probably matches.
func matching(pattern string) string {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || pattern == "" {
		return "sample"
	}
	var b strings.Builder
	spell(&b, re)
	return b.String()
}

func spell(b *strings.Builder, re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		b.WriteString(string(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		b.WriteByte('a')
	case syntax.OpCharClass:
		for _, r := range append([]rune("a1A"), re.Rune...) {
			for pair := range slices.Chunk(re.Rune, 2) {
				if pair[0] <= r && r <= pair[1] {
					b.WriteRune(r)
					return
				}
			}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		spell(b, re.Sub[0])
	case syntax.OpRepeat:
		for range re.Min {
			spell(b, re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			spell(b, sub)
		}
	}
}
