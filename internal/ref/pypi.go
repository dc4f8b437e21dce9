package ref

import (
	"cmp"
	"strings"

	"deps.dev/util/semver"

	"proofcell/internal/fault"
	"proofcell/internal/lazy"
)

// PyPI is the kind of pypi:NAME[[EXTRAS]][@VERSION].
const PyPI Kind = "pypi:"

var (
	// pypiSpec has the groups name, extras, version after "@", and range.
	pypiSpec = lazy.Regexp(`^([A-Za-z0-9](?:[\w.-]{0,200}[A-Za-z0-9])?)(\[[\w.-]+(?:, ?[\w.-]+)*\])?` +
		`(?:@(.+)|([<>=!~].+))?$`)
	// pypiClause has the groups version and wildcard.
	pypiClause = lazy.Regexp(`^(?:[=!~]=|[<>]=?)?([vV]?\d(?:[-_.+!]?[a-zA-Z\d])*)(\.\*)?$`)
)

func parsePyPI(spec string) (Ref, error) {
	groups := pypiSpec().FindStringSubmatch(spec)
	if groups == nil {
		return Ref{}, fault.Input("%q is not the name of a PyPI package; write pypi:NAME[[EXTRAS]][@VERSION]", spec)
	}
	r := Ref{
		Name:   PyPIName(groups[1]),
		Extras: strings.ReplaceAll(groups[2], " ", ""),
		Pin:    cmp.Or(groups[3], groups[4]),
	}
	if r.Pin != "" && r.Pin != "latest" && !isPyPIRange(r.Pin) {
		return r, fault.Input("%q is not a version or range of a PyPI package", r.Pin)
	}
	r.Server = string(PyPI) + r.Name
	return r, nil
}

// isPyPIRange reports whether pin is a version, or clauses such as ">=1.2,<2".
func isPyPIRange(pin string) bool {
	const maxVersion = 256 // every comparison with it takes as long
	for clause := range strings.SplitSeq(strings.ReplaceAll(pin, " ", ""), ",") {
		groups := pypiClause().FindStringSubmatch(clause)
		if groups == nil || len(groups[1]) > maxVersion {
			return false
		}
		version, err := semver.PyPI.Parse(strings.ToLower(groups[1]))
		if err != nil || version.IsWildcard() {
			return false
		}
	}
	return true
}

// PyPIName returns the form of a project's name by which an index knows it.
func PyPIName(name string) string {
	isSeparator := func(c rune) bool { return strings.ContainsRune("-_.", c) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), isSeparator), "-")
}
