package behaviour

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// A call is a call of a function that some pattern names.
type call struct {
	name      string // qualified
	start     int
	arguments span
	// doubtful says that it goes through a minified name, which may be another thing here.
	doubtful bool
}

// calls yields the calls whose last name is wanted or was imported.
func (s *source) calls(wanted map[string]bool) iter.Seq[call] {
	return func(yield func(call) bool) {
		for open := 0; s.work <= fileWork; open++ {
			i := bytes.IndexByte(s.code[open:], '(')
			if i < 0 {
				return
			}
			open += i
			end := s.skipBack(open)
			indirect := s.lang == JavaScript && end > 0 && s.code[end-1] == ')' // (0, a.b)(c)
			if indirect {
				end--
			}
			last := s.code[wordStart(s.code, end):end]
			if !wanted[string(last)] && s.names[string(last)] == "" {
				continue
			}
			if c, ok := s.callAt(end, open, indirect); ok && !yield(c) {
				return
			}
		}
	}
}

// callAt reads the call whose name ends at end and whose bracket is at open.
func (s *source) callAt(end, open int, indirect bool) (call, bool) {
	const maxParts = 4
	s.work += 8
	start := wordStart(s.code, end)
	dotted := string(s.code[start:end])
	for parts := 1; ; parts++ {
		dot := s.skipBack(start) - 1
		if dot < 1 || s.code[dot] != '.' || s.code[dot-1] == '.' {
			break
		}
		end = s.skipBack(dot)
		if start = wordStart(s.code, end); start < end && parts < maxParts {
			dotted = string(s.code[start:end]) + "." + dotted
			continue
		}
		module, from := s.loadedModule(end)
		if module == "" {
			return call{}, false
		}
		dotted, start = module+"."+dotted, from
		break
	}
	lead := s.skipBack(start)
	if indirect && !bytes.HasSuffix(s.code[:lead], []byte("0,")) ||
		slices.Contains([]string{"function", "def", "async", "class"}, string(s.code[wordStart(s.code, lead):lead])) {
		return call{}, false
	}
	root, _, _ := strings.Cut(dotted, ".")
	c := call{name: s.qualify(dotted), start: start, doubtful: len(root) <= 2 && s.names[root] != "" && s.isMinified(start)}
	if c.name == "" {
		return call{}, false
	}
	c.arguments = span{open + 1, s.until(open+1, "")}
	return c, s.lang == Python || !s.isMethod(c.arguments)
}

// loadedModule returns the module in a `require("…")` that ends at end, and where that starts.
func (s *source) loadedModule(end int) (module string, start int) {
	if !bytes.HasSuffix(s.code[:end], []byte(`")`)) {
		return "", 0
	}
	p := s.around(end, 48, 0)
	m := compiled(`[\w$]+\(["'\x60](?:node:)?(\w+)["'\x60]\)$`).FindSubmatch(s.visible(p))
	if m == nil || !isModule(s.lang, string(m[1])) {
		return "", 0
	}
	return string(m[1]), end - len(m[0])
}

func (s *source) isMinified(at int) bool {
	p := s.around(at, 250, 250)
	return p.to-p.from >= 250 && bytes.Count(s.text[p.from:p.to], []byte("\n")) < 2
}

// isMethod reports whether the brackets hold a declaration's parameters.
func (s *source) isMethod(arguments span) bool {
	after := s.around(min(len(s.code), arguments.to+1), 0, 4)
	if bytes.HasPrefix(bytes.TrimLeft(s.code[after.from:after.to], " "), []byte("{")) {
		return true
	}
	return compiled(`^\s*(?:\.\.\.)?[\w$]+\??\s*:`).Match(s.piece(span{arguments.from, min(arguments.to, arguments.from+64)}))
}

// origins returns an expression and, if it is a variable, the value last given
// to that shortly before, and so on.
func (s *source) origins(p span) []span {
	const maxSteps, lookBack = 3, 2048
	origins := []span{p}
	for range maxSteps {
		m := compiled(`^\s*(?:await\s+)?([A-Za-z_$][\w$]*)(?:\.\w+(?:\([^()]*\))?)*\s*$`).FindSubmatch(s.piece(span{p.from, min(p.to, p.from+96)}))
		if m == nil {
			break
		}
		window, found := s.around(p.from, lookBack, 0), false
		s.work += lookBack / 8
		for !found {
			i := bytes.LastIndex(s.code[window.from:window.to], m[1])
			if i < 0 {
				return origins
			}
			window.to = window.from + i
			if window.to > 0 && (isWord(s.code[window.to-1]) || s.code[window.to-1] == '.') {
				continue
			}
			after := s.around(window.to+len(m[1]), 0, 24)
			if assign := compiled(`^(?:: \w+)? *(\+?)=\s*[^=>\s]`).FindSubmatch(s.piece(after)); assign != nil {
				from := after.from + len(assign[0]) - 1
				p, found = span{from, s.until(from, ",;\n")}, true
				if len(assign[1]) > 0 {
					return append(origins, span{window.to, p.to}) // with its own name, since it adds to that
				}
			}
		}
		origins = append(origins, p)
	}
	return origins
}

// isConstant reports whether an expression has only literals and names in capitals.
func (s *source) isConstant(p span) bool {
	for _, word := range compiled(`[A-Za-z_$][\w$]*`).FindAll(s.piece(p), -1) {
		if len(word) < 4 || !bytes.Equal(word, bytes.ToUpper(word)) {
			return false
		}
	}
	return true
}

// isBuilt reports whether an expression visibly joins a string with something.
func (s *source) isBuilt(p span) bool {
	return compiled(`\x02|"\s*\+|\+\s*"`).Match(s.piece(p))
}
