package behaviour

import (
	"bytes"
	"strings"
)

const maxNames = 1024

// modules are those whose functions the patterns name.
var modules = [...][]string{
	JavaScript: {"child_process", "vm", "shelljs", "execa"},
	Python:     {"os", "subprocess", "asyncio", "builtins"},
}

func isModule(lang Language, name string) bool {
	for _, module := range modules[lang] {
		if name == module {
			return true
		}
	}
	return false
}

func (s *source) bind(local, qualified string) {
	if len(s.names) < maxNames {
		s.names[local] = qualified
	}
}

// bindList reads `a, b as c` and `a, b: c`.
func (s *source) bindList(list []byte, prefix string) {
	for item := range strings.SplitSeq(string(list), ",") {
		words := strings.Fields(strings.ReplaceAll(item, ":", " "))
		if len(words) > 0 && (prefix != "" || isModule(s.lang, words[0])) {
			s.bind(words[len(words)-1], prefix+words[0])
		}
	}
}

// readImports fills names. It knows no scopes: a name means the same in the whole file.
func (s *source) readImports() {
	if s.lang == Python {
		s.readPythonImports()
		return
	}
	for _, module := range modules[JavaScript] {
		for at := range s.occurrences(s.text, module) {
			end, quote := at+len(module), at-1
			if bytes.HasSuffix(s.text[:at], []byte("node:")) {
				quote -= len("node:")
			}
			if quote >= 0 && end < len(s.code) && s.code[quote] == '"' && s.code[at] == inString && s.code[end] == '"' {
				s.readJavaScriptImport(module, quote, end+1)
			}
		}
	}
	if len(s.names) == 0 {
		return
	}
	for at := range s.occurrences(s.code, "promisify") {
		before := compiled(`([\w$]+)\s*=\s*(?:\(0,\s*)?(?:[\w$]+(?:\("\x01*"\))?\.)*$`).FindSubmatch(s.piece(s.around(at, 120, 0)))
		after := compiled(`^promisify\)?\(\s*([\w$.]+)\s*\)`).FindSubmatch(s.piece(s.around(at, 0, 120)))
		if before != nil && after != nil {
			if qualified := s.qualify(string(after[1])); qualified != "" {
				s.bind(string(before[1]), qualified)
			}
		}
	}
}

// piece returns a span's masked code, for an expression to read.
func (s *source) piece(p span) []byte {
	s.work += p.to - p.from
	return s.code[p.from:p.to]
}

// readJavaScriptImport reads the statement around the module's name at code[from:to].
func (s *source) readJavaScriptImport(module string, from, to int) {
	before := s.piece(s.around(from, 300, 0))
	if m := compiled(`\bimport\b\s*(?:([\w$]+)\s*,?\s*)?(?:\*\s*as\s+([\w$]+)|\{([^{}]*)\})?\s*from\s*$`).FindSubmatch(before); m != nil {
		for _, local := range m[1:3] {
			if len(local) > 0 {
				s.bind(string(local), module)
			}
		}
		s.bindList(m[3], module+".")
		return
	}
	// Bundlers rename require, and wrap it: `a = __toESM(__require("vm"))`.
	if m := compiled(`(?:([\w$]+)|\{([^{}]*)\})\s*=\s*(?:\(?await\s+)?(?:[\w$.]+\(\s*){1,3}$`).FindSubmatch(before); m != nil {
		s.bindList(m[2], module+".")
		if member := compiled(`^\s*\)+(\.\w+)\s*(\()?`).FindSubmatch(s.piece(s.around(to, 0, 60))); member != nil {
			if len(member[2]) > 0 {
				return // the name holds a call's result
			}
			module += string(member[1])
		}
		if len(m[1]) > 0 {
			s.bind(string(m[1]), module)
		}
	}
}

func (s *source) readPythonImports() {
	for at := range s.occurrences(s.code, "import ") {
		list := s.piece(span{at + len("import"), s.until(at, "\n;")})
		list = bytes.Trim(list, " \t\r()")
		end := s.skipBack(at)
		start := wordStart(s.code, end)
		if lead := s.code[:s.skipBack(start)]; end < at && bytes.HasSuffix(lead, []byte("from")) && !bytes.Contains(s.code[end:at], []byte("\n")) {
			if module := string(s.code[start:end]); isModule(Python, module) {
				s.bindList(list, module+".")
			}
		} else if end == 0 || bytes.ContainsAny(s.code[end-1:at], "\n;:") {
			s.bindList(list, "")
		}
	}
}

// qualify returns the name under which the patterns know a dotted name, or "" if
// it is a member of something unknown.
func (s *source) qualify(dotted string) string {
	for _, global := range []string{"globalThis.", "global.", "window.", "__builtins__."} {
		dotted = strings.TrimPrefix(dotted, global)
	}
	root, rest, member := strings.Cut(dotted, ".")
	switch qualified, bound := s.names[root]; {
	case bound:
		root = qualified
	case strings.Contains(root, "child_process") || root == "childProcess":
		root = "child_process"
	case member && !isModule(s.lang, root):
		return ""
	}
	if member {
		root += "." + rest
	}
	return strings.TrimPrefix(strings.Replace(root, ".default", "", 1), "builtins.")
}
