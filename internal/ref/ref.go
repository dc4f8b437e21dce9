// Package ref reads target references, and holds the table of their kinds.
//
//	npm:NAME[@VERSION]               the version may be a tag or a range
//	pypi:NAME[[EXTRAS]][@VERSION]    the version may be a range
//	git+URL[#REF[:SUBDIR]]           over https, http or file
//	oci:REF                          in a registry, a layout or a saved archive
//	PATH                             a folder, or a .tgz, .whl or .mcpb file
//
// A new kind is a file with its prefix and its parser, and a row in the table.
package ref

import (
	"net/url"
	"strings"

	"deps.dev/util/semver"
	"github.com/google/go-containerregistry/pkg/name"

	"proofcell/internal/fault"
	"proofcell/internal/lazy"
	"proofcell/internal/secret"
)

// A Kind is the prefix that says where a target comes from.
type Kind string

// Local is the kind of a reference with no known prefix, which is taken for a path.
const Local Kind = ""

type kindRow struct {
	kind Kind
	form string // what follows the prefix, as messages show it
	// parse reads what follows the prefix. It sets Pin even where it returns an error.
	parse     func(rest string) (Ref, error)
	isPackage bool
	versions  semver.System
	unpinned  string // the pin that asks for what the source gives by default
}

// kinds is asked in order. The last row matches every reference.
var kinds = []kindRow{
	{kind: NPM, form: "NAME", parse: parseNPM, isPackage: true, versions: semver.NPM, unpinned: "latest"},
	{kind: PyPI, form: "NAME", parse: parsePyPI, isPackage: true, versions: semver.PyPI, unpinned: "latest"},
	{kind: Git, form: "URL", parse: parseGit, versions: semver.NPM, unpinned: "HEAD"},
	{kind: OCI, form: "REF", parse: parseOCI, versions: semver.NPM, unpinned: "latest"},
	{kind: Local, parse: parseLocal, versions: semver.NPM},
}

func rowOf(text string) kindRow {
	for _, row := range kinds {
		if strings.HasPrefix(text, string(row.kind)) {
			return row
		}
	}
	panic("the table of kinds has no row for local targets")
}

// KindOf returns the kind of a reference or of a server's name, valid or not.
func KindOf(text string) Kind { return rowOf(text).kind }

// IsPackage reports whether targets of this kind come from the user's own
// registries, which give each release its version.
func (k Kind) IsPackage() bool { return rowOf(string(k)).isPackage }

// Forms shows how the kinds with a prefix are written, as in "npm:NAME, pypi:NAME".
func Forms() string { return strings.Join(forms(), ", ") }

func forms() []string {
	var all []string
	for _, row := range kinds {
		if row.kind != Local {
			all = append(all, string(row.kind)+row.form)
		}
	}
	return all
}

// A Ref is a parsed reference.
type Ref struct {
	Kind Kind
	// Server is the reference less its version, written one way. Unlike the name that
	// a target gives itself, no other target can claim it.
	Server string
	// Pin is the version, range, tag, branch, commit or digest as it was written, or "".
	Pin string

	// Path and Host say what reading the target would touch. Both are empty for a package.
	Path  string // the file or folder on the host
	Host  string // the git server or image registry, in lower case and with any port
	Login bool   // whether the reference holds a user or a password

	Name   string // of a package, as its registry knows it
	Extras string // of a PyPI package, as in "[cli]"

	URL    *url.URL // of a repository, with any login
	Subdir string   // the folder within a repository, or "."

	Image name.Reference // of an image in a registry; nil for a layout or archive at Path
	Tag   string         // of an image within the layout or archive at Path

	text string
}

// Parse reads a reference. It does not ask that a local target exists.
//
// Its errors are input faults and never repeat a login. Kind and Pin are set
// even then, since a stored reference may name a file of another host.
func Parse(text string) (Ref, error) {
	row := rowOf(text)
	r, err := row.parse(text[len(row.kind):])
	r.Kind = row.kind
	r.text = secret.WithoutLogin(text)
	if row.isPackage && strings.Contains(text, "://") {
		return r, fault.Input("%q names a package by a URL: write NAME[@VERSION], or download the file and audit that",
			secret.Address(text))
	}
	return r, err
}

// String returns the text that r was parsed from, less any login.
func (r Ref) String() string { return r.text }

func parseLocal(path string) (Ref, error) {
	return Ref{Server: path, Path: path, Login: secret.WithoutLogin(path) != path}, nil
}

// NotATarget returns the input fault for a local reference that names no folder or package file.
func (r Ref) NotATarget() error {
	all := forms()
	last := len(all) - 1
	shown := r.text
	if strings.Contains(shown, "://") { // a remote server's address often holds a key
		shown = secret.Detector{Mark: secret.Withheld, Found: func(string) {}}.Clean("", shown)
	}
	return fault.Input("the target %q is not a folder, a .tgz, .whl or .mcpb file, %s or %s%s",
		shown, strings.Join(all[:last], ", "), all[last], likelyMeant(shown))
}

var bareName = lazy.Regexp(`^(@[\w.-]+/)?\w[\w-]*(@[\w.-]+)?$`)

// likelyMeant suggests a prefix. It is never assumed: one name can be two strangers' packages.
func likelyMeant(text string) string {
	switch {
	case strings.HasPrefix(text, "https://"):
		return "; a repository would be git+" + text
	case !bareName().MatchString(text):
		return ""
	case strings.HasPrefix(text, "@"):
		return "; a package would be npm:" + text
	}
	return "; a package would be npm:" + text + " or pypi:" + text
}
