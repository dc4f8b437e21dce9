package dist

import (
	"slices"
	"strings"

	"proofcell/internal/ref"
)

// IsWheel reports whether f is a wheel, and not a source package.
func (f File) IsWheel() bool { return strings.HasSuffix(f.Name, ".whl") }

// tags returns the fields of a wheel's name, or nil if it is not one.
func (f File) tags() []string {
	fields := strings.Split(strings.TrimSuffix(f.Name, ".whl"), "-")
	if !f.IsWheel() || len(fields) != 5 && len(fields) != 6 {
		return nil
	}
	return slices.Delete(fields, 2, len(fields)-3) // its build number
}

// The fields that tags returns.
const (
	_ = iota
	versionField
	pythonField
	abiField
	platformField
)

// Project returns the normal form of the package's name in f's name.
func (f File) Project() string {
	name, _, _ := strings.Cut(f.Name, "-"+f.Version())
	return ref.PyPIName(name)
}

// Version returns the version in f's name, or "" if that is no name of a package.
func (f File) Version() string {
	isSpecial := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`/\[];#%@"'`, r) }
	if strings.ContainsFunc(f.Name, isSpecial) {
		return ""
	}
	if tags := f.tags(); tags != nil {
		return tags[versionField]
	}
	for _, extension := range []string{".tar.gz", ".zip"} {
		if stem, ok := strings.CutSuffix(f.Name, extension); ok && strings.Contains(stem, "-") {
			return stem[strings.LastIndex(stem, "-")+1:]
		}
	}
	return ""
}

// RunsOn reports whether f is for CPython 3 on Linux, on a processor as Go names it.
func (f File) RunsOn(arch string) bool {
	tags := f.tags()
	if tags == nil {
		return true
	}
	machine := map[string]string{"amd64": "_x86_64", "arm64": "_aarch64"}[arch]
	platform := tags[platformField]
	isCPython3 := strings.Contains(tags[pythonField], "py3") || strings.HasPrefix(tags[pythonField], "cp3")
	isOurs := platform == "any" || strings.Contains(platform, "linux") && strings.Contains(platform, machine)
	return isCPython3 && isOurs && !strings.HasSuffix(tags[abiField], "t") // which marks a free-threaded build
}

// Pythons returns the specifiers that the version of Python has to meet: those
// that f declares, and those that follow from a wheel's name.
func (f File) Pythons() string {
	tags := f.tags()
	if tags == nil || !strings.HasPrefix(tags[pythonField], "cp3") {
		return f.RequiresPython
	}
	minor, _, _ := strings.Cut(strings.TrimPrefix(tags[pythonField], "cp3"), ".")
	own := "==3." + minor + ".*"
	if tags[abiField] == "abi3" {
		own = ">=3." + minor
	}
	return strings.TrimSuffix(own+","+f.RequiresPython, ",")
}
