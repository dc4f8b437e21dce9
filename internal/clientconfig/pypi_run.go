package clientconfig

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/launcher"
	"proofcell/internal/pyfiles"
	"proofcell/internal/secret"
	"proofcell/internal/textfile"
	"proofcell/internal/words"
)

var errOtherProject = errors.New("it runs the code of one folder in the environment of another project: " +
	"give it the --directory of its own, or audit the folder by name")

// A uvRun is what the options of "uv run" say about the environment.
type uvRun struct {
	project   string // as --project gives it
	editable  string // as --with-editable gives it
	noProject bool
	noSync    bool
}

func (m *mapping) uvRun(options []option, rest []string) error {
	m.out.Launcher.Python.Program = launcher.UVRun
	var run uvRun
	if dir, ok := m.takeVariable("UV_WORKING_DIR"); ok {
		m.chdir(dir)
	}
	run.project, _ = m.takeVariable("UV_PROJECT")
	for _, known := range []launcher.PythonOption{
		{Name: "--no-project", Variable: "UV_NO_PROJECT"}, {Name: "--no-sync", Variable: "UV_NO_SYNC"},
	} {
		if text, _ := m.takeVariable(known.Variable); known.ValuesIn(text) != nil {
			options = append(options, option{name: known.Name})
		}
	}
	var others []option
	for _, o := range options {
		switch cmp.Or(uvAliases[o.name], o.name) {
		case "--project":
			run.project = o.value
		case "--with-editable":
			if run.editable != "" {
				return errUnsupported(o.name)
			}
			run.editable = o.value
		case "--no-project":
			run.noProject = true
		case "--no-sync":
			run.noSync = true
		case "--module":
			rest = append([]string{"python", "-m"}, rest...)
		case "--script", "--gui-script":
		default:
			others = append(others, o)
		}
	}
	if _, err := m.uvOptions(others); err != nil {
		return err
	}
	if len(rest) == 0 {
		return errNothing
	}

	// The command may move the working folder, so these are looked up first.
	start := m.resolve(cmp.Or(run.project, "."))
	if run.editable != "" {
		run.editable = cmp.Or(m.resolve(run.editable), run.editable)
	}
	isScript := words.EndsIn(rest[0], pythonScripts)
	if isScript && run.project == "" {
		start = filepath.Dir(m.resolve(rest[0]))
	}
	var project string
	if start != "" && !run.noProject && hasManifest(projectOf(start, "pyproject.toml"), "pyproject.toml") {
		project = projectOf(start, "pyproject.toml")
	}
	if err := m.uvCommand(cmp.Or(run.project, run.editable), project != "", rest); err != nil {
		return err
	}
	if isScript {
		m.out.Launcher.Python.Script = path.Clean(m.out.Command[1])
	}
	if project != "" {
		return m.runInProject(run, project)
	}
	if run.editable != "" && run.editable != m.out.Target {
		return errUnsupported("--with-editable")
	}
	m.out.Launcher.Python.Editable = run.editable != ""
	if start == m.out.Target {
		m.useVenv(filepath.Join(start, ".venv"))
	}
	return nil
}

// uvCommand finds the target in the command that uv runs. dir is a folder that its options name, if any.
func (m *mapping) uvCommand(dir string, inProject bool, argv []string) error {
	if words.EndsIn(argv[0], pythonScripts) {
		return m.python(argv)
	}
	if i := runnerScript(argv); i >= 0 {
		return m.runner(argv, i)
	}
	if pythonName().MatchString(programOf(argv[0])) {
		if slices.Contains(argv, "-m") {
			m.chdir(dir)
		}
		return m.python(argv[1:])
	}
	m.chdir(dir)
	m.args = argv[1:]
	hasRequirementsOnly := !inProject && dir == "" && len(m.out.Requires) > 0
	if hasRequirementsOnly && !isFile(m.resolve(".venv/pyvenv.cfg")) {
		if err := m.setBin(argv[0]); err != nil {
			return err
		}
		return m.pypiTarget(m.takeRequirement(argv[0]))
	}
	if !programName().MatchString(argv[0]) || secret.Shaped(argv[0]) {
		return errBin
	}
	m.out.Command = []string{argv[0]}
	return m.localProject()
}

// runInProject records that uv runs the target in the environment of a project.
func (m *mapping) runInProject(run uvRun, project string) error {
	python := &m.out.Launcher.Python
	if project != m.out.Target || run.editable != "" && run.editable != project {
		return errOtherProject
	}
	if err := m.enterWorkspace(); err != nil {
		return err
	}
	// uv keeps the Python of the project's environment, unless it is told of another.
	isPinned := isFile(filepath.Join(project, ".python-version")) || isFile(filepath.Join(m.out.Target, ".python-version"))
	if venv := readVenv(filepath.Join(m.out.Target, ".venv")); python.Versions == "" && !isPinned {
		python.Versions, _ = launcher.PythonVersions(venv.Python)
	}
	if run.noSync {
		m.useVenv(filepath.Join(m.out.Target, ".venv"))
		if python.UV.Values("--locked") == nil && isFile(filepath.Join(m.out.Target, "uv.lock")) {
			python.UV = python.UV.Over(launcher.PythonOptions{"--frozen"})
		}
	}
	return nil
}

// enterWorkspace records the target as the project. If that is a member of a workspace, whose
// lock file and other members it is installed with, the whole workspace becomes the target.
func (m *mapping) enterWorkspace() error {
	python := &m.out.Launcher.Python
	project := m.out.Target
	python.Project = "."
	root := pyfiles.WorkspaceRoot(filepath.ToSlash(project), func(name string) ([]byte, error) {
		if !isFile(name) {
			return nil, os.ErrNotExist
		}
		return textfile.Read(name, maxRequirementsFile)
	})
	if root == "" {
		return nil
	}
	member, err := filepath.Rel(root, project)
	if err != nil {
		return errNoProject
	}
	python.Project = filepath.ToSlash(member)
	if python.Script != "" {
		python.Script = path.Join(python.Project, python.Script)
	}
	return m.setFolder(filepath.FromSlash(root), pythonManifests)
}

// readVenv lists a virtual environment, if a config may select its folder.
func readVenv(dir string) pyfiles.Venv {
	if !isFile(filepath.Join(dir, "pyvenv.cfg")) || !selectable(realPath(dir), true) {
		return pyfiles.Venv{}
	}
	return pyfiles.ReadVenv(os.DirFS(dir))
}

// useVenv records what the virtual environment holds that the server runs in, with no install before.
func (m *mapping) useVenv(dir string) {
	python := &m.out.Launcher.Python
	venv := readVenv(dir)
	if venv.Python != "" {
		python.Versions, _ = launcher.PythonVersions(venv.Python)
	}
	for _, p := range venv.Packages {
		python.Installed = append(python.Installed, p.Pin())
	}
	project := "file://" + filepath.ToSlash(filepath.Dir(dir))
	for _, name := range slices.Sorted(maps.Keys(venv.Direct)) {
		if strings.TrimSuffix(venv.Direct[name], "/") != project {
			python.Direct = append(python.Direct, name)
		}
	}
}
