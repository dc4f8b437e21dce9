// Package secret finds credentials in text, by gitleaks' rules.
//
// The rule file is embedded unchanged; gitleaks/NOTICE has its version and credit.
// The engine honours keywords, entropy, secretGroup, paths and allowlists. It
// takes no configuration and no comment from the text, and does not decode base64.
package secret

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"
)

const (
	chunkSize  = 128 << 10 // a keyword switches its rule on for this much text
	lineReach  = 256       // how much of a line an allowlist sees, on each side
	maxPerRule = 100       // matches in one file

	// Work is counted in bytes read by expressions, so that a result never depends on time.
	attemptWork = 4
	judgingWork = 200
	searchSpeed = 128           // of a search for plain text, against an expression
	chunkWork   = 8 * chunkSize // for one rule
	totalWork   = 64 << 20

	genericRule = "generic-api-key"
)

// A Match is a secret at text[Start:End]. Both are 0 if the file's name gave it away.
type Match struct {
	Rule       string
	Start, End int
}

// Generic reports whether only a name such as "token" marks the value as a secret.
func (m Match) Generic() bool { return m.Rule == genericRule }

// A Scanner scans files within one bound on its work. The zero value is ready.
type Scanner struct {
	work  int
	lower []byte
}

// Scan returns the secrets in a file, in order, and whether it checked everything.
// For a binary file, pass no text.
func (s *Scanner) Scan(ctx context.Context, path string, text []byte) (matches []Match, complete bool) {
	set := loadRules()
	for _, r := range set.Rules {
		if r.Regex == "" && r.Path.compiled().MatchString(path) && !set.Allowlist.allows(candidate{path: path}) {
			matches = append(matches, Match{Rule: r.ID})
		}
	}
	f := file{Scanner: s, set: set, path: path, text: text, complete: true, progress: map[*rule]*progress{}}
	active := make([]bool, len(set.Rules))
	for from := 0; from < len(text); from += chunkSize {
		if s.work > totalWork || ctx.Err() != nil {
			f.complete = false
			break
		}
		// Keywords count on both sides of a chunk, as far as a match can reach.
		lead := min(from, maxLineMatch)
		s.lower = appendLower(s.lower[:0], text[from-lead:min(len(text), from+chunkSize+maxLineMatch)])
		clear(active)
		set.keywords.mark(s.lower, active)
		for i, r := range set.Rules {
			if active[i] && (r.Path == nil || r.Path.compiled().MatchString(path)) {
				f.apply(r, from, min(len(text), from+chunkSize), s.lower[lead:])
			}
		}
	}
	matches = append(matches, withoutRepeats(f.matches)...)
	slices.SortStableFunc(matches, func(a, b Match) int { return a.Start - b.Start })
	return matches, f.complete
}

// withoutRepeats drops the generic matches that a specific rule has too.
func withoutRepeats(matches []Match) []Match {
	return slices.DeleteFunc(slices.Clone(matches), func(m Match) bool {
		return m.Generic() && slices.ContainsFunc(matches, func(o Match) bool {
			return !o.Generic() && o.Start < m.End && m.Start < o.End
		})
	})
}

// A file is one scan in progress.
type file struct {
	*Scanner
	set      *ruleSet
	path     string
	text     []byte
	progress map[*rule]*progress
	matches  []Match
	complete bool
}

type progress struct{ end, found int }

// apply finds a rule's matches that start in text[from:to]; lower starts at from.
func (f *file) apply(r *rule, from, to int, lower []byte) {
	p := f.progress[r]
	if p == nil {
		p = &progress{}
		f.progress[r] = p
	}
	m, limit := r.matcher(), min(f.work+chunkWork, totalWork)
	exhausted := func() bool {
		f.complete = f.complete && f.work <= limit
		return f.work > limit || p.found == maxPerRule
	}
	try := func(start, end int) bool {
		groups, read := m.match(f.text, start, min(len(f.text), end))
		if f.work += attemptWork + read; groups == nil {
			return false
		}
		p.end = max(groups[1], start+1)
		if match, ok := f.judge(r, groups); ok {
			f.matches = append(f.matches, match)
			p.found++
		}
		return true
	}
	if m.starts == nil {
		for more := true; more && p.end < to && !exhausted(); {
			more = try(max(from, p.end), to+maxLineMatch)
		}
		return
	}
	f.work += len(m.starts) * len(lower) / searchSpeed
	for _, offset := range m.offsets(lower) {
		if start := from + offset; start >= to || exhausted() {
			return
		} else if start >= p.end {
			try(start, start+m.reach)
		}
	}
}

// judge picks the secret out of a match, and applies entropy and allowlists.
func (f *file) judge(r *rule, groups []int) (Match, bool) {
	group := r.SecretGroup
	for i := 1; group == 0 && 2*i < len(groups); i++ {
		if groups[2*i+1] > groups[2*i] {
			group = i
		}
	}
	match := Match{r.ID, groups[2*group], groups[2*group+1]}
	if match.Start < 0 || r.Entropy > 0 && entropy(f.text[match.Start:match.End]) <= r.Entropy {
		return Match{}, false
	}
	start, end := groups[0], groups[1]
	for r.matcher().named && start > max(0, groups[0]-nameStartLen) && isNameByte(f.text[start-1]) {
		start--
	}
	c := candidate{
		path: f.path, secret: string(f.text[match.Start:match.End]),
		match: strings.Trim(string(f.text[start:end]), "\n"), line: string(lineAround(f.text, start, match.End)),
	}
	f.work += attemptWork
	for i := range r.Allowlists {
		if r.Allowlists[i].allows(c) {
			return Match{}, false
		}
		f.work += judgingWork
	}
	f.work += judgingWork
	return match, !f.set.Allowlist.allows(c)
}

func isNameByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '.' || c == '-'
}

func lineAround(text []byte, start, end int) []byte {
	from, to := max(0, start-lineReach), min(len(text), end+lineReach)
	from += bytes.LastIndexByte(text[from:start], '\n') + 1
	if i := bytes.IndexByte(text[end:to], '\n'); i >= 0 {
		to = end + i
	}
	return text[from:to]
}

// entropy is Shannon's, in bits per byte.
func entropy(text []byte) float64 {
	var counts [256]int
	for _, c := range text {
		counts[c]++
	}
	bits := 0.0
	for _, n := range counts {
		if n > 0 {
			share := float64(n) / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
