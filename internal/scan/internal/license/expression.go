// Package license turns what packages declare into SPDX expressions, and checks
// those against a deny list.
package license

import (
	"slices"
	"strings"

	"github.com/github/go-spdx/v2/spdxexp/spdxlicenses"
)

const (
	maxLength = 1024 // of an expression, which also bounds its depth
	refPrefix = "LicenseRef-"
)

// A node is one licence, or with an operator, two or more operands.
type node struct {
	id, exception string
	operator      string
	operands      []*node
}

func (n *node) String() string {
	if n.operator == "" {
		if n.exception != "" {
			return n.id + " WITH " + n.exception
		}
		return n.id
	}
	parts := make([]string, len(n.operands))
	for i, operand := range n.operands {
		if parts[i] = operand.String(); operand.operator != "" {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	return strings.Join(parts, " "+n.operator+" ")
}

// join combines operands without repeats. It is nil if there are none.
func join(operator string, operands []*node) *node {
	var flat []*node
	for _, operand := range operands {
		parts := []*node{operand}
		if operand.operator == operator {
			parts = operand.operands
		}
		for _, part := range parts {
			if !slices.ContainsFunc(flat, func(n *node) bool { return n.String() == part.String() }) {
				flat = append(flat, part)
			}
		}
	}
	switch len(flat) {
	case 0:
		return nil
	case 1:
		return flat[0]
	}
	return &node{operator: operator, operands: flat}
}

type parser struct {
	tokens []string
	known  bool // some operand is a licence that we can name
}

// parse reads an expression whose operands may be informal names. It returns nil
// unless the syntax is right and at least one licence is known.
func parse(text string) *node {
	if len(text) > maxLength {
		return nil
	}
	if n := named(text); n != nil {
		return n
	}
	spaced := strings.NewReplacer("(", " ( ", ")", " ) ", "/", " OR ", " or later", "+").Replace(text)
	p := parser{tokens: strings.Fields(spaced)}
	if n := p.list("OR"); len(p.tokens) == 0 && p.known {
		return n
	}
	return nil
}

func (p *parser) take(token string) bool {
	if len(p.tokens) == 0 || !strings.EqualFold(p.tokens[0], token) {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) list(operator string) *node {
	var operands []*node
	for more := true; more; more = p.take(operator) {
		var operand *node
		if operator == "OR" {
			operand = p.list("AND")
		} else {
			operand = p.operand()
		}
		if operand == nil {
			return nil
		}
		operands = append(operands, operand)
	}
	return join(operator, operands)
}

func (p *parser) operand() *node {
	if p.take("(") {
		if n := p.list("OR"); p.take(")") {
			return n
		}
		return nil
	}
	name := p.words()
	n := named(name)
	if p.known = p.known || n != nil; n == nil {
		if n = reference(name); n == nil {
			return nil
		}
	}
	if p.take("WITH") {
		// An exception that SPDX does not list cannot be written, and leaves the licence.
		if ok, id := spdxlicenses.IsException(p.words()); ok {
			n.exception = id
		}
	}
	return n
}

// words takes the tokens up to the next operator or bracket.
func (p *parser) words() string {
	end := slices.IndexFunc(p.tokens, func(token string) bool {
		return slices.Contains([]string{"AND", "OR", "WITH", "(", ")"}, strings.ToUpper(token))
	})
	if end < 0 {
		end = len(p.tokens)
	}
	words := strings.Join(p.tokens[:end], " ")
	p.tokens = p.tokens[end:]
	return words
}

// reference returns a LicenseRef for a name, or nil if it has no letter or digit.
func reference(name string) *node {
	parts := strings.FieldsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.'
	})
	if len(parts) == 0 {
		return nil
	}
	return &node{id: refPrefix + strings.Join(parts, "-")}
}
