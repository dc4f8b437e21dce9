package npm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/lazy"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/npm/manifest"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// A script is the command that one package needs run in its folder.
type script struct {
	what     string // for a note
	dir      string
	command  string
	compiles bool // whether it may compile an addon
}

// failedDir holds, in the app, the end of the log of each script that failed.
const failedDir = ".failed-scripts"

// runEach runs each pair of a folder and a command, and goes on after a failure.
const runEach = `
PATH=` + part.ToolchainDir + `/bin:$PATH
failed=$PWD/` + failedDir + ` n=0
rm -rf "$failed" && mkdir "$failed" || exit
while [ $# -gt 0 ]; do
	(cd "./$1" && eval "$2") >/tmp/script.log 2>&1 </dev/null || tail -c 4096 /tmp/script.log >"$failed/$n"
	n=$((n + 1))
	shift 2
done`

// runScripts returns the app after the install scripts in it and the target's own
// build. A failure is only a note, unless it leaves nothing to start.
func (p plan) runScripts(ctx context.Context, env plugin.Env, tools hostbase.Tools, app part.FileSet) (part.FileSet, error) {
	t := p.target
	own := t.scriptFolders()
	if t.asDependency {
		own = []string{packageDir(t.name, app["/node_modules/"+t.name].Link)}
	}
	scripts, err := installScripts(env.Log, app, own)
	if err != nil {
		return nil, err
	}
	if t.build {
		scripts = append(scripts, buildScripts(t, p.installer.Name)...)
	}
	if len(scripts) == 0 {
		return app, nil
	}

	var args []string
	for _, s := range scripts {
		args = append(args, s.dir, s.command)
		tools.Native = tools.Native || s.compiles
	}
	launch := part.Shell(runEach, args...)
	launch.Env = []string{"INIT_CWD=" + part.AppDir}
	for _, c := range p.clients {
		launch.Env = append(launch.Env, c.Env("offline=true")...)
	}
	// npm reads no package's own settings as it installs it, and those could turn its scripts off.
	// The one at the top is not the target's.
	settings := part.FileSet{}
	for name, f := range app {
		if path.Base(name) == ".npmrc" && name != "/.npmrc" && !f.Mode.IsDir() {
			settings[name] = f
			delete(app, name)
		}
	}
	env.Log.Progress("running the install and build scripts of %s", env.Ref)
	app, err = env.Cells.Run(ctx, hostbase.Task{Tools: tools, Input: app, Launch: launch, Watched: true})
	if err != nil {
		return nil, err
	}
	for name, f := range settings {
		if !app.Has(name) && app[path.Dir(name)].Mode.IsDir() {
			app[name] = f
		}
	}
	for i, s := range scripts {
		name := fmt.Sprint("/", failedDir, "/", i)
		if !app.Has(name) {
			continue
		}
		log := string(app.Read(name))
		// tsc fails on a wrong type, and still writes its output.
		if t.build && i == len(scripts)-1 && !hasNewScript(t, app) {
			return nil, &part.StepError{Status: "a failure of " + s.command, Log: log}
		}
		env.Log.Note("%s failed: %s", s.what, failureLine(log))
	}
	app.Remove("/" + failedDir)
	maps.DeleteFunc(app, func(name string, f part.File) bool {
		isIntermediate := slices.Contains([]string{".o", ".a", ".d"}, path.Ext(name))
		return isIntermediate && f.Mode.IsRegular() && strings.Contains(name, "/build/Release/")
	})
	return app, nil
}

// hasNewScript reports whether a build has made a script that the target did not have.
func hasNewScript(t target, app part.FileSet) bool {
	for name := range app.Subtree(strings.TrimSuffix(path.Join("/", t.dir), "/")) {
		isOwnScript := hostbase.IsJavaScript(name) && !strings.Contains(name, "/node_modules/")
		if isOwnScript && !part.IsFile(t.code.Files, path.Join(t.dir, name)) {
			return true
		}
	}
	return false
}

