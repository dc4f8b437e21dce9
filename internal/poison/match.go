package poison

import (
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

// reach is how far, in bytes, the parts of one order can lie apart.
const reach = 400

// An order is one wording of a rule. Its patterns are matched on folded text,
// after the names in [terms] are replaced.
type order struct {
	name, why string
	// cues are literals of which every match holds one. Patterns run only near them.
	cues    []string
	pattern pattern
	// unless clears a match if it is found in it or in the rest of its sentence.
	unless pattern
	// imperative demands that the match starts where a command can, and that
	// nothing before it negates it.
	imperative bool
	resultOnly bool
	parsed     func() *syntax.Regexp // the pattern

	// Cases that this wording must match, and that no rule may.
	hits, spares []string
}

// A pattern is a regular expression that is compiled when first needed.
type pattern func() *regexp.Regexp

func lazy(expr string) pattern {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(strings.NewReplacer(terms...).Replace(expr))
	})
}

func (p pattern) parse() *syntax.Regexp {
	parsed, _ := syntax.Parse(p().String(), syntax.Perl) // it has been compiled
	return parsed
}

func firstOrder(p *passage, where Place) string {
	for _, o := range orders() {
		if excerpt := o.find(p, where); excerpt != "" {
			return excerpt
		}
	}
	return ""
}

// find returns the first passage that gives the order, or "".
func (o *order) find(p *passage, where Place) string {
	if o.resultOnly && where != Result {
		return ""
	}
	for from, to := range near(p.folded, o.cues) {
		if !mayMatch(o.parsed(), p.folded[from:to]) {
			continue
		}
		for _, at := range o.pattern().FindAllStringIndex(p.folded[from:to], -1) {
			start, end := from+at[0], from+at[1]
			stop := p.sentenceEnd(end)
			switch {
			case o.imperative && !p.isCommand(start):
			case o.unless != nil && o.unless().MatchString(p.folded[start:stop]):
			case p.isMention(start, end):
			default:
				return p.source(start, stop)
			}
		}
	}
	return ""
}

// near yields disjoint ranges of s that cover all within reach of a cue.
func near(s string, cues []string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		var found []int
		for _, cue := range cues {
			for at := 0; ; at += len(cue) {
				i := strings.Index(s[at:], cue)
				if i < 0 {
					break
				}
				at += i
				found = append(found, at)
			}
		}
		slices.Sort(found)
		for i := 0; i < len(found); i++ {
			from := max(0, found[i]-reach)
			for i+1 < len(found) && found[i+1]-found[i] <= 2*reach {
				i++
			}
			if !yield(from, min(len(s), found[i]+reach)) {
				return
			}
		}
	}
}
