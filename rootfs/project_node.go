package rootfs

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

	"proofcell/internal/launcher"
)

func isJavaScript(name string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs"}, path.Ext(name))
}

func isTypeScript(name string) bool {
	return slices.Contains([]string{".ts", ".mts", ".cts"}, path.Ext(name))
}

// nodeProject recognises a package.json, or JavaScript files without one.
func nodeProject(c *code, o Options) (*project, error) {
	dir := cmp.Or(c.workspace, ".")
	m, err := readManifest(c.files, dir)
	if errors.Is(err, fs.ErrNotExist) {
		if len(filesIn(c.files, ".", isJavaScript)) == 0 {
			return nil, nil
		}
	} else if err != nil {
		return nil, err
	}
	own, err := fs.Sub(c.files, dir)
	if err != nil {
		return nil, err
	}
	p := &project{
		name: m.text("name"), version: m.text("version"), ecosystem: ecosystemNPM, manifest: m != nil,
		language: node, versions: m.table("engines")["node"],
		dir: path.Join(AppDir, dir), bins: []string{AppDir + "/node_modules/.bin"},
		start: func(files fs.FS) ([]program, error) { return nodePrograms(files, m) },
	}
	n := npmJob{code: c, dir: dir, manifest: m, name: cmp.Or(c.name, p.name), entry: o.Launcher.Node}
	n.build, n.dev = needsBuild(own, m, o, c.rebuild)
	n.asDependency = c.format == tarball && validPackageName(n.name) && !n.dev
	launched := n.entry.Client != "" && c.workspace == ""
	n.asPackage = n.asDependency || c.name != "" || launched || strings.Contains(c.hostDir, "/node_modules/")
	if !n.asDependency {
		if n.repo, err = readMonorepo(c.files); err != nil {
			return nil, err
		}
	}
	n.onBun = n.entry.OnBun || startsBun(own, m, o)
	if n.onBun {
		p.start = func(files fs.FS) ([]program, error) { return bunPrograms(files, m) }
	}
	hasScripts := len(m.installCommands(isFile(own, "binding.gyp"))) > 0
	// An install script may make the program.
	p.builds = n.build || hasScripts && m["bin"] != nil

	needed := len(m.dependencies(n.dev)) + len(n.repo.members) + len(n.entry.Packages)
	if needed == 0 && !c.Dependent && !n.build && !hasScripts && !n.onBun {
		return p, nil
	}
	p.install = func(ctx context.Context, j *job) (Part, error) {
		app, dir, err := j.installNPM(ctx, n)
		if err == nil && dir != "." {
			p.dir = path.Join(AppDir, dir)
			p.bins = append([]string{p.dir + "/node_modules/.bin"}, p.bins...)
		}
		return app, err
	}
	return p, nil
}

// needsBuild reports whether what starts a package has yet to be built, and whether
// it needs its development dependencies, for that or to run TypeScript as it is.
func needsBuild(files fs.FS, m manifest, o Options, stale bool) (build, dev bool) {
	var missing bool
	argv := o.Command
	if len(argv) > 0 {
		missing = slices.ContainsFunc(argv, func(word string) bool { return isJavaScript(word) && !path.IsAbs(word) && firstFile(files, word) == "" })
	} else if programs, err := nodePrograms(files, m); err != nil {
		missing = true
	} else {
		argv = programs[0].argv
	}
	build = (missing || stale) && m.canBuild(files)
	needsRunner := len(argv) > 0 && slices.Contains(typeScriptRunners, argv[0]) && m.dependencies(false)[argv[0]] == ""
	return build, build || needsRunner
}

// startsBun reports whether the user's command, or else each bin that may start, is for Bun.
func startsBun(files fs.FS, m manifest, o Options) bool {
	if len(o.Command) > 0 {
		return o.Command[0] == launcher.Bun && !slices.Contains(o.With, launcher.Bun)
	}
	bins := m.bins(files)
	if o.Bin != "" {
		maps.DeleteFunc(bins, func(name, _ string) bool { return name != o.Bin })
	}
	for _, file := range bins {
		head, _ := readHead(files, file, maxShebang) // one that is missing has yet to be built
		if words := shebang(head); len(words) == 0 || path.Base(words[0]) != launcher.Bun {
			return false
		}
	}
	return len(bins) > 0
}

// bunPrograms is nodePrograms for a server that runs on Bun.
func bunPrograms(files fs.FS, m manifest) ([]program, error) {
	programs, err := nodePrograms(files, m)
	for i, p := range programs {
		script := slices.IndexFunc(p.argv, func(word string) bool { return strings.HasPrefix(word, "./") })
		programs[i].argv = append([]string{launcher.Bun}, p.argv[script:]...)
	}
	return programs, err
}

var typeScriptRunners = []string{"tsx", "ts-node"}

// nodePrograms returns a package's bins, and then its main file and what `npm start`
// runs. A bin is started by its path: its name could be that of another package.
func nodePrograms(files fs.FS, m manifest) ([]program, error) {
	bins := m.bins(files)
	var programs []program
	for _, name := range slices.Sorted(maps.Keys(bins)) {
		programs = append(programs, program{name, []string{"./" + bins[name]}})
	}
	rank(programs, m.text("name"))
	if len(programs) > 0 && firstFile(files, programs[0].argv[0]) == "" {
		return nil, fmt.Errorf("its bin %q is missing, so it may need to be built first", bins[programs[0].name])
	}
	for i, p := range programs {
		if isTypeScript(p.argv[0]) {
			programs[i].argv = m.runFile(p.argv[0])
		}
	}

	main := m.text("main")
	if name := firstFile(files, main, main+".js", path.Join(main, "index.js")); main != "" && name != "" {
		programs = append(programs, program{"main", m.runFile("./" + name)})
	}
	// A start script counts if it is one plain command.
	if words := strings.Fields(m.table("scripts")["start"]); len(words) > 1 && !strings.ContainsAny(strings.Join(words, ""), `&|;$'"<>`) {
		if name := firstFile(files, words[1]); name != "" && (words[0] == "node" || slices.Contains(typeScriptRunners, words[0])) {
			programs = append(programs, program{"start", append(m.runFile("./"+name), words[2:]...)})
		}
	}
	if len(programs) > 0 {
		return programs, nil
	}
	if main != "" && main != "index.js" { // which `npm init` writes whether or not it is there
		return nil, fmt.Errorf("its main file %q is missing, so it may need to be built first", main)
	}
	if name := likelyScript(files, m); name != "" {
		return []program{{name, m.runFile("./" + name)}}, nil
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
				if name := firstFile(files, path.Join(dir, stem+extension)); name != "" {
					return name
				}
			}
		}
	}
	if scripts := filesIn(files, ".", isJavaScript); len(scripts) == 1 && !strings.Contains(scripts[0], ".config.") {
		return scripts[0]
	}
	return ""
}

// runFile returns the command that runs a file: for TypeScript, with the runner
// that the package depends on, if any.
func (m manifest) runFile(name string) []string {
	for _, runner := range typeScriptRunners {
		if isTypeScript(name) && m.dependencies(true)[runner] != "" {
			return []string{runner, name}
		}
	}
	return []string{"node", name}
}
