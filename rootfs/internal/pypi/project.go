package pypi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/BurntSushi/toml"

	"proofcell/internal/fault"
	"proofcell/internal/pyfiles"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/config"
	"proofcell/rootfs/internal/pypi/installer"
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
			Dependencies  config.Table
			PackageMode   *bool `toml:"package-mode"`
		}
		UV map[string]any
	}
	BuildSystem map[string]any `toml:"build-system"`
}

// isPackage is false for a project whose dependencies Poetry installs, and which cannot itself be built.
func (meta pyproject) isPackage() bool {
	return meta.Tool.Poetry.PackageMode == nil || *meta.Tool.Poetry.PackageMode
}

// needsBackEnd reports whether only a project's build back end knows its dependencies.
func (meta pyproject) needsBackEnd(files fs.FS) bool {
	if !meta.isPackage() {
		return false
	}
	if meta.Project.Name == "" {
		return meta.Tool.Poetry.Name != "" || part.IsFile(files, "setup.py")
	}
	onlyPoetryKnows := meta.Project.Dependencies == nil && len(meta.Tool.Poetry.Dependencies) > 0
	return onlyPoetryKnows || slices.Contains(meta.Project.Dynamic, "dependencies")
}

// Recognise finds a pyproject.toml, a setup.py, a list of requirements or Python files.
func Recognise(c *plugin.Code, o plugin.Options) (*plugin.Project, error) {
	entry := o.Launcher.Python
	dir := cmp.Or(c.PythonMember, entry.Project, ".")
	top, err := fs.Sub(c.Files, dir)
	if err != nil {
		return nil, errors.New("its project is no folder inside the target")
	}
	manifests := append([]string{"pyproject.toml", "setup.py", requirementsFile}, config.LockNames...)
	declared := part.FirstFile(top, manifests...) != ""
	hasScript := len(part.FilesIn(top, ".", hostbase.IsPython)) > 0 || slices.ContainsFunc(o.Command, hostbase.IsPython)
	if !declared && !hasScript && entry.Program == "" {
		return nil, nil
	}
	var meta pyproject
	content, err := part.ReadText(top, "pyproject.toml")
	if err == nil {
		err = toml.Unmarshal(content, &meta)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read pyproject.toml: %w", err)
	}
	f := folder{code: c, options: o, entry: entry, dir: dir, top: top, meta: meta, declared: declared}
	m, err := f.method()
	if err != nil {
		return nil, err
	}
	return f.project(m), nil
}

// project returns the project of a folder that is installed by a method.
func (f folder) project(m method) *plugin.Project {
	poetry := f.meta.Tool.Poetry
	p := newProject(cmp.Or(f.meta.Project.Name, poetry.Name), cmp.Or(f.meta.Project.Version, poetry.Version), m.pythons)
	p.Manifest = f.declared || f.entry.Program != ""
	p.Own = part.AppDir
	if m.isPackage {
		p.Own = installer.PackageDir
	}
	p.Dir = path.Join(p.Own, f.dir)
	p.Builds = m.isPackage || f.dir != "."
	if m.importsFromFolder {
		p.Env = append(p.Env, "PYTHONPATH="+p.Dir+":"+p.Dir+"/src")
	}
	p.Prepare = func(ctx context.Context, env plugin.Env) error {
		if m.refusal != nil {
			return m.refusal
		}
		return m.settlePython(ctx, env)
	}
	var installed fs.FS // the app, once the project is in it as a package
	p.Start = func(dir fs.FS) ([]plugin.Program, error) {
		if installed != nil {
			if programs, err := installedPrograms(installed, f.dir); err == nil {
				return programs, nil
			}
		}
		return folderPrograms(dir, f.meta)
	}
	if m.plan == nil {
		return p
	}
	p.Install = func(ctx context.Context, env plugin.Env) (part.Part, error) {
		app, err := install(ctx, env, f.code, p.Versions, m.key, func(own part.FileSet) (plan, error) {
			planned, err := m.plan(own)
			if err != nil && !errors.As(err, new(*part.MismatchError)) {
				err = fault.Input("%w", part.Inert(err))
			}
			return planned, err
		})
		if err == nil && m.isPackage {
			installed, err = env.Store.Open(app)
		}
		return app, err
	}
	return p
}

func newProject(name, version, requiresPython string) *plugin.Project {
	versions := pythonRange(requiresPython)
	return &plugin.Project{
		Name: name, Version: version, Ecosystem: plugin.PyPI, Manifest: true,
		Language: hostbase.Python, Versions: versions,
		Dir:     part.AppDir,
		Bins:    []string{installer.UserBase + "/bin"},
		Env:     []string{"PYTHONUSERBASE=" + installer.UserBase, "PYTHONUNBUFFERED=1"},
		Prepare: func(ctx context.Context, env plugin.Env) error { return settlePython(ctx, env, versions, "") },
	}
}

// IsWorkspaceMember reports whether a folder of a repository is a member of a uv workspace at its top.
func IsWorkspaceMember(files fs.FS, dir string) bool {
	read := func(name string) ([]byte, error) { return part.ReadText(files, name) }
	return part.IsFile(files, path.Join(dir, "pyproject.toml")) && pyfiles.WorkspaceRoot(dir, read) == "."
}
