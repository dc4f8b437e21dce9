package rootfs

import (
	"context"
	"io/fs"

	"proofcell/internal/archive"
	"proofcell/internal/fault"
)

// appLimits bound a target's code, and again the code with its dependencies.
var appLimits = archive.Limits{Bytes: 2 << 30, Entries: 250_000}

// targetKinds are asked in order. Each returns nil, nil for a reference that is
// not of its kind.
var targetKinds = []func(ref string) (source, error){
	parseNPM,
	parseFolder,
}

// A source is where a target's code comes from.
type source interface {
	// fetch runs nothing of the target. What is wrong with the target is a fault.Input.
	fetch(ctx context.Context, j *job) (*code, error)
}

// code is a target as it came, without its dependencies.
type code struct {
	part          Part
	files         fs.FS  // of part; the job opens it
	name, version string // if the source knows them; otherwise the project's count
	folder        string // its name, if neither of them gives one
	digest        string
	leftOut       []string
	tarball       string // the npm package on the host that it was unpacked from, if any
}

// A Target is something to build an image of.
type Target struct {
	ref    string
	source source
}

// String returns the reference that the target was parsed from.
func (t Target) String() string { return t.ref }

// ParseTarget reads a reference: npm:NAME[@VERSION], where the version may be a
// tag or a range, or the path of a folder. Its errors are input faults.
func ParseTarget(ref string) (Target, error) {
	for _, parse := range targetKinds {
		source, err := parse(ref)
		if err != nil {
			return Target{}, err
		}
		if source != nil {
			return Target{ref, source}, nil
		}
	}
	return Target{}, fault.Input("the target %q is not a folder or npm:NAME[@VERSION]", ref)
}
