// Package patterntest holds a pattern about words to texts that it must and must not match.
package patterntest

import (
	"regexp"
	"strings"
	"testing"
)

// Check takes one text a line: after "+ " if the pattern must match it, and after "- " if it must not.
func Check(t *testing.T, pattern *regexp.Regexp, cases string) {
	t.Helper()
	seen := map[string]bool{}
	for line := range strings.Lines(strings.TrimSpace(cases)) {
		sign, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		seen[sign] = true
		if got := pattern.MatchString(text); got != (sign == "+") {
			t.Errorf("%.40s…: matching %q gives %t", pattern, text, got)
		}
	}
	if !seen["+"] || !seen["-"] || len(seen) != 2 {
		t.Errorf("%.40s…: it needs lines that start with + and with -, and no others", pattern)
	}
}
