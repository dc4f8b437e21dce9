package secret

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"proofcell/internal/lazy"
)

// How much of a secret is redacted where the rest of it is missing.
const (
	fragment      = 6  // bytes anywhere
	plainFragment = 10 // bytes that could be ordinary words
	cutFragment   = 3  // bytes of its start or end, beside the sign of a cut or a mask
)

// A Redactor takes a launch's secrets out of text: whole or in part, in any letter case, escaped or encoded.
// It cannot undo a cipher of the server's own. It is safe for concurrent use, and nil changes nothing.
type Redactor struct {
	wholes    map[string]whole
	fragments map[string]string // labels, by text in lower case
}

// A whole is a secret, or a part of one, in lower case.
type whole struct {
	text, label string
	alone       bool // it counts only where it is not inside a word
}

// Redactor returns the launch's redactor, which is nil if there is nothing to take out.
func (l Launch) Redactor() *Redactor {
	r := &Redactor{wholes: map[string]whole{}, fragments: map[string]string{}}
	for _, secret := range l.secrets {
		r.addValue(secret.label, secret.value.Reveal(), true)
	}
	for _, v := range l.variables {
		if !v.Public() {
			r.addValue(labelFor(v.Name), v.Value.Reveal(), false)
		}
	}
	if len(r.wholes) == 0 {
		return nil
	}
	return r
}

// Format keeps the secrets from being printed with their redactor.
func (*Redactor) Format(f fmt.State, verb rune) { Value{}.Format(f, verb) }

var digitsOnly = lazy.Regexp(`^\d+$`)

func (r *Redactor) addWhole(label, text string) {
	alone := len(text) < shortestPart ||
		len(text) < fragment && digitsOnly().MatchString(text) ||
		len(text) < plainFragment && wordlike().MatchString(text)
	for _, form := range []string{text, strings.ReplaceAll(text, " ", "+")} { // the second is how a form sends it
		form = lowerASCII(form)
		if _, known := r.wholes[form]; form != "" && !known {
			r.wholes[form] = whole{form, label, alone}
		}
	}
}

func (r *Redactor) addFragments(label, text string) {
	lower := lowerASCII(text)
	for i := range len(text) - fragment + 1 {
		size := fragment
		if wordlike().MatchString(text[i : i+size]) {
			size = plainFragment
		}
		if i+size <= len(text) {
			r.fragments[lower[i:i+size]] = label
		}
		if i+fragment >= plainFragment { // a plain end is covered from the other side
			r.fragments[lower[i+fragment-plainFragment:i+fragment]] = label
		}
	}
}

// lowerASCII keeps every byte's offset, as strings.ToLower does not.
func lowerASCII(s string) string {
	lower := []byte(s)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

// A span is a stretch of text that shows a secret.
type span struct {
	start, end int
	label      string
}

// compareSpans puts the first and longest first, so that a label does not depend on the order of a map.
func compareSpans(a, b span) int {
	return cmp.Or(a.start-b.start, b.end-a.end, strings.Compare(a.label, b.label))
}

// Text returns text with a label in place of each secret.
func (r *Redactor) Text(text string) string {
	if r == nil {
		return text
	}
	spans := r.find(text, 0)
	slices.SortFunc(spans, compareSpans)
	var out strings.Builder
	done := 0
	for i, s := range spans {
		for s.start > done && !utf8.RuneStart(text[s.start]) {
			s.start--
		}
		for s.end < len(text) && !utf8.RuneStart(text[s.end]) {
			s.end++
		}
		if i == 0 || s.start > done {
			out.WriteString(text[done:s.start] + s.label)
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}

// find returns the spans of text that show a secret. depth counts the layers that have been taken off it.
func (r *Redactor) find(text string, depth int) []span {
	lower := lowerASCII(text)
	spans := r.findPlain(lower, 1)
	spans = append(spans, r.findCut(lower)...)
	if depth == maxLayers {
		return spans
	}
	if plain, offsets := unescapeMapped(text); plain != text {
		for _, s := range r.find(plain, depth+1) {
			spans = append(spans, span{offsets[s.start], offsets[s.end], s.label})
		}
	}
	return append(spans, r.findEncoded([]byte(text), depth)...)
}

// findPlain passes over the secrets that have fewer than shortest bytes.
func (r *Redactor) findPlain(lower string, shortest int) []span {
	var spans []span
	for _, w := range r.wholes {
		for from := 0; len(w.text) >= shortest; {
			i := strings.Index(lower[from:], w.text)
			if i < 0 {
				break
			}
			start := from + i
			end := start + len(w.text)
			if !w.alone || !joins(lower, start) && !joins(lower, end) {
				spans = append(spans, span{start, end, w.label})
			}
			from = start + 1
		}
	}
	for _, size := range []int{fragment, plainFragment} {
		for i := range len(lower) - size + 1 {
			if label, ok := r.fragments[lower[i:i+size]]; ok {
				spans = append(spans, span{i, i + size, label})
			}
		}
	}
	return spans
}

// joins reports whether an offset lies inside a word or a number.
func joins(lower string, at int) bool {
	alphanumeric := func(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
	return at > 0 && at < len(lower) && alphanumeric(lower[at-1]) && alphanumeric(lower[at])
}

// cutSign matches where text was clipped, or a key was masked.
var cutSign = lazy.Regexp(`…|\.{3,}|\*{3,}`)

// findCut finds the start of a secret before a cut, and its end after one or at the start of a log's tail.
func (r *Redactor) findCut(lower string) []span {
	cuts := cutSign().FindAllStringIndex(lower, -1)
	if strings.Contains(lower, "\n") {
		cuts = append(cuts, []int{0, 0})
	}
	var spans []span
	for _, cut := range cuts {
		before, after := cut[0], cut[1]
		for _, w := range r.wholes {
			if urlStart().MatchString(w.text) { // it starts as any other URL does
				continue
			}
			for n := cutFragment; n < min(len(w.text), plainFragment); n++ {
				if strings.HasSuffix(lower[:before], w.text[:n]) && !joins(lower, before-n) {
					spans = append(spans, span{before - n, before, w.label})
				}
				if strings.HasPrefix(lower[after:], w.text[len(w.text)-n:]) && !joins(lower, after+n) {
					spans = append(spans, span{after, after + n, w.label})
				}
			}
		}
	}
	return spans
}

// findEncoded returns the whole of each run of base64, base32 or hexadecimal that holds a secret.
func (r *Redactor) findEncoded(text []byte, depth int) []span {
	var spans []span
	for _, c := range codecs {
		for start, end := range runs(text, c.alphabet, fragment) {
			for offset := range min(c.group, end-start) { // the run may start with something else
				if label := r.labelIn(c.decode(text[start+offset:end]), depth+1); label != "" {
					spans = append(spans, span{start, end, label})
					break
				}
			}
		}
	}
	return spans
}

// labelIn returns the label of a secret in decoded bytes, or "". Most are noise, in which a very short one would be found by chance.
func (r *Redactor) labelIn(decoded []byte, depth int) string {
	if len(decoded) < shortestPart {
		return ""
	}
	if inflated := inflate(decoded); len(inflated) > 0 {
		decoded = inflated
	}
	spans := r.findPlain(lowerASCII(string(decoded)), shortestPart)
	if len(spans) == 0 && depth < maxLayers && readable(decoded) {
		spans = r.findEncoded(decoded, depth)
	}
	if len(spans) == 0 {
		return ""
	}
	return slices.MinFunc(spans, compareSpans).label
}
