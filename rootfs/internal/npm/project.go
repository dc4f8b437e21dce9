package npm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/ref"

	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// Recognise recognises a package.json, or JavaScript files without one.
func Recognise(c *plugin.Code, o plugin.Options) (*plugin.Project, error) {
	dir := cmp.Or(c.Workspace, ".")
	m, err := readManifest(c.Files, dir)
	if errors.Is(err, fs.ErrNotExist) {
		if len(part.FilesIn(c.Files, ".", hostbase.IsJavaScript)) == 0 {
			return nil, nil
		}
	} else if err != nil {
		return nil, err
	}
	own, err := fs.Sub(c.Files, dir)
	if err != nil {
		return nil, err
	}
	p := &plugin.Project{
		Name: m.text("name"), Version: m.text("version"), Ecosystem: plugin.NPM, Manifest: m != nil,
		Language: hostbase.Node, Versions: m.table("engines")["node"],
		Dir: path.Join(part.AppDir, dir), Bins: []string{part.AppDir + "/node_modules/.bin"},
		Start: func(files fs.FS) ([]plugin.Program, error) { return nodePrograms(files, m) },
	}
	n := npmJob{Code: c, dir: dir, manifest: m, name: cmp.Or(c.Name, p.Name), entry: o.Launcher.Node}
	n.build, n.dev = needsBuild(own, m, o, c.Rebuild)
	n.asDependency = c.Format == plugin.Tarball && ref.IsNPMName(n.name) && !n.dev
	launched := n.entry.Client != "" && c.Workspace == ""
	n.asPackage = n.asDependency || c.Name != "" || launched || strings.Contains(c.HostDir, "/node_modules/")
	if !n.asDependency {
		if n.repo, err = readMonorepo(c.Files); err != nil {
			return nil, err
		}
	}
	n.onBun = n.entry.OnBun || startsBun(own, m, o)
	if n.onBun {
		p.Start = func(files fs.FS) ([]plugin.Program, error) { return bunPrograms(files, m) }
	}
	hasScripts := len(m.installCommands(part.IsFile(own, "binding.gyp"))) > 0
	// An install script may make the program.
	p.Builds = n.build || hasScripts && m["bin"] != nil

	needed := len(m.dependencies(n.dev)) + len(n.repo.members) + len(n.entry.Packages)
	if needed == 0 && !c.Dependent && !n.build && !hasScripts && !n.onBun {
		return p, nil
	}
	p.Install = func(ctx context.Context, env plugin.Env) (part.Part, error) {
		app, dir, err := installNPM(ctx, env, n)
		if err == nil && dir != "." {
			p.Dir = path.Join(part.AppDir, dir)
			p.Bins = append([]string{p.Dir + "/node_modules/.bin"}, p.Bins...)
		}
		return app, err
	}
	return p, nil
}

// needsBuild reports whether what starts a package has yet to be built, and whether
// it needs its development dependencies, for that or to run TypeScript as it is.
func needsBuild(files fs.FS, m manifest, o plugin.Options, stale bool) (build, dev bool) {
	var missing bool
	argv := o.Command
	if len(argv) > 0 {
		missing = slices.ContainsFunc(argv, func(word string) bool {
			return hostbase.IsJavaScript(word) && !path.IsAbs(word) && part.FirstFile(files, word) == ""
		})
	} else if programs, err := nodePrograms(files, m); err != nil {
		missing = true
	} else {
		argv = programs[0].Argv
	}
	build = (missing || stale) && m.canBuild(files)
	needsRunner := len(argv) > 0 && slices.Contains(typeScriptRunners, argv[0]) && m.dependencies(false)[argv[0]] == ""
	return build, build || needsRunner
}

