package behaviour

import (
	"bytes"
	"slices"
)

func (s *source) matchesCall(p *pattern, c call) bool {
	origins := s.origins(span{c.arguments.from, s.until(c.arguments.from, ",")})
	if p.variable && (s.isConstant(origins[len(origins)-1]) || c.doubtful && !slices.ContainsFunc(origins, s.isBuilt)) {
		return false
	}
	origins[0] = c.arguments
	if p.argument != "" && !slices.ContainsFunc(origins, func(o span) bool { return compiled(p.argument).Match(s.visible(o)) }) {
		return false
	}
	return s.hasNear(p, c.start)
}

func (s *source) matchesWord(p *pattern, word span) bool {
	if p.quoted && !s.isPathPart(word) || !p.quoted && s.code[word.from] != s.text[word.from] {
		return false
	}
	if p.at != "" {
		// An anchored expression mostly fails within a few bytes.
		piece := s.visible(s.around(word.from, 0, atReach))
		if s.work -= len(piece) * 7 / 8; !compiled(p.at).Match(piece) {
			return false
		}
	}
	return s.hasNear(p, word.from)
}

func (s *source) hasNear(p *pattern, at int) bool {
	return !slices.ContainsFunc(p.near, func(expression string) bool {
		return !compiled(expression).Match(s.visible(s.around(at, nearReach, nearReach)))
	})
}

// isPathPart reports whether a word is whole elements of a path in a string, and not prose.
func (s *source) isPathPart(word span) bool {
	const maxPath = 128
	edge := func(i int) bool {
		return i >= 0 && i < len(s.text) && (s.code[i] == '"' || s.text[i] == '/' || s.text[i] == '\\')
	}
	if s.code[word.from] != inString || !edge(word.to) || !edge(word.from-1) && !edge(word.from) {
		return false
	}
	start := word.from
	for start > 0 && word.from-start < maxPath && s.code[start-1] == inString {
		start--
	}
	s.work += word.from - start
	lead := s.text[start:word.from]
	return !bytes.Contains(lead, []byte("://")) && (!bytes.ContainsAny(lead, " \n") || bytes.ContainsAny(lead[:1], `/\~`))
}
