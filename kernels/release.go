package kernels

import (
	"path"

	"proofcell/internal/download"
)

// scripts/release has the linker set these to the ready kernel for the
// binary's architecture. They are empty in every other build.
var releaseURL, releaseSum string

// candidates returns the sources to try for s, in order.
func (s Source) candidates() []Source {
	switch {
	case releaseURL == "" || releaseSum == "" || s.SHA256 != "":
		return []Source{s}
	case s.Location == "":
		return []Source{{releaseURL, releaseSum}, s}
	case download.IsURL(s.Location) && path.Base(s.Location) == path.Base(releaseURL): // a mirror
		return []Source{{s.Location, releaseSum}}
	}
	return []Source{s}
}
