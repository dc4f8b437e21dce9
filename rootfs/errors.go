package rootfs

import (
	"encoding/json"
	"fmt"

	"proofcell/internal/inert"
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

// An IntegrityError reports a download that does not have the hash that its
// registry lists. Each hash is an algorithm, a colon and hexadecimal digits.
type IntegrityError struct{ Want, Got string }

func (e *IntegrityError) Error() string {
	return fmt.Sprintf("it has the hash %s, and the registry lists %s", e.Got, e.Want)
}

// A MismatchError reports that what the user would run cannot be had here, and that nothing was put in its place.
// Both fields are inert, and hold no secret.
type MismatchError struct {
	Problem string // such as "its entry names the registry packages.corp.example, and your npm settings do not"
	Remedy  string // such as "add that registry to your .npmrc"
}

func (e *MismatchError) Error() string { return e.Problem + "; " + e.Remedy }

// An inertError makes safe to show an error that may quote a target.
type inertError struct{ error }

func (e inertError) Error() string { return inert.Line(inert.Clip(e.error.Error(), 500)) }
func (e inertError) Unwrap() error { return e.error }
