// Package behaviour finds code in JavaScript, TypeScript and Python that deserves
// a reader's attention.
//
// It parses nothing. One pass masks comments and strings, a second notes what the
// imported names stand for, and each pattern then reads a bounded piece around the
// calls or words that it names. Values are followed only through nearby assignments.
package behaviour

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"sync"
)

const (
	nearReach  = 400
	atReach    = 256
	maxPerRule = 100 // hits in one file

	// Work is counted in bytes read by expressions, so that a result never depends on time.
	fileWork  = 16 << 20
	totalWork = 96 << 20
)

// A Language is a syntax. The zero value is none that the patterns know.
type Language int

// The languages. JavaScript includes TypeScript.
const (
	JavaScript Language = iota + 1
	Python
)

// LanguageOf tells a file's language by its name, or else by the start of its text.
func LanguageOf(name string, text []byte) Language {
	switch strings.ToLower(path.Ext(name)) {
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return JavaScript
	case ".py", ".pyw", ".pth":
		return Python
	}
	if line, _, _ := bytes.Cut(text[:min(len(text), 128)], []byte("\n")); bytes.HasPrefix(line, []byte("#!")) {
		if compiled(`\b(?:node|deno|bun|tsx)\b`).Match(line) {
			return JavaScript
		}
		if compiled(`\bpython|\buv run\b`).Match(line) {
			return Python
		}
	}
	return 0
}

// A Hit is a place where a rule matches.
type Hit struct {
	Rule    *Rule
	Offset  int
	Excerpt string // redacted, but not inert
	Store   string // which of [Stores] it names, if any
}

// A Scanner scans files within one bound on its work. The zero value is ready.
type Scanner struct {
	work   int
	buffer []byte
}

// Scan returns the hits in a file, in order, and whether it checked everything.
// Excerpts leave out the bytes that are hidden.
func (sc *Scanner) Scan(lang Language, text []byte, hidden func(offset int) bool) (hits []Hit, complete bool) {
	if sc.work > totalWork {
		return nil, false
	}
	sc.buffer = mask(lang, text, sc.buffer)
	s := &source{lang: lang, text: text, code: sc.buffer, names: map[string]string{}}
	counts := map[*Rule]int{}
	report := func(r *Rule, p span, store string) {
		if counts[r]++; counts[r] <= maxPerRule {
			hits = append(hits, Hit{r, p.from, s.excerpt(p, hidden), store})
		}
	}
	x := indexes()[lang]
	s.readImports()
	for c := range s.calls(x.lastNames) {
		candidates := x.byCall[c.name]
		if i := slices.IndexFunc(candidates, func(p owned) bool { return s.matchesCall(p.pattern, c) }); i >= 0 {
			report(candidates[i].rule, span{c.start, min(len(text), c.arguments.to+1)}, "")
		}
	}
	for _, p := range x.byWord {
		for _, word := range p.words {
			for at := range s.occurrences(text, word) {
				if counts[p.rule] >= maxPerRule {
					break
				}
				if !s.matchesWord(p.pattern, span{at, at + len(word)}) {
					continue
				}
				if p.quoted {
					report(p.rule, span{at, at}, word)
				} else {
					report(p.rule, span{at, min(len(text), s.until(at, ";\n"))}, "")
				}
			}
		}
	}
	sc.work += s.work
	slices.SortStableFunc(hits, func(a, b Hit) int { return a.Offset - b.Offset })
	return hits, s.work <= fileWork
}

// An index holds one language's patterns, in the order of their rules.
type index struct {
	lastNames map[string]bool
	byCall    map[string][]owned
	byWord    []owned
}

type owned struct {
	*pattern
	rule *Rule
}

var indexes = sync.OnceValue(func() map[Language]*index {
	all := map[Language]*index{}
	for _, r := range Rules() {
		for i := range r.patterns {
			p := owned{&r.patterns[i], r}
			if all[p.lang] == nil {
				all[p.lang] = &index{lastNames: map[string]bool{}, byCall: map[string][]owned{}}
			}
			x := all[p.lang]
			for _, name := range p.calls {
				x.lastNames[name[strings.LastIndexByte(name, '.')+1:]] = true
				x.byCall[name] = append(x.byCall[name], p)
			}
			if p.words != nil {
				x.byWord = append(x.byWord, p)
			}
		}
	}
	return all
})
