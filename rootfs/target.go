package rootfs

import (
	"context"
	"io/fs"
	"strings"
	"time"

	"proofcell/internal/archive"
	"proofcell/internal/fault"
	"proofcell/internal/lazy"
	"proofcell/internal/secret"
	"proofcell/internal/words"
)

// appLimits bound a target's code, and again the code with its dependencies.
var appLimits = archive.Limits{Bytes: 2 << 30, Entries: 250_000}

// targetKinds are asked in order. Each returns nil, nil for a reference that is
// not of its kind.
var targetKinds = []func(ref string) (source, error){
	parseNPM,
	parsePyPI,
	parseGit,
	parseOCI,
	parseFolder,
	parsePackageFile,
}

// A source is where a target comes from.
type source interface {
	// build fills in the job's image. What is wrong with the target is a fault.Input.
	build(ctx context.Context, j *job) error
}

// A fetcher is a source of code. It runs nothing of the target.
type fetcher func(ctx context.Context, j *job) (*code, error)

func (f fetcher) build(ctx context.Context, j *job) error {
	c, err := f(ctx, j)
	if err != nil {
		return err
	}
	return j.buildCode(ctx, c)
}

// code is a target as it came, without its dependencies.
type code struct {
	origin
	part          Part
	files         fs.FS  // of part; the job opens it
	name, version string // if the source knows them; otherwise the project's count
	folder        string // its name, if neither of them gives one
	revision      string // its version, likewise
	hostDir       string // the folder on the host, if the target is one
	leftOut       []string
	rebuild       bool // whether build output was left out, so that the project must be built
	provenance    Provenance

	format    format
	archive   string // the file on the host that it was unpacked from, if any
	extras    string // of a Python package, as in "[cli]"
	workspace string // the target's folder, if the code is a whole npm monorepo
	// pythonMember is the target's folder, if the code is a whole uv workspace.
	pythonMember string
}

// An origin is what is cached about a target beside its files.
type origin struct {
	Digest         string
	Published      time.Time
	Integrity      string
	SHA512         string // of a download, in hexadecimal
	Attested       bool   // whether the registry lists provenance
	AttestationURL string // where that is, on the user's registry
	Dependent      bool   // whether the registry lists dependencies for an npm package, whatever its manifest says
	File           string // the name of a Python package's archive
	Pythons        string // the versions of Python that it is for
}

// A Target is something to build an image of.
type Target struct {
	ref    string
	source source
}

// String returns the reference that the target was parsed from, less any password.
func (t Target) String() string { return t.ref }

// ParseTarget reads a reference. Its errors are input faults.
//
//	npm:NAME[@VERSION]               the version may be a tag or a range
//	pypi:NAME[[EXTRAS]][@VERSION]    the version may be a range
//	git+URL[#REF[:SUBDIR]]           over https, http or file
//	oci:REF                          in a registry, a layout or a saved archive
//	PATH                             a folder, or a .tgz, .whl or .mcpb file
func ParseTarget(ref string) (Target, error) {
	shown := secret.WithoutLogin(ref)
	if words.StartsIn(ref, "npm: pypi:") && strings.Contains(ref, "://") {
		return Target{}, fault.Input("%q names a package by a URL: write NAME[@VERSION], or download the file and audit that", secret.Address(ref))
	}
	for _, parse := range targetKinds {
		source, err := parse(ref)
		if err != nil {
			return Target{}, err
		}
		if source != nil {
			return Target{shown, source}, nil
		}
	}
	return Target{}, fault.Input("the target %q is not a folder, a .tgz, .whl or .mcpb file, npm:NAME, pypi:NAME, git+URL or oci:REF%s", shown, likelyMeant(shown))
}

// Folder returns the absolute path of a target that is a folder, or "".
func (t Target) Folder() string {
	dir, _ := t.source.(folder)
	return string(dir)
}

var bareName = lazy.Regexp(`^(@[\w.-]+/)?\w[\w-]*(@[\w.-]+)?$`)

// likelyMeant suggests a prefix. It is never assumed: one name can be two strangers' packages.
func likelyMeant(ref string) string {
	switch {
	case strings.HasPrefix(ref, "https://"):
		return "; a repository would be git+" + ref
	case !bareName().MatchString(ref):
		return ""
	case strings.HasPrefix(ref, "@"):
		return "; a package would be npm:" + ref
	}
	return "; a package would be npm:" + ref + " or pypi:" + ref
}
