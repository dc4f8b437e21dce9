package list

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/shlex"

	"proofcell/internal/lazy"
)

var (
	assignment = lazy.Regexp(`^[A-Za-z_][\w.-]*=`)
	bareName   = lazy.Regexp(`^[A-Z_][A-Z0-9_]*$`)
	// A comma or semicolon parts two variables only if a name in capitals follows, since values hold both.
	separator = lazy.Regexp(`"[^"]*"|'[^']*'|[;,]\s*(?:[A-Z_][A-Z0-9_]*=|$)`)
	nameList  = lazy.Regexp(`^[A-Z0-9_;,\s]*$`)
)

// plainPunctuation undoes what word processors and spreadsheets do to typed text.
var plainPunctuation = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'", "\u00a0", " ", "\u202f", " ")

// words splits text as a shell does, or reads it as a JSON array.
func words(what, text string) ([]string, error) {
	if text = plainPunctuation.Replace(text); strings.HasPrefix(text, `["`) || strings.HasPrefix(text, "[") && json.Valid([]byte(text)) {
		return jsonWords(what, json.RawMessage(text))
	}
	list, err := shlex.Split(text)
	if err != nil {
		return nil, fmt.Errorf("there is an open quote in %s", what)
	}
	if len(list) == 0 {
		return nil, nil
	}
	return list, nil
}

// variables reads NAME=VALUE pairs: one a line, or parted by spaces, commas or semicolons, or as JSON.
func variables(text string) ([]string, error) {
	switch plain := plainPunctuation.Replace(text); {
	case strings.HasPrefix(plain, "{") || strings.HasPrefix(plain, "["):
		if !json.Valid([]byte(plain)) {
			return nil, errors.New("the variables are not valid JSON")
		}
		return jsonVariables(json.RawMessage(plain))
	case nameList().MatchString(plain):
		return strings.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(plain)), nil
	case !strings.Contains(plain, "\n"):
		return words("the variables", separator().ReplaceAllStringFunc(plain, func(match string) string {
			if match[0] == ';' || match[0] == ',' {
				return " " + match[1:]
			}
			return match
		}))
	}
	var pairs []string
	for line := range strings.Lines(text) {
		if isBlank(line) {
			continue
		}
		pair := strings.TrimPrefix(trim(line), "export ")
		if name, value, _ := strings.Cut(pair, "="); len(value) > 1 && value[0] == value[len(value)-1] && strings.ContainsAny(value[:1], `"'`) {
			pair = name + "=" + value[1:len(value)-1]
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}
