package poison

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// mayMatch reports whether a text holds the literal words that any match of an expression would.
// That is many times quicker than matching, and rules out nearly every honest text.
func mayMatch(expr *syntax.Regexp, text string) bool {
	possible := func(part *syntax.Regexp) bool { return mayMatch(part, text) }
	switch expr.Op {
	case syntax.OpLiteral:
		return expr.Flags&syntax.FoldCase != 0 || strings.Contains(text, string(expr.Rune))
	case syntax.OpAlternate:
		return slices.ContainsFunc(expr.Sub, possible)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(expr.Sub, func(part *syntax.Regexp) bool { return !possible(part) })
	}
	return true
}
