package rootfs

import (
	"encoding/json"
)

// A BuildError reports a target that exists, but would not install or build.
type BuildError struct {
	Name, Version, Digest string // as in [Image]
	Integrity             string // likewise
	Provenance            Provenance
	Records               []json.RawMessage // of the watched steps that ran
	Err                   error
}

func (e *BuildError) Error() string { return e.Err.Error() }
func (e *BuildError) Unwrap() error { return e.Err }
