package rootfs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

// readNPMRC returns the settings of a file, which need not exist. The elements of
// a list are joined by line breaks.
func readNPMRC(name string) (map[string]string, error) {
	content, err := os.ReadFile(expandHome(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read npm's settings: %w", err)
	}
	values := map[string]string{}
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(string(content), "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line[0] == '[' && strings.HasSuffix(strings.TrimSpace(line), "]") {
			break // all that follows belongs to some section, and npm reads none
		}
		key, value, ok := strings.Cut(line, "=")
		if key = withVariables(iniText(key)); !ok || key == "" {
			continue
		}
		value = withVariables(iniText(value))
		if list, ok := strings.CutSuffix(key, "[]"); ok {
			values[list] += value + "\n"
		} else {
			values[key] = value
		}
	}
	return values, nil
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

// withVariables fills in ${NAME} and ${NAME?}. Of those that are not set only the
// second is emptied, so that a private registry does not turn into the default one.
func withVariables(s string) string {
	if !strings.Contains(s, "${") {
		return s
	}
	variable := regexp.MustCompile(`(\\*)(\$\{([^${}?]+)(\??)\})`)
	return variable.ReplaceAllStringFunc(s, func(match string) string {
		parts := variable.FindStringSubmatch(match)
		slashes, reference, name, optional := parts[1], parts[2], parts[3], parts[4] != ""
		value, set := os.LookupEnv(name)
		if len(slashes)%2 == 1 || !set && !optional {
			value = reference
		}
		return slashes[:len(slashes)/2] + value
	})
}
