package npm

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/rootfs/internal/part"
)

// A manifest is a package.json. Its fields are read one by one, since npm
// tolerates many that have the wrong type.
type manifest map[string]json.RawMessage

func readManifest(files fs.FS, dir string) (manifest, error) {
	name := path.Join(dir, "package.json")
	content, err := part.ReadText(files, name)
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(content, &m); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return m, nil
}

func (m manifest) text(field string) string {
	var s string
	_ = json.Unmarshal(m[field], &s)
	return s
}

func (m manifest) table(field string) map[string]string {
	var t map[string]string
	_ = json.Unmarshal(m[field], &t)
	return t
}

func (m manifest) set(field string, value any) {
	m[field], _ = json.Marshal(value) // of texts and manifests, which cannot fail
}

// bins returns the files of a package's programs by name, from any of the four
// forms that npm knows.
func (m manifest) bins(files fs.FS) map[string]string {
	bins := m.listedBins()
	if dir := m.table("directories")["bin"]; dir != "" && len(bins) == 0 {
		_ = fs.WalkDir(files, path.Join(".", path.Join("/", dir)), func(name string, e fs.DirEntry, err error) error { // a missing folder has none
			if err == nil && !e.IsDir() && !strings.Contains("/"+name, "/.") {
				addBin(bins, name, name)
			}
			return nil
		})
	}
	return bins
}

// listedBins returns the programs that the field bin gives, in any of its three forms.
func (m manifest) listedBins() map[string]string {
	listed := m.table("bin")
	if only := m.text("bin"); only != "" {
		listed = map[string]string{m.text("name"): only}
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
	if file = path.Join("/", strings.ReplaceAll(file, `\`, "/"))[1:]; file != "" {
		bins[path.Base(strings.NewReplacer(`\`, "/", ":", "/").Replace(name))] = file
	}
}

// dependencyFields are in rising order of precedence.
var dependencyFields = []string{"devDependencies", "peerDependencies", "dependencies", "optionalDependencies"}

// dependencies returns what a package asks for, by name; with dev, to be built too.
func (m manifest) dependencies(dev bool) map[string]string {
	all := map[string]string{}
	for i, field := range dependencyFields {
		if dev || i > 0 {
			maps.Copy(all, m.table(field))
		}
	}
	return all
}

// dropDependencies takes out of some fields the dependencies that unwanted holds for.
func (m manifest) dropDependencies(fields []string, unwanted func(name, spec string) bool) {
	for _, field := range fields {
		table := m.table(field)
		before := len(table)
		maps.DeleteFunc(table, unwanted)
		if len(table) < before {
			m.set(field, table)
		}
	}
}

// checkPaths fails if the package in dir depends on a path outside the target.
func (m manifest) checkPaths(dir string, dev bool) error {
	for name, spec := range m.dependencies(dev) {
		to, isPath := spec, strings.HasPrefix(spec, ".") || strings.HasPrefix(spec, "/") || strings.HasPrefix(spec, "~/")
		for _, scheme := range []string{"file:", "link:", "portal:", "git+file:"} {
			if rest, ok := strings.CutPrefix(spec, scheme); ok {
				to, isPath = rest, true
			}
		}
		if isPath && (path.IsAbs(to) || strings.HasPrefix(to, "~") || !fs.ValidPath(path.Join(dir, to))) {
			return fmt.Errorf("the dependency %s is %q, which is not a path inside the target", name, spec)
		}
	}
	return nil
}

// installCommands returns what npm would run as it installs the package.
func (m manifest) installCommands(hasGyp bool) []string {
	scripts := m.table("scripts")
	// npm runs the other two around this one. Without --force, it would check devEngines.
	if scripts["install"] != "" {
		return []string{"npm run --force install"}
	}
	var commands []string
	if scripts["preinstall"] != "" {
		commands = append(commands, "npm run --force preinstall")
	} else if hasGyp && string(m["gypfile"]) != "false" {
		commands = append(commands, "node-gyp rebuild")
	}
	if scripts["postinstall"] != "" {
		commands = append(commands, "npm run --force postinstall")
	}
	return commands
}

// buildScript returns the name of the script that builds the package, or "".
func (m manifest) buildScript() string {
	for _, script := range []string{"build", "compile", "prepare"} {
		if m.table("scripts")[script] != "" {
			return script
		}
	}
	return ""
}

// buildCommand returns what builds the package in dir from its sources with a client, or "".
func (m manifest) buildCommand(files fs.FS, dir, client string) string {
	switch script := m.buildScript(); {
	case script != "" && client == launcher.NPM:
		return "npm run --force " + script
	case script != "":
		return client + " run " + script
	case part.IsFile(files, path.Join(dir, "tsconfig.json")) && m.dependencies(true)["typescript"] != "":
		return "npx --no-install tsc"
	}
	return ""
}

// canBuild reports whether the package at the top of files has a build.
func (m manifest) canBuild(files fs.FS) bool { return m.buildCommand(files, ".", launcher.NPM) != "" }

// clientPrograms are the clients by the names of their programs, but for npm, which every build has.
var clientPrograms = map[string]string{
	"pnpm": launcher.PNPM, "pnpx": launcher.PNPM, "yarn": launcher.Yarn, "bun": launcher.Bun, "bunx": launcher.Bun,
}

var scriptWord = lazy.Regexp(`[\w:*./@-]{1,100}`)

// clientsCalled returns the clients that some scripts call, by themselves or through the scripts that they name.
func (m manifest) clientsCalled(names ...string) []string {
	const maxScriptWords, maxScripts = 1000, 1000
	scripts := m.table("scripts")
	known := slices.Sorted(maps.Keys(scripts))
	known = known[:min(len(known), maxScripts)]
	var clients []string
	for i := 0; i < min(len(names), maxScriptWords); i++ {
		if client := clientPrograms[names[i]]; client != "" {
			clients = append(clients, client)
		}
		// Runners such as npm-run-all take patterns.
		word := strings.TrimPrefix(names[i], "npm:")
		patterns := []string{word, "pre" + word, "post" + word}
		for _, name := range known {
			if part.MatchesAny(patterns, name) {
				names = append(names, scriptWord().FindAllString(scripts[name], maxScriptWords)...)
				delete(scripts, name)
			}
		}
	}
	return clients
}

// mentionsIn returns the npm dependencies that are given by an address, by a part of that.
func mentionsIn(m manifest) map[string]string {
	mentions := map[string]string{}
	for name, spec := range m.dependencies(true) {
		if !strings.Contains(spec, "/") || strings.HasPrefix(spec, "npm:") {
			continue
		}
		// What is left is in every URL that npm may make of it.
		spec, _, _ = strings.Cut(spec, "#")
		if spec = strings.TrimSuffix(spec[strings.LastIndexAny(spec, ":@")+1:], ".git"); len(spec) > 2 {
			mentions[spec] = name
		}
	}
	return mentions
}

// HasDependencies reports whether the project in dir has anything to install.
func HasDependencies(files fs.FS, dir string) bool {
	m, err := readManifest(files, dir)
	return err == nil && (len(m.dependencies(false)) > 0 || m["workspaces"] != nil)
}
