package kvmtest

import (
	"regexp"
	"strings"
)

// narrow returns a -run pattern that selects only the test called name, and of
// its subtests those that pattern selects.
func narrow(pattern, name string) string {
	levels := strings.Split(name, "/")
	var kept []string
alternatives:
	for _, alternative := range split(pattern, '|') {
		parts := split(alternative, '/')
		for i, level := range levels {
			if i == len(parts) {
				parts = append(parts, "")
			}
			if matches, _ := regexp.MatchString(strings.ReplaceAll(parts[i], " ", "_"), level); !matches {
				continue alternatives
			}
			parts[i] = "^" + regexp.QuoteMeta(level) + "$"
		}
		kept = append(kept, strings.Join(parts, "/"))
	}
	if len(kept) == 0 {
		return narrow("", name)
	}
	return strings.Join(kept, "|")
}

// split cuts a pattern at each separator that is not escaped or in brackets.
func split(pattern string, separator byte) []string {
	var parts []string
	start, depth, inClass := 0, 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, pattern[start:i]), i+1
		}
	}
	return append(parts, pattern[start:])
}
