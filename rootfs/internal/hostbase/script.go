package hostbase

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"proofcell/rootfs/internal/part"
)

// SystemPath is the base's part of a cell's PATH.
var SystemPath = []string{"/usr/local/bin", "/usr/bin", "/bin"}

// MaxShebang is how much of a script's first line Linux reads.
const MaxShebang = 256

// Shebang returns the words after the "#!" that starts a script, less any env.
func Shebang(head []byte) []string {
	line, ok := bytes.CutPrefix(head, []byte("#!"))
	if !ok {
		return nil
	}
	line, _, _ = bytes.Cut(line, []byte("\n"))
	words := strings.Fields(string(line))
	if len(words) > 1 && path.Base(words[0]) == "env" {
		words = words[1:]
		for len(words) > 1 && (words[0][0] == '-' || strings.Contains(words[0], "=")) {
			words = words[1:]
		}
	}
	return words
}

// ScriptInterpreter returns what runs a script of a target: a program's bare
// name and its options. It returns nil if the script does not tell.
func ScriptInterpreter(name string, head []byte) []string {
	if words := Shebang(head); len(words) > 0 {
		words[0] = path.Base(words[0])
		if l := LanguageOf(words[0]); l != nil {
			words[0] = l.Program
		}
		return words
	}
	switch {
	case IsJavaScript(name):
		return []string{Node.Program}
	case IsPython(name):
		return []string{Python.Program}
	case path.Ext(name) == ".sh":
		return []string{"sh"}
	}
	return nil
}

// CommandLanguage returns the runtime that a command's program is or runs on, if any.
func CommandLanguage(files fs.FS, program string) *Language {
	name := part.FirstFile(files, program)
	if name == "" {
		return LanguageOf(program)
	}
	head, _ := part.ReadHead(files, name, MaxShebang) // the launch reports a file that cannot be read
	if words := ScriptInterpreter(name, head); words != nil {
		return LanguageOf(words[0])
	}
	return nil
}

func IsJavaScript(name string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs"}, path.Ext(name))
}

func IsTypeScript(name string) bool {
	return slices.Contains([]string{".ts", ".mts", ".cts"}, path.Ext(name))
}

func IsPython(name string) bool { return path.Ext(name) == ".py" }
