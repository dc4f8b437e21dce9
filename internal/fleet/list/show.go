package list

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"proofcell/internal/inert"
)

// String describes a row in one inert line, with no value that may be secret.
func (r Row) String() string {
	var hidden []string
	for _, pair := range r.Env {
		name, _, _ := strings.Cut(pair, "=")
		hidden = append(hidden, name+"=…")
	}
	e := r.Entry
	text := cmp.Or(e.Target, e.Name+": "+e.Unauditable)
	for _, field := range []struct {
		name  string
		words []string
	}{{"args", e.Args}, {"env", slices.Concat(e.Env, hidden, r.Variables)}, {"command", e.Command}, {"backend", r.Backends}} {
		if len(field.words) > 0 {
			text += fmt.Sprintf("  %s %q", field.name, field.words)
		}
	}
	if r.Priority != 0 {
		text += fmt.Sprintf("  priority %d", r.Priority)
	}
	return inert.Line(text)
}
