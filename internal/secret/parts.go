package secret

import (
	"net/url"
	"strings"

	"github.com/tailscale/hujson"

	"proofcell/internal/lazy"
	"proofcell/internal/words"
)

var (
	pemArmour = lazy.Regexp(`-----[A-Z0-9 ]+-----`)
	token     = lazy.Regexp(`[^\s,;:="']+`)
	// wordlike matches what could as well stand in an ordinary sentence or name.
	wordlike = lazy.Regexp(`^(?:[A-Z]?[a-z _./:-]*|[A-Z_]*)$`)
)

// shortestPart is the least size of a part that is redacted without being a secret in its own right.
const shortestPart = 4

// addValue adds a private value, and each part of it that a server may print alone.
// Only what is known to be a secret is added however short it is.
func (r *Redactor) addValue(label, value string, isSecret bool) {
	for _, literal := range placeholder().Split(value, -1) {
		literal = strings.TrimSpace(literal)
		if isSecret && literal == strings.TrimSpace(value) || len(literal) >= fragment {
			r.addParts(label, literal, 0)
		}
	}
}

func (r *Redactor) addParts(label, value string, depth int) {
	r.addWhole(label, value)
	if depth >= maxNesting {
		r.addFragments(label, value)
		return
	}
	parts, structured := partsOf(value)
	if !structured {
		r.addFragments(label, value)
	}
	for _, part := range parts {
		part = strings.TrimSpace(part)
		if len(part) >= shortestPart && part != value && !words.IsBoolean(part) {
			r.addParts(label, part, depth+1)
		}
	}
}

// partsOf takes a value apart one level. If it is structured, all of it that is not in parts is syntax.
func partsOf(value string) (parts []string, structured bool) {
	switch {
	case isJSON(value):
		return jsonLeaves(value), true
	case strings.Contains(value, "\n") || pemArmour().MatchString(value):
		// A key's lines are often joined by an escape, for a variable that has to be one line.
		body := pemArmour().ReplaceAllString(strings.ReplaceAll(value, `\n`, "\n"), "\n")
		return strings.Split(body, "\n"), true
	case urlStart().MatchString(value):
		return urlParts(value), true
	case Prefix(value) != "":
		return []string{strings.TrimPrefix(value, Prefix(value))}, true
	}
	for _, t := range token().FindAllString(value, -1) {
		if !wordlike().MatchString(t) {
			parts = append(parts, t)
		}
	}
	if unescaped, err := url.PathUnescape(value); err == nil {
		parts = append(parts, unescaped)
	}
	return parts, false
}

func jsonLeaves(text string) []string {
	root, err := hujson.Parse([]byte(text))
	if err != nil {
		return nil // the caller has found it valid
	}
	var leaves []string
	for v := range root.All() {
		switch node := v.Value.(type) {
		case *hujson.Object:
			for _, member := range node.Members {
				leaves = append(leaves, literalText(member.Value))
			}
		case *hujson.Array:
			for _, element := range node.Elements {
				leaves = append(leaves, literalText(element))
			}
		}
	}
	return leaves
}

// urlParts leaves out the scheme, the host and the plain words of a path: a report says where a server connects.
func urlParts(value string) []string {
	a, _ := splitURL(value)
	user, password, _ := strings.Cut(strings.TrimSuffix(a.login, "@"), ":")
	parts := []string{password}
	for _, name := range append(a.segments[1:], user) {
		if len(name) >= plainFragment || !wordlike().MatchString(name) {
			parts = append(parts, name)
		}
	}
	for _, pair := range parameter().FindAllString(a.query, -1) {
		parts = append(parts, pair[strings.Index(pair, "=")+1:])
	}
	return parts
}
