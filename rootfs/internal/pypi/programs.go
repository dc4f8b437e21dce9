package pypi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/installer"
)

// entryPoint has the groups module, object and the object's attributes.
var entryPoint = lazy.Regexp(`^\s*([\w.]+)\s*:\s*(\w+)([\w.]*)\s*(\[.*\])?\s*$`)

// folderPrograms returns the scripts of a project that is not installed, and then its likely files.
func folderPrograms(files fs.FS, meta pyproject) ([]plugin.Program, error) {
	var programs []plugin.Program
	for name, script := range meta.Project.Scripts {
		m := entryPoint().FindStringSubmatch(script)
		if m == nil {
			return nil, fmt.Errorf("its script %q is not of the form module:function", script)
		}
		call := fmt.Sprintf("import sys; from %s import %s; sys.exit(%[2]s%s())", m[1], m[2], m[3])
		programs = append(programs, plugin.Program{Name: name, Argv: []string{"python3", "-c", call}})
	}
	plugin.Rank(programs, meta.Project.Name)

	for _, name := range strings.Fields("server.py main.py __main__.py src/server.py src/main.py mcp_server.py app.py") {
		if part.IsFile(files, name) {
			programs = append(programs, plugin.Program{Name: name, Argv: []string{"python3", "./" + name}})
		}
	}
	for _, pattern := range []string{"*/__main__.py", "src/*/__main__.py", "*/server.py", "src/*/server.py"} {
		found, _ := fs.Glob(files, pattern) // fails only on a bad pattern
		for _, name := range found {
			if name != "src/server.py" {
				programs = append(programs, moduleProgram(strings.TrimPrefix(name, "src/")))
			}
		}
	}
	loose := part.FilesIn(files, ".", func(name string) bool { return hostbase.IsPython(name) && name != "setup.py" })
	if len(programs) == 0 && len(loose) == 1 {
		programs = append(programs, plugin.Program{Name: loose[0], Argv: []string{"python3", "./" + loose[0]}})
	}
	if len(programs) == 0 {
		return nil, errors.New("it has no project.scripts, server.py, main.py or __main__.py")
	}
	return programs, nil
}

// moduleProgram runs, as a module, a file that is on Python's path.
func moduleProgram(file string) plugin.Program {
	module := strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__main__"), "/", ".")
	return plugin.Program{Name: module, Argv: []string{"python3", "-m", module}}
}

// installedPrograms returns the scripts of the distribution that was installed from
// a file or folder in installer.PackageDir, and then the modules of it that look runnable.
func installedPrograms(app fs.FS, from string) ([]plugin.Program, error) {
	info := installedInfo(app, path.Join(installer.PackageDir, from))
	record, err := part.ReadText(app, path.Join(info, "RECORD"))
	if err != nil {
		return nil, errors.New("it was not installed")
	}
	var scripts, mains, servers, modules []plugin.Program
	for line := range strings.Lines(string(record)) {
		name, _, _ := strings.Cut(line, ",")
		installed := path.Join(part.AppDir, path.Dir(info), name)
		depth := strings.Count(name, "/")
		switch {
		case path.Dir(installed) == installer.UserBase+"/bin":
			scripts = append(scripts, plugin.Program{Name: path.Base(name), Argv: []string{installed}})
		case !hostbase.IsPython(name) || depth > 2 || !fs.ValidPath(name) || strings.HasPrefix(name, "test"):
		case path.Base(name) == "__main__.py" && depth > 0:
			mains = append(mains, moduleProgram(name))
		case slices.Contains([]string{"server.py", "main.py", "mcp_server.py"}, path.Base(name)):
			servers = append(servers, moduleProgram(name))
		case depth == 0:
			modules = append(modules, moduleProgram(name))
		}
	}
	name := readMetadata(app, path.Join(info, "METADATA")).Get("Name")
	var programs []plugin.Program
	for _, group := range [][]plugin.Program{scripts, mains, servers, modules} {
		plugin.Rank(group, name)
		programs = append(programs, group...)
	}
	if len(programs) == 0 {
		return nil, errors.New("it has no script, __main__.py or server.py")
	}
	return programs, nil
}

// installedInfo returns the .dist-info folder of what was installed from a path in the cell, or "".
func installedInfo(app fs.FS, from string) string {
	base := part.InApp(installer.UserBase)
	for _, dir := range part.FoldersAt(app, base, "lib*", "*", "site-packages", "*.dist-info") {
		var origin struct{ URL string }
		content, err := part.ReadText(app, path.Join(dir, "direct_url.json"))
		if err != nil || json.Unmarshal(content, &origin) != nil {
			continue
		}
		u, err := url.Parse(origin.URL)
		if err == nil && u.Scheme == "file" && path.Clean(u.Path) == from {
			return dir
		}
	}
	return ""
}
