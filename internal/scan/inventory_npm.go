package scan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/scan/internal/license"
	"proofcell/internal/scan/internal/osv"
)

const (
	npmManifest = "package.json"
	npmFolder   = "node_modules"
)

// installedName returns the name under which a folder is installed, or "" if it is no package's root.
func installedName(dir string) string {
	name, parent := path.Base(dir), path.Dir(dir)
	if scope := path.Base(parent); strings.HasPrefix(scope, "@") {
		name, parent = scope+"/"+name, path.Dir(parent)
	}
	if path.Base(parent) != npmFolder || strings.HasPrefix(name, ".") {
		return ""
	}
	return name
}

func isInstalledNPM(name string) bool {
	return path.Base(name) == npmManifest && installedName(path.Dir(name)) != ""
}

func (inv *inventory) readNPM(name string) *pkg {
	// A map keeps keys exact, as npm does: a struct would also take "Version".
	var fields map[string]json.RawMessage
	content, _ := inv.manifest(name)
	if json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &fields) != nil {
		inv.cut("a manifest is malformed or over 1 MiB", name)
	}
	p := newPackage(osv.NPM, cmp.Or(field[string](fields["name"]), installedName(path.Dir(name))), field[string](fields["version"]), name)
	p.License = cmp.Or(license.Normalize(npmLicenses(fields["license"])...), license.Normalize(npmLicenses(fields["licenses"])...))
	for _, key := range []string{"dependencies", "optionalDependencies", "peerDependencies"} {
		p.wants = append(p.wants, slices.Sorted(maps.Keys(field[map[string]json.RawMessage](fields[key])))...)
	}
	return p
}

// field returns a value, or the zero value if it is absent or of another type.
func field[T any](raw json.RawMessage) (value T) {
	_ = json.Unmarshal(raw, &value)
	return value
}

// npmLicenses reads a string, and the legacy forms: {"type": …}, and a list of either.
func npmLicenses(raw json.RawMessage) []string {
	items := field[[]json.RawMessage](raw)
	if items == nil {
		items = []json.RawMessage{raw}
	}
	var names []string
	for _, item := range items {
		names = append(names, cmp.Or(field[string](item), field[struct{ Type string }](item).Type))
	}
	return names
}
