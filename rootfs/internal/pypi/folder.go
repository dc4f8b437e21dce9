package pypi

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/launcher"
	"proofcell/internal/pyfiles"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/config"
	"proofcell/rootfs/internal/pypi/installer"
)

// A folder is a target's Python project, and the launcher that would start it.
type folder struct {
	code     *plugin.Code
	options  plugin.Options
	entry    launcher.Python
	dir      string // of the project, within the target; another than "." for a member of a workspace
	top      fs.FS  // its files
	meta     pyproject
	declared bool // whether it has a manifest, a lock file or a list of requirements
}

// A method is how a folder is installed.
type method struct {
	plan planner // nil if there is nothing to install
	key  string  // tells the plan from the others for the same code

	isPackage         bool // whether the project is built and installed like any package
	importsFromFolder bool // whether its own modules are found only in its folder

	pythons   string // the specifiers of Python that it declares
	pinned    string // those of its .python-version, which count if the host has such a Python
	strictPin bool   // whether they count in any case

	refusal error // why it cannot be installed as the user would, if so
}

// method returns that of the folder's launcher, or else the one that its own files call for.
func (f folder) method() (method, error) {
	script, metadata, err := f.script()
	if err != nil {
		return method{}, err
	}
	if metadata != nil {
		return f.asScript(script, metadata), nil
	}
	isTool := f.entry.Program == launcher.UVX || f.entry.Program == launcher.Pipx
	isRun := f.entry.Program == launcher.UVRun
	isProject := f.meta.Project.Name != "" || f.meta.Tool.UV["workspace"] != nil
	lock := part.FirstFile(f.top, config.LockNames...)
	var m method
	switch {
	case isTool && (len(f.options.Command) == 0 || f.code.HostDir == ""):
		m = f.asPackage("")
	case isRun && f.entry.Project != "" && isProject:
		m = f.asUVProject()
	case isTool || isRun:
		m = f.withoutProject()
	case isProject && f.isUVProject(lock):
		m = f.asUVProject()
	case f.meta.needsBackEnd(f.top):
		m = f.asPackage(lock)
	default:
		m = f.byRequirements(lock)
	}
	if f.code.HostDir != "" && isProject && (f.entry.Program == "" || f.entry.Editable) {
		m.refusal = checkNoMember(f.code.HostDir)
	}
	return m, nil
}

// settlePython chooses the build's Python for a method.
func (m method) settlePython(ctx context.Context, env plugin.Env) error {
	declared := pythonRange(m.pythons)
	if m.pinned == "" && env.Options.Launcher.Python.Program == launcher.UVRun {
		m.pinned = globalPin()
		m.strictPin = false // uv passes over one that the project does not accept
	}
	if m.pinned != "" && !m.strictPin {
		_, hasPinned, err := findPython(ctx, env, pythonRange(m.pinned), declared)
		if err != nil || !hasPinned {
			return cmp.Or(err, settlePython(ctx, env, declared, ""))
		}
	}
	return settlePython(ctx, env, declared, m.pinned)
}

// isUVProject reports whether the files of a project, which has another tool's lock or "", say that uv installs it.
func (f folder) isUVProject(lock string) bool {
	uv := f.meta.Tool.UV
	if f.dir != "." || part.IsFile(f.top, "uv.lock") || uv["sources"] != nil {
		return true
	}
	return (len(uv) > 0 || part.IsFile(f.top, "uv.toml")) && lock == "" && !part.IsFile(f.top, requirementsFile)
}

// checkNoMember returns a mismatch if a folder is installed by the lock file and sources of a workspace above it.
func checkNoMember(dir string) error {
	root := pyfiles.WorkspaceRoot(dir, func(name string) ([]byte, error) {
		return part.ReadText(os.DirFS(filepath.Dir(name)), filepath.Base(name))
	})
	if root == "" {
		return nil
	}
	up, _ := filepath.Rel(dir, root) // both are absolute
	return installer.Mismatch("audit the workspace's folder, and name the server's program with --command",
		"it is a member of the uv workspace at %s, which decides what it is installed with", up)
}

// script returns the file that would be started by its inline metadata, and that, or nil if there is none.
func (f folder) script() (string, config.Table, error) {
	name := f.entry.Script
	if f.entry.Program == "" || f.entry.Program == launcher.Interpreter && !f.declared {
		argv := f.options.Command
		programs, _ := folderPrograms(f.top, f.meta) // with none, nothing would be started
		if len(argv) == 0 && len(programs) > 0 {
			i := slices.IndexFunc(programs, func(p plugin.Program) bool { return p.Name == f.options.Bin })
			argv = programs[max(i, 0)].Argv
		}
		if len(argv) > 1 && hostbase.LanguageOf(argv[0]) == hostbase.Python {
			argv = argv[1:]
		}
		if len(argv) > 0 {
			name = path.Join(f.dir, strings.TrimPrefix(argv[0], part.AppDir+"/"))
		}
	}
	if !hostbase.IsPython(name) || !part.IsFile(f.code.Files, name) {
		return "", nil, nil
	}
	content, err := part.ReadText(f.code.Files, name)
	if err != nil {
		return "", nil, err
	}
	metadata, err := config.ScriptMetadata(content)
	if err != nil {
		return "", nil, fmt.Errorf("read the inline metadata of %s: %w", name, err)
	}
	return name, metadata, nil
}

