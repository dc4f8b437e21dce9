package list

import (
	"cmp"
	"fmt"

	"proofcell/internal/inert"
)

// String describes a row in one inert line, with no value that may be secret.
func (r Row) String() string {
	e := r.Entry
	launch := e.Launch()
	env := launch.Settings()
	for _, v := range launch.Variables() {
		if v.Public() {
			env = append(env, v.String())
		} else {
			env = append(env, v.Name+"=…")
		}
	}
	text := cmp.Or(e.Target, e.Name+": "+e.Unauditable)
	for _, field := range []struct {
		name  string
		words []string
	}{{"args", launch.Args()}, {"env", append(env, r.Variables...)}, {"command", launch.Command()}, {"backend", r.Backends}} {
		if len(field.words) > 0 {
			text += fmt.Sprintf("  %s %q", field.name, field.words)
		}
	}
	if r.Priority != 0 {
		text += fmt.Sprintf("  priority %d", r.Priority)
	}
	return inert.Line(text)
}
