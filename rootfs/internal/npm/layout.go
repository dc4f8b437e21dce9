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
	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
)

// This file lays out what a client is given to install, and undoes that afterwards.

// localTarball is the name, for the client, of a package that is in no registry.
const localTarball = "package.tgz"

// dependentProject returns a project that is nothing but its dependencies.
func dependentProject(dependencies map[string]string) (part.FileSet, error) {
	files := part.NewFileSet()
	return files, files.AddJSON("package.json", map[string]map[string]string{"dependencies": dependencies})
}

// underModules returns a project that depends on the target, as the one that a launcher makes does.
func (n npmPlan) underModules() (part.FileSet, error) {
	if err := n.manifest.checkPaths(".", false); err != nil {
		return nil, fault.Input("%w", part.Inert(err))
	}
	dependencies, err := n.companions()
	if err != nil {
		return nil, err
	}
	// By its name and version, since a client then goes by the registry's listing and its own rule for a shrinkwrap.
	if n.Code.Name != "" {
		dependencies[n.name] = n.Version
		return dependentProject(dependencies)
	}
	packed, err := part.HostFile(n.Archive)
	if err != nil {
		return nil, err
	}
	dependencies[n.name] = "file:" + localTarball
	input, err := dependentProject(dependencies)
	input.Add(localTarball, packed)
	return input, err
}

// companions returns the packages that the entry installs beside the target, as dependencies.
func (n npmPlan) companions() (map[string]string, error) {
	dependencies := map[string]string{}
	for _, spec := range n.entry.Packages {
		p, err := parseNPMSpec(spec)
		if err != nil {
			return nil, err
		}
		dependencies[p.name] = p.spec(n.client.Client)
	}
	return dependencies, nil
}

// checkRivalPrograms fails if a package beside the target has a program of the same name, which could start in its place.
func (n npmPlan) checkRivalPrograms(app part.FileSet) error {
	companions, err := n.companions()
	if err != nil {
		return err
	}
	delete(companions, n.name)
	for _, name := range slices.Sorted(maps.Keys(companions)) {
		dir := followLink("node_modules/"+name, app["/node_modules/"+name].Link)
		var m manifest
		_ = json.Unmarshal(app.Read("/"+dir+"/package.json"), &m) // the client has read it
		rivals := m.listedBins()
		binDir := m.table("directories")["bin"]
		for _, program := range slices.Sorted(maps.Keys(n.manifest.bins(n.Files))) {
			if rivals[program] != "" || binDir != "" && app.Has(path.Join("/", dir, binDir, program)) {
				problem := fmt.Errorf("both %s and %s have a program %s, and either could start", n.name, name, program)
				return &part.MismatchError{Problem: part.Inert(problem).Error(), Remedy: "take one of them out of the entry"}
			}
		}
	}
	return nil
}

// projectFields are those of a manifest that count only at the top of a project, and so not in a package.
var projectFields = []string{
	"overrides", "resolutions", "pnpm", "patchedDependencies", "packageExtensions", "packageManager", "workspaces",
}

// inPlace returns the target's files as a client is to install its dependencies among them.
func (n npmPlan) inPlace(original part.FileSet) (part.FileSet, error) {
	input := maps.Clone(original)
	for _, name := range npm.SettingsFiles {
		input.Remove("/" + name)
	}
	for _, name := range npm.LockFiles() {
		counts := slices.Contains(n.client.LockFiles(), name) && (!n.asPackage || name == npm.Shrinkwrap)
		if !counts {
			input.Remove("/" + name)
		}
	}
	for _, dir := range n.manifestFolders() {
		m, err := n.editedManifest(dir)
		if err == nil {
			err = m.checkPaths(dir, n.dev)
		}
		if err != nil {
			return nil, fault.Input("%w", part.Inert(err))
		}
		if err := input.AddJSON(path.Join(dir, "package.json"), m); err != nil {
			return nil, err
		}
	}
	return input, nil
}

// manifestFolders returns the top folder and the workspaces that are installed.
func (n npmJob) manifestFolders() []string {
	if n.asPackage {
		return []string{"."}
	}
	return append([]string{"."}, n.repo.needed(n.dir, n.dev)...)
}

// editedManifest returns the manifest in dir as the client is to see it. No edit changes the version of what is installed.
func (n npmPlan) editedManifest(dir string) (manifest, error) {
	m := manifest{}
	given, _ := readManifest(n.Files, dir) // a pnpm monorepo needs none at its top
	maps.Copy(m, given)
	// With this a client would refuse the cell's runtime, or download another.
	delete(m, "devEngines")
	if !n.dev {
		// Clients resolve even what they omit, and Yarn 2 omits nothing. A version from a registry
		// stays for the others, since a dependency that can share it is given that one.
		m.dropDependencies([]string{"devDependencies"}, func(_, spec string) bool {
			protocol, _, _ := strings.Cut(spec, ":")
			fromRegistry := !strings.ContainsAny(spec, ":/") || protocol == "npm" || protocol == "catalog"
			return n.client.IsBerry() || !fromRegistry
		})
	}
	if n.client.Name == launcher.NPM {
		n.translateWorkspaces(m)
	}

	switch {
	case n.asPackage:
		maps.DeleteFunc(m, func(field string, _ json.RawMessage) bool { return slices.Contains(projectFields, field) })
		dependencies, err := n.companions()
		if err != nil {
			return nil, err
		}
		maps.Copy(dependencies, m.table("dependencies"))
		m.set("dependencies", dependencies)
	case dir == "." && n.dir != "." && n.client.Name != launcher.PNPM: // which has a filter for this
		n.repo.narrow(m, n.repo.needed(n.dir, n.dev))
	}
	return m, nil
}

// translateWorkspaces lets npm install a monorepo that is written for another client and does not say which.
// A name that is no workspace's stays as it is, so that it does not become a stranger's package.
func (n npmJob) translateWorkspaces(m manifest) {
	for _, field := range dependencyFields {
		table := m.table(field)
		for name, spec := range table {
			if strings.HasPrefix(spec, "workspace:") && n.repo.has(name) && !n.asPackage {
				table[name] = anyVersion
				m.set(field, table)
			}
		}
	}
}

// restore puts back what the client was given in place of the target's own files, unless
// a script has changed it since the download, and takes out the client's own records.
func (n npmPlan) restore(app, downloaded, original part.FileSet) {
	names := slices.Concat(npm.SettingsFiles, npm.LockFiles())
	if n.asDependency {
		names = append(names, localTarball)
	} else {
		for _, dir := range append(slices.Collect(maps.Keys(n.repo.members)), ".") {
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
	for _, name := range npm.Bookkeeping {
		if !original.Has("/" + name) {
			app.Remove("/" + name)
		}
	}
}
