package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"proofcell/internal/inert"
)

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func some(names []string) string {
	const shown = 5
	text := inert.Clip(strings.Join(names[:min(len(names), shown)], ", "), 300)
	if len(names) > shown {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return text
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// compact drops the layout of JSON, and keeps the spaces in its strings.
func compact(raw json.RawMessage) string {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil {
		return string(raw)
	}
	return strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(out.String())
}