var (
	errorLine     = lazy.Regexp(`(?m)^.*(Error\b|error[: ]|not found).*$`)
	installedDir  = lazy.Regexp(`(^|/)node_modules/(@[^/]+/)?[^/@.][^/]*$`)
	callsCompiler = lazy.Regexp(`gyp|\bmake\b|\bg?cc\b|\bg\+\+`)
)

// failureLine returns the line of a script's log that says most about its failure.
func failureLine(log string) string {
	for _, line := range errorLine().FindAllString(log, -1) {
		if !strings.HasPrefix(line, "npm ") && !strings.HasPrefix(line, "> ") {
			return strings.TrimSpace(line)
		}
	}
	return cmp.Or(part.LastLine(log), "it printed nothing")
}

// buildScripts returns what builds a target with a client.
func buildScripts(t target, clientName string) (scripts []script) {
	for _, dir := range t.ownFolders() {
		m, _ := manifest.Read(t.code.Files, dir) // it has been read before
		s := script{what: "the build of " + cmp.Or(m.Text("name"), dir), dir: dir}
		s.command = m.BuildCommand(t.code.Files, dir, clientName, t.prepare && dir == t.dir)
		if s.command != "" {
			scripts = append(scripts, s)
		}
	}
	return scripts
}

// installScripts returns the install scripts of the installed packages and of the folders own, dependencies first.
// It goes by the packages themselves: a registry's listing need not match them.
func installScripts(log *part.Log, app part.FileSet, own []string) ([]script, error) {
	dirs := packageDirs(app, own)
	manifests := map[string]manifest.Manifest{}
	byName := map[string][]string{}
	for _, dir := range dirs {
		name := path.Join(dir, "package.json")
		if app["/"+name].Size > part.MaxText { // npm would still run its scripts
			return nil, fault.Input("%.200q is over the limit of %d bytes", name, part.MaxText)
		}
		var m manifest.Manifest
		if json.Unmarshal(app.Read("/"+name), &m) != nil {
			log.Note("%s cannot be read, so any install script in it was not run", name)
			continue
		}
		manifests[dir] = m
		byName[m.Text("name")] = append(byName[m.Text("name")], dir)
	}

	var scripts []script
	var visit func(dir string)
	visit = func(dir string) {
		m, unvisited := manifests[dir]
		if !unvisited {
			return
		}
		delete(manifests, dir)
		for _, name := range slices.Sorted(maps.Keys(m.Dependencies(false))) {
			copies := byName[name]
			delete(byName, name)
			for _, other := range copies {
				visit(other)
			}
		}
		hasGyp := app.Has(path.Join("/", dir, "binding.gyp"))
		if commands := m.InstallCommands(hasGyp); commands != nil {
			texts := m.Table("scripts")
			text := texts["preinstall"] + " " + texts["install"] + " " + texts["postinstall"]
			scripts = append(scripts, script{
				what: "the install script of " + cmp.Or(m.Text("name"), dir), dir: dir,
				command: strings.Join(commands, " && "), compiles: hasGyp || callsCompiler().MatchString(text),
			})
		}
	}
	others := slices.DeleteFunc(dirs, func(dir string) bool { return slices.Contains(own, dir) })
	for _, dir := range slices.Concat(others, own) {
		visit(dir)
	}
	return scripts, nil
}

// packageDirs returns the folders with a package.json that are installed, linked in as a path dependency, or in own.
func packageDirs(app part.FileSet, own []string) (dirs []string) {
	linked := map[string]bool{}
	for name, f := range app {
		if f.Link != "" && installedDir().MatchString(name) {
			linked[path.Join(path.Dir("."+name), f.Link)] = true
		}
	}
	for _, name := range app.Names() {
		dir := path.Dir("." + name)
		isManifest := path.Base(name) == "package.json"
		if isManifest && (installedDir().MatchString(dir) || linked[dir] || slices.Contains(own, dir)) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
