package fault

import (
	"context"
	"syscall"
)

// An Interruption is the cause of a context that a signal has ended.
type Interruption struct{ Signal syscall.Signal }

func (i Interruption) Error() string { return i.Signal.String() + " signal received" }

func (Interruption) Unwrap() error { return context.Canceled }
