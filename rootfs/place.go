package rootfs

import (
	"proofcell/internal/ref"
)

// A Place says what reading a target would touch. Path and Host are both empty
// for a package, which comes from the user's own registries.
type Place struct {
	// Name is the reference less its version, written one way. Unlike the name that
	// a target gives itself, no other target can claim it.
	Name  string
	Path  string // the file or folder on the host
	Host  string // the git server or image registry, with any port
	Login bool   // whether the reference holds a user or a password
}

// PlaceOf reads a reference as [ParseTarget] does, but does not ask that a local
// target exists. Its errors are input faults.
func PlaceOf(text string) (Place, error) {
	r, err := ref.Parse(text)
	if err != nil {
		return Place{}, err
	}
	return Place{Name: r.Server, Path: r.Path, Host: r.Host, Login: r.Login}, nil
}
