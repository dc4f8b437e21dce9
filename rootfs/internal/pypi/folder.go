package pypi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/internal/pyfiles"
	"proofcell/internal/textfile"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/config"
)

// A pythonFolder is a target's Python project, and the launcher that would start it.
type pythonFolder struct {
	*plugin.Code
	entry launcher.Python
	dir   string // of the project, within the target; another than "." for a member of a workspace
	top   fs.FS  // its files
	meta  pyproject
}

// plan settles how p is installed: as its launcher would, or else as its own files say.
func (f pythonFolder) plan(p *plugin.Project, o plugin.Options, declared bool) error {
	script, metadata, err := f.script(o, declared)
	if err != nil {
		return err
	}
	isTool := f.entry.Program == launcher.UVX || f.entry.Program == launcher.Pipx
	isProject := f.meta.Project.Name != "" || f.meta.Tool.UV["workspace"] != nil
	lock := part.FirstFile(f.top, config.LockNames...)
	switch {
	case metadata != nil:
		f.planScript(p, o, script, metadata)
		return nil
	case isTool && (len(o.Command) == 0 || f.HostDir == ""):
		f.planPackage(p, "")
	case f.entry.Program == launcher.UVRun && f.entry.Project != "" && isProject:
		f.planSync(p)
	case isTool || f.entry.Program == launcher.UVRun:
		f.planWithoutProject(p, o)
	case isProject && f.isUVProject(lock):
		f.planSync(p)
	case f.meta.needsBackEnd(f.top):
		f.planPackage(p, lock)
	default:
		f.planRequirements(p, o, lock)
	}
	if f.HostDir != "" && isProject && (f.entry.Program == "" || f.entry.Editable) {
		if err := checkNoMember(f.HostDir); err != nil {
			p.Prepare = func(context.Context, plugin.Env) error { return err }
		}
	}
	return nil
}

// isUVProject reports whether the files of a project, which has another tool's lock or "", say that uv installs it.
func (f pythonFolder) isUVProject(lock string) bool {
	uv := f.meta.Tool.UV
	if f.dir != "." || part.IsFile(f.top, "uv.lock") || uv["sources"] != nil {
		return true
	}
	return (len(uv) > 0 || part.IsFile(f.top, "uv.toml")) && lock == "" && !part.IsFile(f.top, requirementsFile)
}

// checkNoMember returns a [*MismatchError] if a folder is installed by the lock file and sources of a workspace above it.
func checkNoMember(dir string) error {
	root := pyfiles.WorkspaceRoot(dir, func(name string) ([]byte, error) {
		return part.ReadText(os.DirFS(filepath.Dir(name)), filepath.Base(name))
	})
	if root == "" {
		return nil
	}
	up, _ := filepath.Rel(dir, root) // both are absolute
	return pythonMismatch("audit the workspace's folder, and name the server's program with --command",
		"it is a member of the uv workspace at %s, which decides what it is installed with", up)
}

// script returns the file that would be started by its inline metadata, and that, or nil if there is none.
func (f pythonFolder) script(o plugin.Options, declared bool) (string, config.Table, error) {
	name := f.entry.Script
	if f.entry.Program == "" || f.entry.Program == launcher.Interpreter && !declared {
		argv := o.Command
		if programs, _ := pythonPrograms(f.top, f.meta); len(argv) == 0 && len(programs) > 0 {
			i := slices.IndexFunc(programs, func(p plugin.Program) bool { return p.Name == o.Bin })
			argv = programs[max(i, 0)].Argv
		}
		if len(argv) > 1 && hostbase.LanguageOf(argv[0]) == hostbase.Python {
			argv = argv[1:]
		}
		if len(argv) > 0 {
			name = path.Join(f.dir, strings.TrimPrefix(argv[0], part.AppDir+"/"))
		}
	}
	if !hostbase.IsPython(name) || !part.IsFile(f.Files, name) {
		return "", nil, nil
	}
	content, err := part.ReadText(f.Files, name)
	if err != nil {
		return "", nil, err
	}
	metadata, err := config.ScriptMetadata(content)
	if err != nil {
		return "", nil, fmt.Errorf("read the inline metadata of %s: %w", name, err)
	}
	return name, metadata, nil
}

// install makes p install what plan returns.
func (f pythonFolder) install(p *plugin.Project, key string, plan planner) {
	p.Install = func(ctx context.Context, env plugin.Env) (part.Part, error) {
		return installPython(ctx, env, f.Code, p.Versions, key, func(own part.FileSet) (pythonPlan, error) {
			planned, err := plan(own)
			if err != nil && !errors.As(err, new(*part.MismatchError)) {
				err = fault.Input("%w", part.Inert(err))
			}
			return planned, err
		})
	}
}

// importFromFolder lets a project that is not installed import its own modules.
func importFromFolder(p *plugin.Project) { p.Env = append(p.Env, "PYTHONPATH="+p.Dir+":"+p.Dir+"/src") }

