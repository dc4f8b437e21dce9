package npm

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
)

// A monorepo is a repository whose packages depend on each other by name.
type monorepo struct {
	members map[string]manifest // by folder
}

// readMonorepo returns the workspaces that npm, Yarn or pnpm would find in files.
func readMonorepo(files fs.FS) (monorepo, error) {
	var pnpm struct{ Packages []string }
	const settings = npm.PNPMWorkspace
	const maxPatterns = 16 << 10
	content, _ := part.ReadHead(files, settings, maxClientSettings+1) // what cannot be read names no workspace
	if len(content) > maxClientSettings {
		return monorepo{}, fmt.Errorf("%s is over the limit of %d bytes", settings, maxClientSettings)
	}
	_ = yaml.Unmarshal(content, &pnpm)
	root, _ := readManifest(files, ".")
	var listed struct{ Packages []string }
	if json.Unmarshal(root["workspaces"], &listed.Packages) != nil {
		_ = json.Unmarshal(root["workspaces"], &listed)
	}
	r := monorepo{members: map[string]manifest{}}

	var included, excluded globs
	size := 0
	for _, pattern := range slices.Concat(listed.Packages, pnpm.Packages) {
		if size += max(len(pattern), 1); size > maxPatterns {
			return monorepo{}, fmt.Errorf("the patterns of its workspaces are over the limit of %d bytes", maxPatterns)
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
func (r monorepo) findMembers(files fs.FS, dir string, included, excluded globs) {
	if included.failed() {
		return
	}
	entries, _ := fs.ReadDir(files, dir) // what cannot be read holds no workspace
	for _, e := range entries {
		if !e.IsDir() || e.Name() == "node_modules" {
			continue
		}
		inner, in, out := path.Join(dir, e.Name()), included.enter(e.Name()), excluded.enter(e.Name())
		if in.matched() && !out.matched() {
			if m, err := readManifest(files, inner); err == nil && m != nil {
				r.members[inner] = m
			}
		}
		r.findMembers(files, inner, in, out)
	}
}

func IsWorkspace(files fs.FS, dir string) (bool, error) {
	if !part.IsFile(files, path.Join(dir, "package.json")) {
		return false, nil
	}
	r, err := readMonorepo(files)
	return r.members[dir] != nil, err
}

// needed returns the workspace in dir and those that it depends on, each after its
// own dependencies. The root needs them all.
func (r monorepo) needed(dir string, dev bool) []string {
	byName := map[string]string{}
	dirs := slices.Sorted(maps.Keys(r.members))
	for _, dir := range dirs {
		byName[r.members[dir].text("name")] = dir
	}
	var order []string
	seen := map[string]bool{"": true}
	var visit func(dir string)
	visit = func(dir string) {
		if seen[dir] {
			return
		}
		seen[dir] = true
		for _, name := range slices.Sorted(maps.Keys(r.members[dir].dependencies(dev))) {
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
func (r monorepo) has(name string) bool {
	for _, m := range r.members {
		if m.text("name") == name {
			return true
		}
	}
	return false
}

// narrow makes the root's manifest ask for only some of the workspaces.
func (r monorepo) narrow(root manifest, dirs []string) {
	// The root holds the tools that build its workspaces, and often lists them all.
	root.dropDependencies(dependencyFields, func(name, _ string) bool { return r.has(name) })
	// Yarn and Bun keep more settings in an object around the list.
	var settings manifest
	if json.Unmarshal(root["workspaces"], &settings) == nil && settings != nil {
		settings.set("packages", dirs)
		root.set("workspaces", settings)
	} else if root["workspaces"] != nil {
		root.set("workspaces", dirs)
	}
}
