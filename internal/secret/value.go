// Package secret keeps a user's secrets out of all that is shown or stored.
//
// [Split] is the one place where a launch is parted into what is public and what is not. The secret
// part is held in types that cannot be printed or stored, and a [Redactor] takes it out of
// whatever the server says. A [Detector] is what recognises a secret, on a command line and in a
// config alike. A [Set] finds the decoy secrets that a probe has planted.
package secret

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"proofcell/internal/fault"
)

// The marks that stand where a secret stood.
const (
	// Decoy is replaced with a made-up secret as the server starts.
	Decoy = "{secret}"
	// Withheld stands for a real value that the server got, and that is not shown.
	Withheld = "{withheld}"
)

var errStored = errors.New("a secret cannot be stored")

// A Value is text that may be a secret. It prints as [Withheld], and encoding it fails. The zero value is empty.
type Value struct {
	// Behind a function, the text is also out of the reach of fmt and reflect where a Value is an unexported field.
	text func() string
}

// Of returns text as a Value.
func Of(text string) Value { return Value{func() string { return text }} }

// Reveal returns the text. Only the running server may get it.
func (v Value) Reveal() string {
	if v.text == nil {
		return ""
	}
	return v.text()
}

// Format implements [fmt.Formatter].
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, Withheld) }

// MarshalText always fails.
func (Value) MarshalText() ([]byte, error) { return nil, errStored }

// A Variable is one whose value the user gave, and which is treated as a secret whatever it holds.
type Variable struct {
	Name  string
	Value Value
}

// ParseVariables reads NAME=VALUE pairs. Its error is an input fault, and quotes nothing.
func ParseVariables(pairs ...string) ([]Variable, error) {
	var variables []Variable
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" || strings.ContainsRune(pair, 0) {
			return nil, fault.Input("a variable is not of the form NAME=VALUE: write --env NAME=VALUE, or NAME={secret} for a decoy")
		}
		variables = append(variables, Variable{name, Of(value)})
	}
	return variables, nil
}

// Public reports whether the value cannot be a secret, since it is empty or has only placeholders.
func (v Variable) Public() bool { return onlyPlaceholders(v.Value.Reveal()) }

// Reveal returns NAME=VALUE.
func (v Variable) Reveal() string { return v.Name + "=" + v.Value.Reveal() }

// String returns NAME=VALUE if the value is public, and otherwise the name alone.
func (v Variable) String() string {
	if v.Public() {
		return v.Reveal()
	}
	return v.Name
}
