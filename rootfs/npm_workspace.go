package rootfs

import (
	"encoding/json"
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
func readMonorepo(files fs.FS) monorepo {
	var pnpm struct {
		Packages []string
		Catalog  map[string]string
		Catalogs map[string]map[string]string
	}
	const maxSettings, maxPatterns, maxDepth = 256 << 10, 256, 6
	if content, err := readHead(files, "pnpm-workspace.yaml", maxSettings); err == nil {
		_ = yaml.Unmarshal(content, &pnpm) // what cannot be read names no workspace
	}
	root, _ := readManifest(files, ".")
	var listed struct{ Packages []string }
	if json.Unmarshal(root["workspaces"], &listed.Packages) != nil {
		_ = json.Unmarshal(root["workspaces"], &listed)
	}
	r := monorepo{members: map[string]manifest{}, catalogs: map[string]map[string]string{"": pnpm.Catalog, "default": pnpm.Catalog}}
	maps.Copy(r.catalogs, pnpm.Catalogs)

	var patterns, excluded []string
	all := slices.Concat(listed.Packages, pnpm.Packages)
	for _, pattern := range all[:min(len(all), maxPatterns)] {
		list := &patterns
		if rest, negated := strings.CutPrefix(pattern, "!"); negated {
			list, pattern = &excluded, rest
		}
		if len(*list) < maxPatterns {
			*list = append(*list, plainGlobs(path.Join("/", pattern), maxDepth)...)
		}
	}
	if len(patterns) == 0 {
		return r
	}
	// A walk follows no link, as a glob would.
	_ = fs.WalkDir(files, ".", func(dir string, e fs.DirEntry, err error) error { // which returns only what this does
		if err != nil || !e.IsDir() || dir == "." {
			return nil
		}
		if e.Name() == "node_modules" || strings.Count(dir, "/") >= maxDepth {
			return fs.SkipDir
		}
		if matchesAny(patterns, dir) && !matchesAny(excluded, dir) {
			if m, err := readManifest(files, dir); err == nil && m != nil {
				r.members[dir] = m
			}
		}
		return nil
	})
	return r
}

// plainGlobs spells out each "**" of an absolute pattern, as relative patterns of at most depth levels.
func plainGlobs(pattern string, depth int) []string {
	const maxStars = 2
	before, after, found := strings.Cut(pattern+"/", "/**/")
	if !found || strings.Count(pattern, "**") > maxStars {
		return []string{pattern[1:]}
	}
	var globs []string
	for levels := range depth + 1 {
		globs = append(globs, plainGlobs(path.Join("/", before, strings.Repeat("*/", levels), after), depth-levels)...)
	}
	return globs
}

func isWorkspace(files fs.FS, dir string) bool { return readMonorepo(files).members[dir] != nil }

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
