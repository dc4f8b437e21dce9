package inert

import (
	"bytes"
	"io"
	"strings"
)

type writer struct{ w io.Writer }

// NewWriter returns a writer that passes text to w with every line made inert.
// It holds nothing back, so a character that two writes share shows as escapes.
func NewWriter(w io.Writer) io.Writer { return writer{w} }

func (w writer) Write(p []byte) (int, error) {
	var out strings.Builder
	for line := range bytes.Lines(p) {
		text, whole := strings.CutSuffix(string(line), "\n")
		if !whole && (strings.HasSuffix(text, ":") || strings.HasSuffix(text, "#")) {
			out.WriteString(Line(text) + " ") // so that the next write cannot complete a CI runner's command
			continue
		}
		if out.WriteString(Line(strings.TrimSuffix(text, "\r"))); whole {
			out.WriteByte('\n')
		}
	}
	_, err := io.WriteString(w.w, out.String())
	return len(p), err
}
