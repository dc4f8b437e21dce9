package argument

import (
	"encoding/json"
	"slices"
	"strings"

	"proofcell/internal/lazy"
)

// Some servers publish a schema with no properties, or the wrong ones, and
// check their arguments against another. Their refusals then tell that other.

var namesMissing = lazy.Regexp("(?im)^([\\w.]+)\\n\\s+Field required|['\"`](\\w+)['\"`] is a required property|" +
	"missing (?:a )?required (?:argument|parameter|field|property)s?:? *['\"`]?(\\w+)|" +
	"(?:argument|parameter|field|property) ['\"`]?(\\w+)['\"`]? is (?:required|missing)|['\"`](\\w+)['\"`] (?:argument |parameter )?is required")

// An issue is a validator's complaint about the type at a path.
type issue struct {
	Path     []any    `json:"path"` // names and indexes
	Expected jsonType `json:"expected"`
}

func issuesIn(refusal string) []issue {
	var issues []issue
	if start := strings.Index(refusal, "["); start >= 0 {
		_ = json.NewDecoder(strings.NewReader(refusal[start:])).Decode(&issues) // most refusals are prose
	}
	for _, match := range namesMissing().FindAllStringSubmatch(refusal, 16) {
		if name := strings.Join(match[1:], ""); !strings.Contains(name, ".") {
			issues = append(issues, issue{Path: []any{name}})
		}
	}
	return issues
}

// amend adds to the schema what a refusal says it lacks, and reports whether that was anything.
func (s *shared) amend(refusal string) (amended bool) {
	for _, issue := range issuesIn(refusal) {
		n := s.nodes[0]
		for _, step := range issue.Path[:min(len(issue.Path), maxDepth)] {
			before := len(s.nodes)
			if n = s.child(n, step); n == nil {
				break
			}
			amended = amended || len(s.nodes) > before
		}
		known := slices.Contains([]jsonType{typeNumber, typeBoolean, typeArray, typeObject}, issue.Expected)
		if n != nil && n.inferred && known && n.kind == typeString {
			if n.kind, amended = issue.Expected, true; n.kind == typeArray {
				s.child(n, 0.0)
			}
		}
	}
	return amended
}

// child returns n's property or item, which it adds if need be.
func (s *shared) child(n *node, step any) *node {
	name, isName := step.(string)
	if i := slices.IndexFunc(n.children, func(c *node) bool {
		return n.kind == typeArray || n.kind == typeObject && normal(c.name) == normal(name)
	}); i >= 0 {
		return n.children[i]
	}
	c := &node{path: n.path + "." + name, name: name, parent: n, kind: typeString, required: true, inferred: true}
	switch {
	case len(s.nodes) >= maxNodes || slices.ContainsFunc(n.children, func(c *node) bool { return !c.inferred }):
		return nil // the schema does list properties here, so the refusal is about something else
	case n.kind == typeArray && !isName:
		c.path, c.name = n.path+itemStep, n.name
	case n.kind != typeObject || !isName:
		return nil
	}
	c.takes = classify(c, s.tool)
	n.children, s.nodes = append(n.children, c), append(s.nodes, c)
	return c
}
