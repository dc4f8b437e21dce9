// Package excerpt quotes the end of a program's output in an error.
package excerpt

import (
	"strings"

	"proofcell/internal/inert"
)

// End returns the last n lines of output, made inert, each on a new line
// behind a bar. It is empty if output is blank.
func End(output string, n int) string {
	output = strings.TrimSpace(output)
	if output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	var b strings.Builder
	for _, line := range lines[max(0, len(lines)-n):] {
		b.WriteString("\n  | " + inert.Line(strings.TrimRight(line, "\r")))
	}
	return b.String()
}
