package rootfs

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A monorepo is a repository whose packages depend on each other by name.
type monorepo struct {
	members  map[string]manifest          // by folder
	catalogs map[string]map[string]string // pnpm's shared versions; "" is the default
}

// readMonorepo returns the workspaces that npm, Yarn or pnpm would find in files.
func readMonorepo(files fs.FS) (monorepo, error) {
	var pnpm struct {
		Packages []string
		Catalog  map[string]string
		Catalogs map[string]map[string]string
	}
	const settings, maxSettings, maxPatterns = "pnpm-workspace.yaml", 256 << 10, 16 << 10
	content, _ := readHead(files, settings, maxSettings+1) // what cannot be read names no workspace
	if len(content) > maxSettings {
		return monorepo{}, fmt.Errorf("%s is over the limit of %d bytes", settings, maxSettings)
	}
	_ = yaml.Unmarshal(content, &pnpm)
	root, _ := readManifest(files, ".")
	var listed struct{ Packages []string }
	if json.Unmarshal(root["workspaces"], &listed.Packages) != nil {
		_ = json.Unmarshal(root["workspaces"], &listed)
	}
	r := monorepo{members: map[string]manifest{}, catalogs: map[string]map[string]string{"": pnpm.Catalog, "default": pnpm.Catalog}}
	maps.Copy(r.catalogs, pnpm.Catalogs)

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

func isWorkspace(files fs.FS, dir string) (bool, error) {
	if !isFile(files, path.Join(dir, "package.json")) {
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

// forNPM returns a manifest that npm can install: without what only pnpm and Yarn
// understand and, unless dev is set, without what only a build needs. npm resolves
// even the dependencies that it omits, and any of them may be private.
func (r monorepo) forNPM(original manifest, dev bool) manifest {
	m := manifest{}
	maps.Copy(m, original)
	delete(m, "devEngines")
	if !dev {
		delete(m, "devDependencies")
	}
	for _, field := range dependencyFields {
		table := m.table(field)
		for name, spec := range table {
			switch protocol, rest, found := strings.Cut(spec, ":"); {
			case !found:
			case protocol == "workspace":
				table[name] = "*"
			case protocol == "catalog":
				table[name] = r.catalogs[rest][name]
			case protocol == "link" || protocol == "portal":
				table[name] = "file:" + rest
			}
		}
		if table != nil {
			m.set(field, table)
		}
	}
	return m
}
