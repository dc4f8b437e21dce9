// Package manifest reads and edits a package.json, and finds the workspaces of a monorepo.
package manifest

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/rootfs/internal/part"
)

// A Manifest is a package.json. Its fields are read one by one, since npm
// tolerates many that have the wrong type.
type Manifest map[string]json.RawMessage

// Read returns the manifest in dir.
func Read(files fs.FS, dir string) (Manifest, error) {
	name := path.Join(dir, "package.json")
	content, err := part.ReadText(files, name)
	if err != nil {
		return nil, err
	}
	var m Manifest
	if err := json.Unmarshal(content, &m); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return m, nil
}

// Text returns a field, or "" if that is no string.
func (m Manifest) Text(field string) string {
	var s string
	_ = json.Unmarshal(m[field], &s)
	return s
}

// Table returns the strings in a field that is an object.
func (m Manifest) Table(field string) map[string]string {
	var t map[string]string
	_ = json.Unmarshal(m[field], &t)
	return t
}

// Set replaces a field with strings, or with lists and tables of them.
func (m Manifest) Set(field string, value any) {
	m[field], _ = json.Marshal(value) // which cannot fail for those
}

// Bins returns the files of a package's programs by name, from any of the four
// forms that npm knows.
func (m Manifest) Bins(files fs.FS) map[string]string {
	bins := m.ListedBins()
	dir := m.Table("directories")["bin"]
	if dir != "" && len(bins) == 0 {
		// A missing folder has none.
		_ = fs.WalkDir(files, path.Join(".", path.Join("/", dir)), func(name string, e fs.DirEntry, err error) error {
			if err == nil && !e.IsDir() && !strings.Contains("/"+name, "/.") {
				addBin(bins, name, name)
			}
			return nil
		})
	}
	return bins
}

// ListedBins returns the programs that the field bin gives, in any of its three forms.
func (m Manifest) ListedBins() map[string]string {
	listed := m.Table("bin")
	if only := m.Text("bin"); only != "" {
		listed = map[string]string{m.Text("name"): only}
	}
	bins := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		addBin(bins, name, listed[name])
	}
	var paths []string
	_ = json.Unmarshal(m["bin"], &paths)
	for _, file := range paths {
		addBin(bins, file, file)
	}
	return bins
}

func addBin(bins map[string]string, name, file string) {
	file = path.Join("/", strings.ReplaceAll(file, `\`, "/"))[1:]
	if file != "" {
		bins[path.Base(strings.NewReplacer(`\`, "/", ":", "/").Replace(name))] = file
	}
}

// dependencyFields are in rising order of precedence.
var dependencyFields = []string{"devDependencies", "peerDependencies", "dependencies", "optionalDependencies"}

// Dependencies returns what a package asks for, by name; with dev, to be built too.
func (m Manifest) Dependencies(dev bool) map[string]string {
	all := map[string]string{}
	for i, field := range dependencyFields {
		if dev || i > 0 {
			maps.Copy(all, m.Table(field))
		}
	}
	return all
}

// DropDependencies takes out of some fields the dependencies that unwanted holds for.
func (m Manifest) DropDependencies(fields []string, unwanted func(name, spec string) bool) {
	for _, field := range fields {
		table := m.Table(field)
		before := len(table)
		maps.DeleteFunc(table, unwanted)
		if len(table) < before {
			m.Set(field, table)
		}
	}
}

// pathSpec matches a dependency that is a path, which is in one of its two groups.
var pathSpec = lazy.Regexp(`(?s)^(?:file|link|portal|git\+file):(.*)|^((?:[./]|~/).*)`)

// CheckPaths fails if the package in dir depends on a path outside the target.
func (m Manifest) CheckPaths(dir string, dev bool) error {
	for name, spec := range m.Dependencies(dev) {
		match := pathSpec().FindStringSubmatch(spec)
		if match == nil {
			continue
		}
		to := match[1] + match[2]
		if path.IsAbs(to) || strings.HasPrefix(to, "~") || !fs.ValidPath(path.Join(dir, to)) {
			return fmt.Errorf("the dependency %s is %q, which is not a path inside the target", name, spec)
		}
	}
	return nil
}

// Mentions returns the names of the dependencies that are given by an address, by a part of that address.
func (m Manifest) Mentions() map[string]string {
	mentions := map[string]string{}
	for name, spec := range m.Dependencies(true) {
		if !strings.Contains(spec, "/") || strings.HasPrefix(spec, "npm:") {
			continue
		}
		// What is left is in every URL that npm may make of it.
		spec, _, _ = strings.Cut(spec, "#")
		spec = strings.TrimSuffix(spec[strings.LastIndexAny(spec, ":@")+1:], ".git")
		if len(spec) > 2 {
			mentions[spec] = name
		}
	}
	return mentions
}

// HasDependencies reports whether the project in dir has anything to install.
func HasDependencies(files fs.FS, dir string) bool {
	m, err := Read(files, dir)
	return err == nil && (len(m.Dependencies(false)) > 0 || m["workspaces"] != nil)
}
