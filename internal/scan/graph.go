package scan

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/scan/internal/osv"
)

// describe fills in the target, the components and the edges among them.
func (inv *inventory) describe(facts *Facts, in Input, own *ownFiles) {
	self := cmp.Or(own.self, &pkg{})
	if self.Ecosystem == osv.Go {
		in.Name = self.Name // advisories name the module
	}
	target := newPackage(in.Ecosystem, cmp.Or(in.Name, self.Name, "unnamed"), cmp.Or(in.Version, self.Version), self.Path)
	if target.License = self.License; target.License == "" {
		target.License = inv.projectLicense(path.Join(in.Own, "pyproject.toml"))
	}

	isTarget := func(p *pkg) bool { return p.PURL == target.PURL || p.PURL == self.PURL && p.Path == self.Path }
	r := newResolver(inv.tree, inv.packages)
	components := map[string]*Component{target.PURL: &target.Component}
	for _, p := range slices.Concat([]*pkg{self}, inv.packages) {
		c := &target.Component
		if !isTarget(p) {
			c = cmp.Or(components[p.PURL], &p.Component)
			components[p.PURL] = c
		}
		for _, name := range p.wants {
			if found := r.resolve(p, name); found != nil && isTarget(found) {
				c.DependsOn = append(c.DependsOn, target.PURL)
			} else if found != nil {
				c.DependsOn = append(c.DependsOn, found.PURL)
			}
		}
	}
	adoptOrphans(&target.Component, components)
	for _, c := range components {
		slices.Sort(c.DependsOn)
		c.DependsOn = slices.DeleteFunc(slices.Compact(c.DependsOn), func(purl string) bool { return purl == c.PURL })
	}
	var manifest []byte
	if facts.Manifest = own.manifest.name; facts.Manifest != "" && (self.Ecosystem != osv.Go || facts.Manifest == "go.mod") {
		manifest, _ = inv.manifest(own.manifest.path)
	}
	trace(&target.Component, components, nameLines(string(manifest)))

	facts.Target = target.Component
	delete(components, target.PURL)
	for _, purl := range slices.Sorted(maps.Keys(components)) {
		facts.Components = append(facts.Components, *components[purl])
	}
}

// adoptOrphans makes what nothing asks for a dependency of the target: it is
// installed all the same, by a requirements file or inside a package.
func adoptOrphans(target *Component, components map[string]*Component) {
	wanted := map[string]bool{}
	for _, c := range components {
		for _, purl := range c.DependsOn {
			wanted[purl] = wanted[purl] || purl != c.PURL
		}
	}
	for purl := range components {
		if !wanted[purl] {
			target.DependsOn = append(target.DependsOn, purl)
		}
	}
}

// trace sets Via and Line, by the shortest way from the target.
func trace(target *Component, components map[string]*Component, lines map[string]int) {
	seen := map[string]bool{target.PURL: true}
	for queue := []*Component{target}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for _, purl := range parent.DependsOn {
			if seen[purl] {
				continue
			}
			c := components[purl]
			if seen[purl], queue = true, append(queue, c); parent == target {
				c.Line = lines[looseName(c.Name)]
			} else {
				c.Via, c.Line = cmp.Or(parent.Via, parent.Name), parent.Line
			}
		}
	}
}

// nameLines returns the line of each name in a manifest of any kind: its first
// place after dependencies are mentioned, or else its first.
func nameLines(manifest string) map[string]int {
	before, after := map[string]int{}, map[string]int{}
	into, number := before, 0
	for line := range strings.Lines(manifest) {
		if number++; strings.Contains(line, "ependencies") || strings.HasPrefix(line, "Requires-Dist") {
			into = after
		}
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"',:;<>=!~[](){}", r) }) {
			if name := looseName(word); into[name] == 0 {
				into[name] = number
			}
		}
	}
	maps.Copy(before, after)
	return before
}

func looseName(name string) string { return osv.CanonicalName(osv.PyPI, name) }

// A resolver finds the installed package that a name means to another.
type resolver struct {
	tree    *tree
	byPath  map[string]*pkg // npm packages, by their manifests
	byPlace map[place]*pkg
	byName  map[place]*pkg // in an ecosystem; nil where versions differ
}

type place struct{ where, name string }

func newResolver(t *tree, packages []*pkg) resolver {
	r := resolver{t, map[string]*pkg{}, map[place]*pkg{}, map[place]*pkg{}}
	for _, p := range packages {
		name := osv.CanonicalName(p.Ecosystem, p.Name)
		if p.Ecosystem == osv.NPM {
			r.byPath[p.Path] = p
		} else {
			r.byPlace[place{site(p), name}] = p
		}
		key := place{p.Ecosystem, name}
		if other, seen := r.byName[key]; !seen {
			r.byName[key] = p
		} else if other != nil && other.Version != p.Version {
			r.byName[key] = nil
		}
	}
	return r
}

// site is the program or the folder that a Go or Python package shares with its dependencies.
func site(p *pkg) string {
	if p.Ecosystem == osv.Go {
		return p.Path
	}
	return path.Dir(path.Dir(p.Path))
}

func (r resolver) resolve(from *pkg, name string) *pkg {
	if from.Ecosystem != osv.NPM {
		return cmp.Or(r.byPlace[place{site(from), name}], r.byName[place{from.Ecosystem, name}])
	}
	for dir := from.Path; dir != "."; {
		dir = dir[:max(0, strings.LastIndexByte(dir, '/'))]
		dir = cmp.Or(dir, ".")
		if p := r.installedAt(path.Join(dir, npmFolder, name)); p != nil {
			return p
		}
	}
	return r.byName[place{osv.NPM, name}] // it may be behind several links
}

// installedAt returns the npm package in a folder, or behind it if it is a link, as in the layouts of pnpm and Bun.
func (r resolver) installedAt(dir string) *pkg {
	if p := r.byPath[path.Join(dir, npmManifest)]; p != nil || !r.tree.isDir(path.Dir(dir)) {
		return p
	}
	link, err := r.tree.files.ReadLink(dir)
	if err != nil {
		return nil
	}
	return r.byPath[path.Join(path.Dir(dir), link, npmManifest)]
}
