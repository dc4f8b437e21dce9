// Package loadable tells the files that can be loaded as code from those that cannot.
// It judges what is left out of a folder's image, where a name proves nothing.
package loadable

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"proofcell/internal/lazy"
)

var codeEndings = []string{
	".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".node", ".wasm",
	".py", ".pyw", ".pyc", ".pyo", ".pyd", ".pyz", ".pth", ".egg", ".so", ".dylib", ".dll",
	".go", ".sh", ".bash", ".rb", ".pl",
}

// ByName reports whether a runtime takes a file for code by its ending.
func ByName(name string) bool { return slices.Contains(codeEndings, strings.ToLower(path.Ext(name))) }

var (
	// steering matches the settings that make a runtime or a package client load other code.
	steering = lazy.Regexp(`(?im)^\s*(export\s+)?"?(node[_-]options|node_path|ld_preload|ld_audit|ld_library_path|bash_env|` +
		`python(path|home|startup|userbase)|script-shell|onload-script|yarn-?path|plugins)\b`)
	// inertLine matches a comment, and a setting whose value is in quotes.
	inertLine = lazy.Regexp(`^\s*(#.*|(export\s+)?[\w.-]+\s*[=:]\s*("[^"]*"|'[^']*')\s*(#.*)?)$`)
	// statement matches a call, an import or an export, in JavaScript, Python or a shell.
	statement = lazy.Regexp(`\(|\b(import|exports)\b|\bexport\s+(default\b|const\b|\*|\{)|\bprocess\s*[.\[]`)
	// breakout matches what runs even in quotes, or can end a comment that began on another line.
	breakout = lazy.Regexp("\\$\\(|\\*/|^[^#]*`")
)

// ByContent reports whether a file that is named like a key or like settings may be code
// all the same, since Node and a shell load a file of any name. It errs towards yes.
func ByContent(content []byte) bool {
	for _, magic := range []string{"\x7fELF", "\x00asm", "PK\x03\x04", "#!"} {
		if bytes.HasPrefix(content, []byte(magic)) {
			return true
		}
	}
	if json.Valid(content) || startsAsBinary(content) {
		return false
	}
	if steering().Match(content) {
		return true
	}
	for line := range bytes.FieldsFuncSeq(content, func(r rune) bool { return strings.ContainsRune("\n\r\u2028\u2029", r) }) {
		if breakout().Match(line) || statement().Match(line) && !inertLine().Match(line) {
			return true
		}
	}
	return false
}

// startsAsBinary reports whether content is no text before even a comment could begin, as with a key in DER.
func startsAsBinary(content []byte) bool {
	for range 2 {
		r, size := utf8.DecodeRune(content)
		if r == utf8.RuneError && size == 1 || r < '\t' {
			return true
		}
		content = content[size:]
	}
	return false
}
