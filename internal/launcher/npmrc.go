package launcher

import (
	"encoding/json"
	"maps"
	"strings"
)

// ParseNPMRC returns the settings in the text of an .npmrc, with each key and value passed through expand.
// The items of a list each end in a line break.
func ParseNPMRC(text string, expand func(string) string) map[string]string {
	values := map[string]string{}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line[0] == '[' && strings.HasSuffix(strings.TrimSpace(line), "]") {
			break // all that follows belongs to some section, and npm reads none
		}
		key, value, hasValue := strings.Cut(line, "=")
		if !hasValue {
			value = "true"
		}
		key = expand(iniText(key))
		if key == "" {
			continue
		}
		value = expand(iniText(value))
		if list, ok := strings.CutSuffix(key, "[]"); ok {
			values[list] += value + "\n"
		} else {
			values[key] = value
		}
	}
	return values
}

// Verbatim is the expansion for a file that is not the user's own, and so may not read their variables.
func Verbatim(text string) string { return text }

// MergeNPMRC returns the settings of two sources, of which the second outranks the first.
func MergeNPMRC(lower, higher map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, lower)
	// These two are one limit, as a date and as an age.
	if higher["before"] != "" || higher["min-release-age"] != "" {
		delete(merged, "before")
		delete(merged, "min-release-age")
	}
	maps.Copy(merged, higher)
	return merged
}

// iniText takes the quotes off a key or a value, or else its comment and escapes.
func iniText(s string) string {
	s = strings.TrimSpace(s)
	if len(s) >= 2 && s[0] == s[len(s)-1] && (s[0] == '"' || s[0] == '\'') {
		if s[0] == '\'' {
			s = s[1 : len(s)-1]
		}
		_ = json.Unmarshal([]byte(s), &s) // what is no JSON string stays as it is
		return s
	}
	var text strings.Builder
	for i := 0; i < len(s) && s[i] != ';' && s[i] != '#'; i++ {
		if s[i] == '\\' && i+1 < len(s) && strings.IndexByte(`\;#`, s[i+1]) >= 0 {
			i++
		}
		text.WriteByte(s[i])
	}
	return strings.TrimSpace(text.String())
}
