// Package fault marks the errors that the user's input caused, so that the
// command can tell them from failures of proofcell or the host.
package fault

import (
	"errors"
	"fmt"
)

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// Input formats an error caused by a bad target, flag or file.
func Input(format string, args ...any) error {
	return inputError{fmt.Errorf(format, args...)}
}

// IsInput reports whether err or anything that it wraps came from [Input], and no failure of the host lies behind it.
func IsInput(err error) bool {
	return errors.As(err, new(inputError)) && !IsHost(err)
}
