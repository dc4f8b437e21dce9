package npm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// A script is the commands that one package needs run in its folder.
type script struct {
	what     string // for a note
	dir      string
	commands []string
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
func runScripts(ctx context.Context, env plugin.Env, n npmPlan, app part.FileSet) (part.FileSet, error) {
	own := n.ownFolders()
	if n.asDependency {
		own = []string{followLink("node_modules/"+n.name, app["/node_modules/"+n.name].Link)}
	}
	scripts, native, err := installScripts(env, app, own)
	if err != nil {
		return nil, err
	}
	if n.build {
		for _, dir := range own {
			m, _ := readManifest(n.Files, dir) // it has been read before
			if command := m.buildCommand(n.Files, dir, n.client.Name); command != "" {
				scripts = append(scripts, script{"the build of " + cmp.Or(m.text("name"), dir), dir, []string{command}})
			}
		}
	}
	if len(scripts) == 0 {
		return app, nil
	}

	var args []string
	for _, s := range scripts {
		args = append(args, s.dir, strings.Join(s.commands, " && "))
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
	toolchain, err := nodeToolchain(ctx, env, n.clients)
	if err != nil {
		return nil, err
	}
	t := hostbase.Task{Input: app, Launch: part.Shell(runEach, args...), Watched: true}
	t.Tools = hostbase.Tools{Language: hostbase.Node, Native: native, Toolchain: toolchain}
	t.Launch.Env = []string{"INIT_CWD=" + part.AppDir}
	for _, client := range n.clients {
		t.Launch.Env = append(t.Launch.Env, client.Env("offline=true")...)
	}
	env.Log.Progress("running the install and build scripts of %s", env.Ref)
	if app, err = env.Cells.Run(ctx, t); err != nil {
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
		if n.build && i == len(scripts)-1 && !n.hasProgram(app) {
			return nil, &part.StepError{Status: "a failure of " + strings.Join(s.commands, ""), Log: log}
		}
		env.Log.Note("%s failed: %s", s.what, failureLine(log))
	}
	app.Remove("/" + failedDir)
	for name, f := range app {
		if f.Mode.IsRegular() && strings.Contains(name, "/build/Release/") && slices.Contains([]string{".o", ".a", ".d"}, path.Ext(name)) {
			delete(app, name)
		}
	}
	return app, nil
}

// followLink returns where a link of the app leads, or name itself if it is no link.
func followLink(name, link string) string {
	if link == "" {
		return name
	}
	return path.Join("/", path.Dir(name), link)[1:]
}

// hasProgram reports whether a build has made a script that the target did not have.
func (n npmJob) hasProgram(app part.FileSet) bool {
	for name := range app.Subtree(strings.TrimSuffix(path.Join("/", n.dir), "/")) {
		if hostbase.IsJavaScript(name) && !strings.Contains(name, "/node_modules/") && !part.IsFile(n.Files, path.Join(n.dir, name)) {
			return true
		}
	}
	return false
}

// failureLine returns the line of a script's log that says most about its failure.
func failureLine(log string) string {
	telling := regexp.MustCompile(`(?m)^.*(Error\b|error[: ]|not found).*$`)
	for _, line := range telling.FindAllString(log, -1) {
		if !strings.HasPrefix(line, "npm ") && !strings.HasPrefix(line, "> ") {
			return strings.TrimSpace(line)
		}
	}
	return cmp.Or(part.LastLine(log), "it printed nothing")
}

// installScripts returns the install scripts of the installed packages and of the
// folders own, dependencies first, and whether any may compile an addon. It goes by
// the packages themselves: a registry's listing need not match them.
func installScripts(env plugin.Env, app part.FileSet, own []string) (scripts []script, native bool, err error) {
	installed := regexp.MustCompile(`(^|/)node_modules/(@[^/]+/)?[^/@.][^/]*$`)
	compiles := regexp.MustCompile(`gyp|\bmake\b|\bg?cc\b|\bg\+\+`)
	manifests, byName := map[string]manifest{}, map[string][]string{}
	linked := map[string]bool{} // the folders of path dependencies
	for name, f := range app {
		if f.Link != "" && installed.MatchString(name) {
			linked[path.Join(path.Dir("."+name), f.Link)] = true
		}
	}
	var dirs []string
	for _, name := range app.Names() {
		dir := path.Dir("." + name)
		if path.Base(name) != "package.json" || !installed.MatchString(dir) && !linked[dir] && !slices.Contains(own, dir) {
			continue
		}
		if app[name].Size > part.MaxText { // npm would still run its scripts
			return nil, false, fault.Input("%.200q is over the limit of %d bytes", name[1:], part.MaxText)
		}
		var m manifest
		if json.Unmarshal(app.Read(name), &m) != nil {
			env.Log.Note("%s cannot be read, so any install script in it was not run", name[1:])
			continue
		}
		manifests[dir], byName[m.text("name")] = m, append(byName[m.text("name")], dir)
		if !slices.Contains(own, dir) {
			dirs = append(dirs, dir)
		}
	}

	var visit func(dir string)
	visit = func(dir string) {
		m, ok := manifests[dir]
		if !ok {
			return
		}
		delete(manifests, dir)
		for _, name := range slices.Sorted(maps.Keys(m.dependencies(false))) {
			copies := byName[name]
			delete(byName, name)
			for _, other := range copies {
				visit(other)
			}
		}
		hasGyp := app.Has(path.Join("/", dir, "binding.gyp"))
		if commands := m.installCommands(hasGyp); commands != nil {
			text := m.table("scripts")
			native = native || hasGyp || compiles.MatchString(text["preinstall"]+" "+text["install"]+" "+text["postinstall"])
			scripts = append(scripts, script{"the install script of " + cmp.Or(m.text("name"), dir), dir, commands})
		}
	}
	for _, dir := range slices.Concat(dirs, own) {
		visit(dir)
	}
	return scripts, native, nil
}