// pinned returns the specifiers of the project's .python-version, or else of its workspace's.
func (f folder) pinned() string {
	name := part.FirstFile(f.code.Files, path.Join(f.dir, ".python-version"), ".python-version")
	return pinnedPython(f.code.Files, name)
}

// asScript installs what a script's inline metadata asks for.
func (f folder) asScript(script string, metadata config.Table) method {
	m := method{key: "script " + script, pythons: metadata.String("requires-python"), pinned: f.pinned()}
	lines := metadata.Strings("dependencies")
	// A plain list of packages needs no watched step.
	isPlain := metadata["tool"] == nil && len(f.options.Requires) == 0 && !part.IsFile(f.code.Files, script+".lock") &&
		!slices.ContainsFunc(lines, installer.IsFromElsewhere) && !hasUVSettingsAbove(f.code.Files, script)
	switch {
	case !isPlain:
		m.plan = syncPlanner(installer.Sync{Dir: f.dir, Script: script})
	case len(lines) > 0:
		m.plan = func(own part.FileSet) (plan, error) {
			return requirementsPlan(own, installer.Request{Need: installer.NeedsUV, Lines: lines}, pyproject{}), nil
		}
	}
	return m
}

// hasUVSettingsAbove reports whether any folder on the way to a file has settings of uv.
func hasUVSettingsAbove(files fs.FS, name string) bool {
	for name != "." {
		name = path.Dir(name)
		content, _ := part.ReadText(files, path.Join(name, "pyproject.toml")) // most have none
		manifest, _ := config.ParseTable(content)
		if manifest.At("tool", "uv") != nil || part.IsFile(files, path.Join(name, "uv.toml")) {
			return true
		}
	}
	return false
}

// asUVProject lets uv sync the project.
func (f folder) asUVProject() method {
	isRun := f.entry.Program == launcher.UVRun
	// With no launcher to say which member it is, a command may be any member's.
	allPackages := !isRun && f.meta.Tool.UV["workspace"] != nil
	return method{
		plan: syncPlanner(installer.Sync{Dir: f.dir, AllPackages: allPackages}), key: "sync",
		importsFromFolder: f.meta.BuildSystem == nil && f.meta.Tool.UV["package"] != true,
		pythons:           f.meta.Project.RequiresPython, pinned: f.pinned(), strictPin: isRun,
	}
}

// asPackage builds and installs the project, held to another tool's lock if that is not "".
func (f folder) asPackage(lock string) method {
	m := method{key: "package " + lock, isPackage: true, pythons: f.meta.Project.RequiresPython}
	m.plan = func(own part.FileSet) (p plan, err error) {
		if f.entry.Extras != "" && !pyfiles.IsFromIndex("a"+f.entry.Extras) {
			return p, fmt.Errorf("%q is not a list of extras", f.entry.Extras)
		}
		p = packagePlan(own, own, f.dir, f.entry.Extras)
		if lock != "" {
			p.Request, err = lockedRequest(f.top, lock, p.Request, true)
		}
		return p, err
	}
	return m
}

// withoutProject installs only what the launcher names, since it reads none of the folder's files.
func (f folder) withoutProject() method {
	m := method{key: "no project", importsFromFolder: true}
	var request installer.Request
	if f.entry.Editable {
		m.pythons = f.meta.Project.RequiresPython
		request.Lines = []string{installer.PackageDir}
	}
	if len(request.Lines)+len(f.options.Requires)+len(f.entry.Installed) > 0 {
		m.plan = func(own part.FileSet) (plan, error) { return requirementsPlan(own, request, pyproject{}), nil }
	}
	return m
}

// byRequirements installs the dependencies of a project that runs from its folder.
func (f folder) byRequirements(lock string) method {
	m := method{key: "requirements", importsFromFolder: true, pythons: f.meta.Project.RequiresPython}
	if lock == "" && len(f.options.Requires)+len(f.entry.Installed) == 0 {
		request, err := f.requirements("")
		if err == nil && len(request.Lines) == 0 {
			return m
		}
	}
	m.plan = func(own part.FileSet) (plan, error) {
		request, err := f.requirements(lock)
		return requirementsPlan(own, request, f.meta), err
	}
	return m
}

// requirements returns what the project asks for, held to another tool's lock if that is not "".
func (f folder) requirements(lock string) (installer.Request, error) {
	dependencies := f.meta.Project.Dependencies
	if !f.meta.isPackage() && dependencies == nil {
		dependencies = config.PoetryRequirements(f.meta.Tool.Poetry.Dependencies)
		if len(dependencies) > 0 && lock == "" && !part.IsFile(f.top, requirementsFile) {
			return installer.Request{}, installer.Mismatch("run `poetry lock`",
				"only Poetry can choose its dependencies, and it has no lock file")
		}
	}
	if lock == "" {
		return readRequirements(f.top, f.meta)
	}
	lines, err := checkedLines(f.top, dependencies...)
	if err != nil {
		return installer.Request{}, err
	}
	return lockedRequest(f.top, lock, installer.Request{Lines: lines}, false)
}
