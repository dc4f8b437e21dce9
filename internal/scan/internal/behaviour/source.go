package behaviour

import (
	"bytes"
	"iter"
	"regexp"
	"strings"
	"sync"
)

// A source is a file being scanned.
type source struct {
	lang       Language
	text, code []byte
	names      map[string]string // what imported names stand for, such as "child_process.exec"
	work       int               // bytes looked at beyond the linear passes
}

// A span is the offsets of a piece of a source.
type span struct{ from, to int }

func (s *source) around(at, before, after int) span {
	return span{max(0, at-before), min(len(s.text), at+after)}
}

// visible returns a span with its strings but without its comments.
func (s *source) visible(p span) []byte {
	out := bytes.Clone(s.text[p.from:p.to])
	for i, c := range s.code[p.from:p.to] {
		if c == ' ' {
			out[i] = ' '
		}
	}
	s.work += len(out)
	return out
}

// occurrences yields where a word stands in view, which is the text or the code,
// for as long as the file has work left.
func (s *source) occurrences(view []byte, word string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; s.work <= fileWork; at += len(word) {
			i := bytes.Index(view[at:], []byte(word))
			if at += i; i < 0 || !yield(at) {
				return
			}
			s.work++
		}
	}
}

// skipBack returns the offset after the last byte before end that is not white space.
func (s *source) skipBack(end int) int {
	const maxGap = 256
	for stop := max(0, end-maxGap); end > stop && isSpace(s.code[end-1]); {
		end--
	}
	return end
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

// until returns the offset of the first of stops outside brackets, or of the
// bracket that closes around from.
func (s *source) until(from int, stops string) int {
	const maxExpression = 1024
	depth, i := 0, from
	for ; i < min(len(s.code), from+maxExpression); i++ {
		switch c := s.code[i]; c {
		case '(', '[', '{', holeStart:
			depth++
		case ')', ']', '}', holeEnd:
			depth--
		default:
			if depth == 0 && strings.IndexByte(stops, c) >= 0 {
				depth--
			}
		}
		if depth < 0 {
			break
		}
	}
	s.work += (i - from) / 16
	return i
}

var (
	expressionsMu sync.Mutex
	expressions   = map[string]*regexp.Regexp{}
)

// compiled returns one of this package's own expressions, compiling it at its first use.
func compiled(expression string) *regexp.Regexp {
	expressionsMu.Lock()
	defer expressionsMu.Unlock()
	if expressions[expression] == nil {
		expressions[expression] = regexp.MustCompile(expression)
	}
	return expressions[expression]
}