// startsBun reports whether the user's command, or else each bin that may start, is for Bun.
func startsBun(files fs.FS, m manifest, o plugin.Options) bool {
	if len(o.Command) > 0 {
		return o.Command[0] == launcher.Bun && !slices.Contains(o.With, launcher.Bun)
	}
	bins := m.bins(files)
	if o.Bin != "" {
		maps.DeleteFunc(bins, func(name, _ string) bool { return name != o.Bin })
	}
	for _, file := range bins {
		head, _ := part.ReadHead(files, file, hostbase.MaxShebang) // one that is missing has yet to be built
		if words := hostbase.Shebang(head); len(words) == 0 || path.Base(words[0]) != launcher.Bun {
			return false
		}
	}
	return len(bins) > 0
}

// bunPrograms is nodePrograms for a server that runs on Bun.
func bunPrograms(files fs.FS, m manifest) ([]plugin.Program, error) {
	programs, err := nodePrograms(files, m)
	for i, p := range programs {
		script := slices.IndexFunc(p.Argv, func(word string) bool { return strings.HasPrefix(word, "./") })
		programs[i].Argv = append([]string{launcher.Bun}, p.Argv[script:]...)
	}
	return programs, err
}

var typeScriptRunners = []string{"tsx", "ts-node"}

// nodePrograms returns a package's bins, and then its main file and what `npm start`
// runs. A bin is started by its path: its name could be that of another package.
func nodePrograms(files fs.FS, m manifest) ([]plugin.Program, error) {
	bins := m.bins(files)
	var programs []plugin.Program
	for _, name := range slices.Sorted(maps.Keys(bins)) {
		programs = append(programs, plugin.Program{Name: name, Argv: []string{"./" + bins[name]}})
	}
	plugin.Rank(programs, m.text("name"))
	if len(programs) > 0 && part.FirstFile(files, programs[0].Argv[0]) == "" {
		return nil, fmt.Errorf("its bin %q is missing, so it may need to be built first", bins[programs[0].Name])
	}
	for i, p := range programs {
		if hostbase.IsTypeScript(p.Argv[0]) {
			programs[i].Argv = m.runFile(p.Argv[0])
		}
	}

	main := m.text("main")
	if name := part.FirstFile(files, main, main+".js", path.Join(main, "index.js")); main != "" && name != "" {
		programs = append(programs, plugin.Program{Name: "main", Argv: m.runFile("./" + name)})
	}
	// A start script counts if it is one plain command.
	if words := strings.Fields(m.table("scripts")["start"]); len(words) > 1 && !strings.ContainsAny(strings.Join(words, ""), `&|;$'"<>`) {
		if name := part.FirstFile(files, words[1]); name != "" && (words[0] == "node" || slices.Contains(typeScriptRunners, words[0])) {
			programs = append(programs, plugin.Program{Name: "start", Argv: append(m.runFile("./"+name), words[2:]...)})
		}
	}
	if len(programs) > 0 {
		return programs, nil
	}
	if main != "" && main != "index.js" { // which `npm init` writes whether or not it is there
		return nil, fmt.Errorf("its main file %q is missing, so it may need to be built first", main)
	}
	if name := likelyScript(files, m); name != "" {
		return []plugin.Program{{Name: name, Argv: m.runFile("./" + name)}}, nil
	}
	return nil, errors.New("it has no bin, main file, server.js or index.js")
}

func likelyScript(files fs.FS, m manifest) string {
	extensions := []string{".js", ".mjs", ".cjs"}
	if !m.canBuild(files) {
		extensions = append(extensions, ".ts")
	}
	for _, dir := range []string{".", "dist", "build", "dist/src", "src"} {
		for _, stem := range []string{"server", "index"} {
			for _, extension := range extensions {
				if name := part.FirstFile(files, path.Join(dir, stem+extension)); name != "" {
					return name
				}
			}
		}
	}
	if scripts := part.FilesIn(files, ".", hostbase.IsJavaScript); len(scripts) == 1 && !strings.Contains(scripts[0], ".config.") {
		return scripts[0]
	}
	return ""
}

// runFile returns the command that runs a file: for TypeScript, with the runner
// that the package depends on, if any.
func (m manifest) runFile(name string) []string {
	for _, runner := range typeScriptRunners {
		if hostbase.IsTypeScript(name) && m.dependencies(true)[runner] != "" {
			return []string{runner, name}
		}
	}
	return []string{"node", name}
}