func (f pythonFolder) planScript(p *plugin.Project, o plugin.Options, script string, metadata config.Table) {
	p.Versions = pythonRange(metadata.String("requires-python"))
	f.preferPinnedPython(p, false)
	needed := requirements{lines: metadata.Strings("dependencies")}
	// A plain list of packages needs no watched step.
	isPlain := metadata["tool"] == nil && len(o.Requires) == 0 && !part.IsFile(f.Files, script+".lock") &&
		!slices.ContainsFunc(needed.lines, func(line string) bool { return !pyfiles.IsFromIndex(line) })
	for dir := script; dir != "." && isPlain; {
		dir = path.Dir(dir)
		manifest, _ := part.ReadText(f.Files, path.Join(dir, "pyproject.toml")) // most have none
		table, _ := config.ParseTable(manifest)
		isPlain = table.At("tool", "uv") == nil && !part.IsFile(f.Files, path.Join(dir, "uv.toml"))
	}
	if isPlain && len(needed.lines) == 0 {
		return
	}
	f.install(p, "script "+script, func(own part.FileSet) (pythonPlan, error) {
		if isPlain {
			return requirementsPlan(own, needed, needsUV, pyproject{}), nil
		}
		return syncPlan(own, uvSync{dir: f.dir, script: script}), nil
	})
}

func (f pythonFolder) planSync(p *plugin.Project) {
	if f.meta.BuildSystem == nil && f.meta.Tool.UV["package"] != true {
		importFromFolder(p)
	}
	isRun := f.entry.Program == launcher.UVRun
	f.preferPinnedPython(p, isRun)
	// With no launcher to say which member it is, a command may be any member's.
	sync := uvSync{dir: f.dir, allPackages: !isRun && f.meta.Tool.UV["workspace"] != nil}
	f.install(p, "sync", func(own part.FileSet) (pythonPlan, error) { return syncPlan(own, sync), nil })
}

var versionLine = lazy.Regexp(`(?m)^[ \t]*([^#\s].*)$`)

// preferPinnedPython makes p take the Python of its .python-version. If strict, it takes no other.
func (f pythonFolder) preferPinnedPython(p *plugin.Project, strict bool) {
	content, _ := part.ReadText(f.Files, part.FirstFile(f.Files, path.Join(f.dir, ".python-version"), ".python-version"))
	text, _ := textfile.Decode(content) // one that is missing or no text pins nothing
	m := versionLine().FindSubmatch(text)
	if m == nil {
		return
	}
	pinned, _ := launcher.PythonVersions(string(m[1])) // nor does the name of a pyenv environment
	p.Prepare = func(ctx context.Context, env plugin.Env) error {
		if _, ok, err := findPython(ctx, env, pythonRange(pinned), p.Versions); err != nil || !ok && !strict {
			return cmp.Or(err, settlePython(ctx, env, p.Versions, ""))
		}
		return settlePython(ctx, env, p.Versions, pinned)
	}
}

// planPackage builds and installs the project, held to another tool's lock if that is not "".
func (f pythonFolder) planPackage(p *plugin.Project, lock string) {
	p.Dir, p.Own, p.Builds = path.Join(packageDir, f.dir), packageDir, true
	f.install(p, "package "+lock, func(own part.FileSet) (pythonPlan, error) {
		if f.entry.Extras != "" && !pyfiles.IsFromIndex("a"+f.entry.Extras) {
			return pythonPlan{}, fmt.Errorf("%q is not a list of extras", f.entry.Extras)
		}
		plan, err := distributionPlan(f.Code, own, f.dir, f.entry.Extras)
		if err != nil || lock == "" {
			return plan, err
		}
		plan.need = needsUV
		err = plan.addLock(f.top, lock, true)
		return plan, err
	})
	var installed fs.FS
	install := p.Install
	p.Install = func(ctx context.Context, env plugin.Env) (part.Part, error) {
		app, err := install(ctx, env)
		if err == nil {
			installed, err = env.Store.Open(app)
		}
		return app, err
	}
	p.Start = func(dir fs.FS) ([]plugin.Program, error) {
		if installed != nil {
			if programs, err := installedPrograms(installed, f.dir); err == nil {
				return programs, nil
			}
		}
		return pythonPrograms(dir, f.meta)
	}
}

// planWithoutProject installs only what the launcher names, since it reads none of the folder's files.
func (f pythonFolder) planWithoutProject(p *plugin.Project, o plugin.Options) {
	importFromFolder(p)
	if !f.entry.Editable {
		p.Versions = pythonRange("")
	}
	if len(o.Requires)+len(f.entry.Installed) == 0 && !f.entry.Editable {
		return
	}
	f.install(p, "no project", func(own part.FileSet) (pythonPlan, error) {
		var needed requirements
		if f.entry.Editable {
			needed = requirements{lines: []string{packageDir}, local: true}
		}
		return requirementsPlan(own, needed, eitherInstaller, pyproject{}), nil
	})
}

// planRequirements installs the dependencies of a project that runs from its folder.
func (f pythonFolder) planRequirements(p *plugin.Project, o plugin.Options, lock string) {
	importFromFolder(p)
	need, hasList := eitherInstaller, part.IsFile(f.top, requirementsFile)
	switch {
	case lock != "":
		need = needsUV
	case hasList:
		need = prefersPip
	}
	more := len(o.Requires) + len(f.entry.Installed)
	if need == eitherInstaller && len(f.meta.Project.Dependencies)+more == 0 {
		return
	}
	if needed, err := readRequirements(f.top, f.meta); err == nil && lock == "" && len(needed.lines)+more == 0 {
		return
	}
	f.install(p, "requirements", func(own part.FileSet) (pythonPlan, error) {
		needed, err := f.requirements(lock)
		return requirementsPlan(own, needed, need, f.meta), err
	})
}

func (f pythonFolder) requirements(lock string) (requirements, error) {
	if lock == "" {
		return readRequirements(f.top, f.meta)
	}
	var needed requirements
	err := needed.add(f.top, f.meta.Project.Dependencies...)
	if err == nil {
		err = needed.addLock(f.top, lock, false)
	}
	return needed, err
}
