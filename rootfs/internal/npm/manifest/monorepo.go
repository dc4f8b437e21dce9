package manifest

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
)

// A Monorepo is a repository whose packages depend on each other by name.
type Monorepo struct {
	Members map[string]Manifest // by folder
}

// ReadMonorepo returns the workspaces that npm, Yarn or pnpm would find in files.
func ReadMonorepo(files fs.FS) (Monorepo, error) {
	var pnpm struct{ Packages []string }
	const settings = client.PNPMWorkspace
	const maxPatterns = 16 << 10
	content, _ := part.ReadHead(files, settings, client.MaxSettings+1) // what cannot be read names no workspace
	if len(content) > client.MaxSettings {
		return Monorepo{}, fmt.Errorf("%s is over the limit of %d bytes", settings, client.MaxSettings)
	}
	_ = yaml.Unmarshal(content, &pnpm)
	root, _ := Read(files, ".")
	var listed struct{ Packages []string }
	if json.Unmarshal(root["workspaces"], &listed.Packages) != nil {
		_ = json.Unmarshal(root["workspaces"], &listed)
	}
	r := Monorepo{Members: map[string]Manifest{}}

	var included, excluded globs
	size := 0
	for _, pattern := range slices.Concat(listed.Packages, pnpm.Packages) {
		size += max(len(pattern), 1)
		if size > maxPatterns {
			return Monorepo{}, fmt.Errorf("the patterns of its workspaces are over the limit of %d bytes", maxPatterns)
		}
		if rest, negated := strings.CutPrefix(pattern, "!"); negated {
			excluded.add(rest)
		} else {
			included.add(pattern)
		}
	}
	r.findMembers(files, ".", included, excluded)
	return r, nil
}

// findMembers adds the workspaces under dir, up to which the globs have matched. It follows no link.
func (r Monorepo) findMembers(files fs.FS, dir string, included, excluded globs) {
	if included.failed() {
		return
	}
	entries, _ := fs.ReadDir(files, dir) // what cannot be read holds no workspace
	for _, e := range entries {
		if !e.IsDir() || e.Name() == "node_modules" {
			continue
		}
		inner := path.Join(dir, e.Name())
		in := included.enter(e.Name())
		out := excluded.enter(e.Name())
		if in.matched() && !out.matched() {
			if m, err := Read(files, inner); err == nil && m != nil {
				r.Members[inner] = m
			}
		}
		r.findMembers(files, inner, in, out)
	}
}

// IsWorkspace reports whether dir is a workspace of the monorepo at the top of files.
func IsWorkspace(files fs.FS, dir string) (bool, error) {
	if !part.IsFile(files, path.Join(dir, "package.json")) {
		return false, nil
	}
	r, err := ReadMonorepo(files)
	return r.Members[dir] != nil, err
}

// Needed returns the workspace in dir and those that it depends on, each after its
// own dependencies. The root needs them all.
func (r Monorepo) Needed(dir string, dev bool) []string {
	byName := map[string]string{}
	dirs := slices.Sorted(maps.Keys(r.Members))
	for _, dir := range dirs {
		byName[r.Members[dir].Text("name")] = dir
	}
	var order []string
	seen := map[string]bool{"": true}
	var visit func(dir string)
	visit = func(dir string) {
		if seen[dir] {
			return
		}
		seen[dir] = true
		for _, name := range slices.Sorted(maps.Keys(r.Members[dir].Dependencies(dev))) {
			visit(byName[name])
		}
		order = append(order, dir)
	}
	if dir != "." {
		dirs = []string{dir}
	}
	for _, dir := range dirs {
		visit(dir)
	}
	return order
}

// has reports whether a workspace has a name.
func (r Monorepo) has(name string) bool {
	for _, m := range r.Members {
		if m.Text("name") == name {
			return true
		}
	}
	return false
}

// DropProtocol lets npm install a monorepo that is written for another client and does not say which.
// A name that is no workspace's keeps its "workspace:", so that it does not become a stranger's package.
func (r Monorepo) DropProtocol(m Manifest) {
	for _, field := range dependencyFields {
		table := m.Table(field)
		for name, spec := range table {
			if strings.HasPrefix(spec, "workspace:") && r.has(name) {
				table[name] = client.AnyVersion
				m.Set(field, table)
			}
		}
	}
}

// Narrow makes the root's manifest ask for only some of the workspaces.
func (r Monorepo) Narrow(root Manifest, dirs []string) {
	// The root holds the tools that build its workspaces, and often lists them all.
	root.DropDependencies(dependencyFields, func(name, _ string) bool { return r.has(name) })
	// Yarn and Bun keep more settings in an object around the list.
	var settings Manifest
	if json.Unmarshal(root["workspaces"], &settings) == nil && settings != nil {
		settings.Set("packages", dirs)
		root.Set("workspaces", settings)
	} else if root["workspaces"] != nil {
		root.Set("workspaces", dirs)
	}
}
