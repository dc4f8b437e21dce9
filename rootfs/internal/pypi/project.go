package pypi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/config"
)

type pyproject struct {
	Project struct {
		Name, Version         string
		RequiresPython        string `toml:"requires-python"`
		Dependencies, Dynamic []string
		Scripts               map[string]string
	}
	Tool struct {
		Poetry struct {
			Name, Version string
			Dependencies  map[string]any
		}
		UV map[string]any
	}
	BuildSystem map[string]any `toml:"build-system"`
}

// needsBackEnd reports whether only a project's build back end knows its dependencies.
func (meta pyproject) needsBackEnd(files fs.FS) bool {
	if meta.Project.Name != "" {
		return slices.Contains(meta.Project.Dynamic, "dependencies") || meta.Project.Dependencies == nil && len(meta.Tool.Poetry.Dependencies) > 0
	}
	return meta.Tool.Poetry.Name != "" || part.IsFile(files, "setup.py")
}

// Recognise recognises a pyproject.toml, a setup.py, a list of requirements or Python files.
func Recognise(c *plugin.Code, o plugin.Options) (*plugin.Project, error) {
	entry := o.Launcher.Python
	f := pythonFolder{Code: c, entry: entry, dir: cmp.Or(c.PythonMember, entry.Project, ".")}
	var err error
	if f.top, err = fs.Sub(c.Files, f.dir); err != nil {
		return nil, errors.New("its project is no folder inside the target")
	}
	declared := part.FirstFile(f.top, slices.Concat([]string{"pyproject.toml", "setup.py", requirementsFile}, config.LockNames)...) != ""
	hasScript := len(part.FilesIn(f.top, ".", hostbase.IsPython)) > 0 || slices.ContainsFunc(o.Command, hostbase.IsPython)
	if !declared && !hasScript && entry.Program == "" {
		return nil, nil
	}
	content, err := part.ReadText(f.top, "pyproject.toml")
	if err == nil {
		err = toml.Unmarshal(content, &f.meta)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read pyproject.toml: %w", err)
	}

	meta := f.meta
	name := cmp.Or(meta.Project.Name, meta.Tool.Poetry.Name)
	version := cmp.Or(meta.Project.Version, meta.Tool.Poetry.Version)
	p := newPythonProject(name, version, meta.Project.RequiresPython)
	p.Manifest = declared || entry.Program != ""
	p.Dir, p.Own = path.Join(part.AppDir, f.dir), part.AppDir
	p.Builds = f.dir != "."
	p.Start = func(dir fs.FS) ([]plugin.Program, error) { return pythonPrograms(dir, meta) }
	return p, f.plan(p, o, declared)
}

func newPythonProject(name, version, requiresPython string) *plugin.Project {
	p := &plugin.Project{
		Name: name, Version: version, Ecosystem: plugin.PyPI, Manifest: true,
		Language: hostbase.Python, Versions: pythonRange(requiresPython),
		Dir: part.AppDir, Bins: []string{pythonUserBase + "/bin"},
		Env: []string{"PYTHONUSERBASE=" + pythonUserBase, "PYTHONUNBUFFERED=1"},
	}
	p.Prepare = func(ctx context.Context, env plugin.Env) error { return settlePython(ctx, env, p.Versions, "") }
	return p
}

// pythonPrograms returns the scripts of a project that is not installed, and then its likely files.
func pythonPrograms(files fs.FS, meta pyproject) ([]plugin.Program, error) {
	var programs []plugin.Program
	form := regexp.MustCompile(`^\s*([\w.]+)\s*:\s*(\w+)([\w.]*)\s*(\[.*\])?\s*$`)
	for name, script := range meta.Project.Scripts {
		m := form.FindStringSubmatch(script)
		if m == nil {
			return nil, fmt.Errorf("its script %q is not of the form module:function", script)
		}
		call := fmt.Sprintf("import sys; from %s import %s; sys.exit(%[2]s%s())", m[1], m[2], m[3])
		programs = append(programs, plugin.Program{Name: name, Argv: []string{"python3", "-c", call}})
	}
	plugin.Rank(programs, meta.Project.Name)

	for _, name := range []string{"server.py", "main.py", "__main__.py", "src/server.py", "src/main.py", "mcp_server.py", "app.py"} {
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
	if loose := part.FilesIn(files, ".", func(name string) bool { return hostbase.IsPython(name) && name != "setup.py" }); len(programs) == 0 && len(loose) == 1 {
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

// pythonRange restates the specifiers of requires-python as a semver range.
func pythonRange(specifiers string) string {
	var clauses []string
	for clause := range strings.SplitSeq(strings.ReplaceAll(specifiers, " ", ""), ",") {
		if clause == "" {
			continue
		}
		version := strings.TrimLeft(clause, "<>=!~")
		operator := clause[:len(clause)-len(version)]
		short := strings.Count(version, ".") == 1 && !strings.Contains(version, "*")
		switch {
		case operator == "~=" && short:
			operator = "^"
		case operator == "~=":
			operator = "~"
		case strings.HasPrefix(operator, "=="):
			operator = "="
		case short:
			version += ".0"
		}
		clauses = append(clauses, operator+cmp.Or(version, "*"))
	}
	return cmp.Or(strings.Join(clauses, ", "), "*")
}
