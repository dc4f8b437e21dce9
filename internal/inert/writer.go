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
		text = Line(strings.TrimSuffix(text, "\r"))
		if out.WriteString(text); whole {
			out.WriteByte('\n')
		} else if endsInCommand(text) {
			out.WriteByte(' ') // so that the next write cannot complete it
		}
	}
	_, err := io.WriteString(w.w, out.String())
	return len(p), err
}

// endsInCommand reports whether s ends with a part of what opens a CI runner's command.
func endsInCommand(s string) bool {
	for _, start := range commandStarts {
		for n := 1; n < len(start); n++ {
			if strings.HasSuffix(s, start[:n]) {
				return true
			}
		}
	}
	return strings.HasSuffix(s, ":")
}
