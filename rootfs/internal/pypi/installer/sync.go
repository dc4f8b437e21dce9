package installer

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/pypi/config"
)

// A Sync is the environment that `uv run` makes for a project or a script, with any lock file.
type Sync struct {
	Dir         string // where uv runs, within the target
	Script      string // within the target; "" for the project in Dir
	AllPackages bool   // whether to add the other members of a workspace
}

// addSync adds the commands that sync a request, and then add its lines as `uv run --with` does:
// with the project's settings, and keeping its versions where they fit.
func (s *step) addSync(r Request) error {
	s.allSystems = true
	command := []string{"uv", "sync"}
	switch {
	case r.Sync.Script != "":
		script := path.Join(part.AppDir, r.Sync.Script)
		command = []string{"env", "VIRTUAL_ENV=" + UserBase, "uv", "sync", "--active", "--script=" + script}
	case r.Sync.AllPackages:
		command = append(command, "--all-packages")
	}
	s.add([]string{"cd", path.Join(part.AppDir, r.Sync.Dir)})
	s.add(command, s.arguments(true))
	s.add([]string{"cd", "/"})
	if len(r.Lines) == 0 {
		return nil
	}

	metadata, _ := config.ScriptMetadata(r.Input.Read("/" + r.Sync.Script)) // redirectProjects has read all of these
	manifest, _ := config.ParseTable(r.Input.Read("/pyproject.toml"))
	ofProject := manifest.At("tool", "uv")
	if r.Input.Has("/uv.toml") {
		ofProject, _ = config.ParseTable(r.Input.Read("/uv.toml"))
	}
	file, err := s.addConfig("with.toml", config.MergeSettings(metadata.At("tool", "uv"), ofProject, s.config))
	command = []string{"uv", "pip", "install", "--python=" + UserBase + "/bin/python", "--config-file=" + file}
	s.add(command, s.arguments(false), []string{"--requirement=" + s.addList("requirements", r.Lines)})
	return err
}

// redirectProjects puts the proxy in the place of each index that uv would find in the input's files,
// and returns the files that it has replaced.
func (s *step) redirectProjects(sync *Sync) (originals part.FileSet, err error) {
	if !s.isUV {
		return nil, nil
	}
	originals = part.FileSet{}
	for _, name := range s.input.Names() {
		isScript := sync != nil && name == "/"+sync.Script
		isLock := sync != nil && (name == "/uv.lock" || name == "/"+sync.Script+".lock")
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
func (s *step) redirected(name string, isScript, isLock bool) ([]byte, error) {
	redirect := func(address string) string {
		if !strings.Contains(address, ":") && leadsInto(s.input, path.Dir(name), address) {
			return address // a folder of packages
		}
		return s.redirect(address)
	}
	content := s.input.Read(name)
	if f := s.input[name]; f.Mode == part.ModeLink {
		content = s.input.Read(path.Join(path.Dir(name), f.Link))
	}
	parse := config.ParseTable
	format := config.Table.Text
	if isScript {
		parse = config.ScriptMetadata
		format = config.Table.Script
	}
	table, err := parse(content)
	if err != nil {
		return nil, err
	}
	ofUV := table.At("tool", "uv")
	if path.Base(name) == "uv.toml" {
		ofUV = table
	}
	if isLock {
		table.RedirectLock(redirect, s.redirectFile)
	} else if !ofUV.RedirectIndexes(redirect) {
		return nil, nil
	}
	return format(table)
}

// leadsInto reports whether a path, written in a folder of the files, names one of them.
func leadsInto(files part.FileSet, dir, place string) bool {
	name := path.Join(dir[1:], place)
	return !path.IsAbs(place) && fs.ValidPath(name) && files.Has(path.Join("/", name))
}

// sourceOutside returns a mismatch for a package that a project takes from beyond the target, or nil.
func sourceOutside(input part.FileSet) error {
	for _, name := range input.Names() {
		if path.Base(name) != "pyproject.toml" {
			continue
		}
		dir := path.Dir(name)
		manifest, _ := config.ParseTable(input.Read(name)) // a broken one has no sources
		sources := manifest.At("tool", "uv", "sources")
		isTop := dir == "/" || dir == InSet(PackageDir)
		lacksWorkspace := isTop && manifest.At("tool", "uv", "workspace") == nil
		for _, project := range slices.Sorted(maps.Keys(sources)) {
			for _, source := range sources.Tables(project) {
				place := source.String("path")
				if place != "" && !leadsInto(input, dir, place) || source["workspace"] == true && lacksWorkspace {
					return Mismatch("make both members of one uv workspace, and audit that",
						"its dependency %s comes from a folder outside the target", project)
				}
			}
		}
	}
	return nil
}
