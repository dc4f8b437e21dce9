package npm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/npm/manifest"
	"proofcell/rootfs/internal/part"
)

// This file lays out what a client is given to install, and undoes that afterwards.

// localTarball is the name, for the client, of a package that is in no registry.
const localTarball = "package.tgz"

// layOut returns the project that a client is to install.
func layOut(t target, c client.Client, original part.FileSet) (part.FileSet, error) {
	companions := map[string]string{}
	for _, s := range t.companions {
		companions[s.name] = s.dependency(c.Name)
	}
	if t.asDependency {
		return underModules(t, companions)
	}
	input := maps.Clone(original)
	for _, name := range slices.Concat(client.SettingsFiles, client.LockFiles()) {
		counts := slices.Contains(c.LockFiles(), name) && (!t.asPackage || name == client.Shrinkwrap)
		if !counts {
			input.Remove("/" + name)
		}
	}
	dirs := []string{"."}
	if !t.asPackage {
		dirs = append(dirs, t.repo.Needed(t.dir, t.dev)...)
	}
	for _, dir := range dirs {
		m := editedManifest(t, c, dir, companions)
		if err := m.CheckPaths(dir, t.dev); err != nil {
			return nil, fault.Input("%w", part.Inert(err))
		}
		if err := input.AddJSON(path.Join(dir, "package.json"), m); err != nil {
			return nil, err
		}
	}
	return input, nil
}

// underModules returns a project that depends on the target and on more, as the one that a launcher makes does.
func underModules(t target, dependencies map[string]string) (part.FileSet, error) {
	if err := t.manifest.CheckPaths(".", false); err != nil {
		return nil, fault.Input("%w", part.Inert(err))
	}
	// By its name and version, since a client then goes by the registry's listing and its own rule for a shrinkwrap.
	if t.code.Name != "" {
		dependencies[t.name] = t.code.Version
		return dependentProject(dependencies), nil
	}
	dependencies[t.name] = "file:" + localTarball
	input := dependentProject(dependencies)
	packed, err := part.HostFile(t.code.Archive)
	input.Add(localTarball, packed)
	return input, err
}

// dependentProject returns a project that is nothing but its dependencies.
func dependentProject(dependencies map[string]string) part.FileSet {
	files := part.NewFileSet()
	_ = files.AddJSON("package.json", map[string]any{"dependencies": dependencies}) // of strings, which cannot fail
	return files
}

// projectFields are those of a manifest that count only at the top of a project, and so not in a package.
var projectFields = []string{
	"overrides", "resolutions", "pnpm", "patchedDependencies", "packageExtensions", "packageManager", "workspaces",
}

// editedManifest returns the manifest in dir as the client is to see it. No edit changes the version of what is installed.
func editedManifest(t target, c client.Client, dir string, companions map[string]string) manifest.Manifest {
	m := manifest.Manifest{}
	given, _ := manifest.Read(t.code.Files, dir) // a pnpm monorepo needs none at its top
	maps.Copy(m, given)
	// With this a client would refuse the cell's runtime, or download another.
	delete(m, "devEngines")
	if !t.dev {
		// Clients resolve even what they omit, and Yarn 2 omits nothing. A version from a registry
		// stays for the others, since a dependency that can share it is given that one.
		m.DropDependencies([]string{"devDependencies"}, func(_, spec string) bool {
			protocol, _, _ := strings.Cut(spec, ":")
			fromRegistry := !strings.ContainsAny(spec, ":/") || protocol == "npm" || protocol == "catalog"
			return c.IsBerry() || !fromRegistry
		})
	}
	if t.asPackage {
		maps.DeleteFunc(m, func(field string, _ json.RawMessage) bool { return slices.Contains(projectFields, field) })
		maps.Copy(companions, m.Table("dependencies"))
		m.Set("dependencies", companions)
		return m
	}
	if c.Name == launcher.NPM {
		t.repo.DropProtocol(m)
	}
	if dir == "." && t.dir != "." && c.Name != launcher.PNPM { // which has a filter for this
		t.repo.Narrow(m, t.repo.Needed(t.dir, t.dev))
	}
	return m
}

// packageDir returns the folder in the app of an installed package, given where it links to if it is a link.
func packageDir(name, link string) string {
	dir := "node_modules/" + name
	if link == "" {
		return dir
	}
	return path.Join("/", path.Dir(dir), link)[1:]
}

// checkRivalPrograms fails if a package beside the target has a program of the same name, which could start in its place.
func checkRivalPrograms(t target, app part.FileSet) error {
	for _, rival := range t.companions {
		if rival.name == t.name {
			continue
		}
		dir := packageDir(rival.name, app["/node_modules/"+rival.name].Link)
		var m manifest.Manifest
		_ = json.Unmarshal(app.Read("/"+dir+"/package.json"), &m) // the client has read it
		listed := m.ListedBins()
		binDir := m.Table("directories")["bin"]
		for _, program := range slices.Sorted(maps.Keys(t.manifest.Bins(t.code.Files))) {
			if listed[program] != "" || binDir != "" && app.Has(path.Join("/", dir, binDir, program)) {
				problem := fmt.Errorf("both %s and %s have a program %s, and either could start", t.name, rival.name, program)
				return &part.MismatchError{Problem: part.Inert(problem).Error(), Remedy: "take one of them out of the entry"}
			}
		}
	}
	return nil
}

// restore puts back what the client was given in place of the target's own files, unless
// a script has changed it since the download, and takes out the client's own records.
func restore(t target, app, downloaded, original part.FileSet) {
	names := slices.Concat(client.SettingsFiles, client.LockFiles())
	if t.asDependency {
		names = append(names, localTarball)
	} else {
		for _, dir := range append(slices.Collect(maps.Keys(t.repo.Members)), ".") {
			names = append(names, path.Join(dir, "package.json"))
		}
	}
	for _, name := range names {
		name = "/" + name
		inFolder := app[path.Dir(name)].Mode.IsDir() && !app[name].Mode.IsDir()
		if !inFolder || !bytes.Equal(app.Read(name), downloaded.Read(name)) {
			continue
		}
		delete(app, name)
		if original.Has(name) {
			app[name] = original[name]
		}
	}
	for _, name := range client.Bookkeeping {
		if !original.Has("/" + name) {
			app.Remove("/" + name)
		}
	}
}
