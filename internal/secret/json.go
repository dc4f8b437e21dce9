package secret

import (
	"encoding/json"
	"strings"

	"github.com/tailscale/hujson"

	"proofcell/internal/words"
)

func isJSON(v string) bool {
	return words.StartsIn(strings.TrimSpace(v), "{ [") && json.Valid([]byte(v))
}

// json cleans valid JSON, and keeps its layout.
func (d Detector) json(key, text string) string {
	root, err := hujson.Parse([]byte(text))
	if err != nil {
		return d.Hide(text)
	}
	d.jsonValue(key, &root, Named(words.Of(key)))
	return root.String()
}

// jsonValue cleans a value in place. If hidden, it lies under a secret's name.
func (d Detector) jsonValue(key string, v *hujson.Value, hidden bool) {
	d.depth++
	if d.depth > maxNesting {
		v.Value = hujson.String(d.Hide(v.String()))
		return
	}
	switch node := v.Value.(type) {
	case *hujson.Object:
		for i := range node.Members {
			member := &node.Members[i]
			name := literalText(member.Name)
			isSecretHeader := namesHeader(words.Of(key)) && !isOrdinaryHeader(name)
			editLiteral(&member.Name, d.field)
			d.jsonValue(name, &member.Value, hidden || isSecretHeader || Named(words.Of(name)))
		}
	case *hujson.Array:
		for i := range node.Elements {
			item := literalText(node.Elements[i])
			d.jsonValue(key, &node.Elements[i], hidden)
			if key == "args" && Named(words.Of(item)) {
				hidden = true // the flag's value follows
			}
		}
	default:
		editLiteral(v, func(s string) string {
			if hidden && !words.IsBoolean(s) {
				return d.Hide(s)
			}
			return d.Clean(key, s)
		})
	}
}

// literalText returns the text of a string, number or boolean, and otherwise "".
func literalText(v hujson.Value) string {
	literal, ok := v.Value.(hujson.Literal)
	if !ok || literal.Kind() == 'n' {
		return ""
	}
	return literal.String()
}

// editLiteral makes v a string, if it is a literal whose text edit changes.
func editLiteral(v *hujson.Value, edit func(string) string) {
	text := literalText(*v)
	if text == "" {
		return
	}
	if edited := edit(text); edited != text {
		v.Value = hujson.String(edited)
	}
}
