package pypi

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/pyfiles"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/pypi/config"
)

// A uvSync is the environment that `uv run` makes for a project or a script, with any lock file.
type uvSync struct {
	dir         string // where uv runs, within the target
	script      string // within the target; "" for the project in dir
	allPackages bool   // whether to add the other members of a workspace
}

// syncPlan lets uv install in the target's own folder, as it does on the user's machine.
func syncPlan(own part.FileSet, sync uvSync) pythonPlan {
	finish := func(app, out part.FileSet, _ hostbase.CellRuntime) {
		// What a build back end has written in the project stays, since the user's would too.
		out.Remove("/" + part.InApp(installDir))
		out.Remove("/" + part.InApp(pythonUserBase))
		if !own.Has("/uv.lock") {
			out.Remove("/uv.lock") // it names the proxy
		}
		maps.Copy(app, out)
	}
	return pythonPlan{need: needsUV, input: own, sync: &sync, finish: finish}
}

// addSync adds the commands that sync a plan, and then add its requirements as `uv run --with` does:
// with the project's settings, and keeping its versions where they fit.
func (s *pythonStep) addSync(p pythonPlan) error {
	s.view.allSystems = true
	command := []string{"uv", "sync"}
	switch {
	case p.sync.script != "":
		script := path.Join(part.AppDir, p.sync.script)
		command = []string{"env", "VIRTUAL_ENV=" + pythonUserBase, "uv", "sync", "--active", "--script=" + script}
	case p.sync.allPackages:
		command = append(command, "--all-packages")
	}
	s.add([]string{"cd", path.Join(part.AppDir, p.sync.dir)})
	s.add(command, s.arguments(true, nil))
	s.add([]string{"cd", "/"})
	if len(p.lines) == 0 {
		return nil
	}

	metadata, _ := config.ScriptMetadata(p.input.Read("/" + p.sync.script)) // redirectProjects has read all of these
	manifest, _ := config.ParseTable(p.input.Read("/pyproject.toml"))
	settings := manifest.At("tool", "uv")
	if p.input.Has("/uv.toml") {
		settings, _ = config.ParseTable(p.input.Read("/uv.toml"))
	}
	configFile, err := s.addConfig("with.toml", config.MergeSettings(metadata.At("tool", "uv"), settings, s.view.config))
	command = []string{"uv", "pip", "install", "--python=" + pythonUserBase + "/bin/python", "--config-file=" + configFile}
	s.add(command, s.arguments(false, nil), []string{"--requirement=" + s.addList("requirements", p.lines)})
	return err
}

// redirectProjects puts the proxy in the place of each index that the input's files name,
// and returns the files that it has replaced.
func (s *pythonStep) redirectProjects(sync *uvSync) (originals part.FileSet, err error) {
	originals = part.FileSet{}
	for _, name := range s.input.Names() {
		isScript := sync != nil && name == "/"+sync.script
		isLock := sync != nil && (name == "/uv.lock" || name == "/"+sync.script+".lock")
		isSettings := path.Base(name) == "pyproject.toml" || path.Base(name) == "uv.toml"
		if !isScript && !isLock && !isSettings || s.input[name].Mode.IsDir() {
			continue
		}
		text, err := s.redirected(name, isScript, isLock)
		if err != nil && (isScript || isLock || path.Dir(name) == "/") {
			return nil, fault.Input("%w", part.Inert(fmt.Errorf("read %s: %w", name[1:], err)))
		}
		if err == nil && text != nil { // a broken file further down may be a template, or a test's
			originals[name] = s.input[name]
			s.input.AddData(name, text)
		}
	}
	return originals, nil
}

// redirected returns a file of the input with the proxy for its indexes, or nil if it names none.
func (s *pythonStep) redirected(name string, isScript, isLock bool) ([]byte, error) {
	redirect := func(address string) string {
		if !strings.Contains(address, ":") && leadsInto(s.input, path.Dir(name), address) {
			return address // a folder of packages
		}
		return s.view.redirect(address)
	}
	content := s.input.Read(name)
	if f := s.input[name]; f.Mode == part.ModeLink {
		content = s.input.Read(path.Join(path.Dir(name), f.Link))
	}
	parse, format := config.ParseTable, config.Table.Text
	if isScript {
		parse, format = config.ScriptMetadata, config.Table.Script
	}
	table, err := parse(content)
	if err != nil {
		return nil, err
	}
	settings := table.At("tool", "uv")
	if path.Base(name) == "uv.toml" {
		settings = table
	}
	if isLock {
		table.RedirectLock(redirect, s.view.redirectFile)
	} else if !settings.RedirectIndexes(redirect) {
		return nil, nil
	}
	return format(table)
}

// leadsInto reports whether a path, written in a folder of the files, names one of them.
func leadsInto(files part.FileSet, dir, place string) bool {
	name := path.Join(dir[1:], place)
	return !path.IsAbs(place) && fs.ValidPath(name) && files.Has(path.Join("/", name))
}

// sourceOutside returns a [*MismatchError] for a package that a project takes from beyond the target, or nil.
func sourceOutside(input part.FileSet) error {
	for _, name := range input.Names() {
		if path.Base(name) != "pyproject.toml" {
			continue
		}
		dir := path.Dir(name)
		manifest, _ := config.ParseTable(input.Read(name)) // a broken one has no sources
		sources := manifest.At("tool", "uv", "sources")
		isTop := dir == "/" || dir == "/"+part.InApp(packageDir)
		for _, project := range slices.Sorted(maps.Keys(sources)) {
			for _, source := range sources.Tables(project) {
				place := source.String("path")
				isMissing := place != "" && !leadsInto(input, dir, place)
				if isMissing || source["workspace"] == true && isTop && manifest.At("tool", "uv", "workspace") == nil {
					return pythonMismatch("make both members of one uv workspace, and audit that",
						"its dependency %s comes from a folder outside the target", project)
				}
			}
		}
	}
	return nil
}

// IsWorkspaceMember reports whether a folder of a repository is a member of a uv workspace at its top.
func IsWorkspaceMember(files fs.FS, dir string) bool {
	read := func(name string) ([]byte, error) { return part.ReadText(files, name) }
	return part.IsFile(files, path.Join(dir, "pyproject.toml")) && pyfiles.WorkspaceRoot(dir, read) == "."
}
