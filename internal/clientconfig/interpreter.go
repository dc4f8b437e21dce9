package clientconfig

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/internal/words"
)

const (
	nodeScripts   = ".js .mjs .cjs .ts .mts .cts"
	pythonScripts = ".py"
)

var (
	errInline   = errors.New("it runs code that is written in the config: save that in a folder, and audit the folder by name")
	errNoModule = errors.New("its module is in no folder or virtual environment that the config names: " +
		"audit its package or folder by name, with the version that `pip show` gives")

	// nodeSwitch matches the options that change how Node runs and name no file.
	nodeSwitch = lazy.Regexp(`^--(experimental-[a-z-]+|no-[a-z-]+|enable-source-maps|expose-gc|max-old-space-size)$`)
	digits     = lazy.Regexp(`^\d+$`)
	moduleName = lazy.Regexp(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)
	venvPython = lazy.Regexp(`^(.+)/(?:bin|Scripts)/[^/]+$`)
)

func (m *mapping) node(args []string) error {
	options, rest := leadingOptions(args, takesValue(
		"-e --eval -p --print -r --require --import --loader --experimental-loader -C --conditions --env-file --env-file-if-exists"))
	command := []string{"node"}
	for _, o := range options {
		switch {
		case words.Among(o.name, "-e --eval -p --print"):
			return errInline
		case nodeSwitch().MatchString(o.name) && o.value == "":
			command = append(command, o.name)
		case nodeSwitch().MatchString(o.name) && digits().MatchString(o.value):
			command = append(command, o.name+"="+o.value)
		default:
			m.drop("node", o, "")
		}
	}
	if len(rest) == 0 {
		return errNothing
	}
	script, err := m.localScript(rest[0], nodeScripts, nodeManifests)
	m.out.Command, m.args = append(command, script), rest[1:]
	return err
}

// typeScript maps a script that is given to a TypeScript runner, where the
// runner's own package would be the wrong thing to audit.
func (m *mapping) typeScript(args []string) error {
	i := slices.IndexFunc(args, func(arg string) bool { return words.EndsIn(arg, nodeScripts) })
	if i < 0 {
		return errNothing
	}
	script, err := m.localScript(args[i], nodeScripts, nodeManifests)
	if err != nil {
		return err
	}
	options, _ := allOptions(args[:i], takesValue("--env-file --env-file-if-exists"))
	for _, o := range options {
		m.drop("TypeScript runner", o, "")
	}
	m.args = args[i+1:]
	if hasManifest(m.out.Target, nodeManifests) {
		m.note("The TypeScript runner was dropped, and the project starts as its package.json says.")
	} else {
		m.out.Command = []string{"node", script}
		m.note("The TypeScript runner was replaced with node.")
	}
	return nil
}

func (m *mapping) python(args []string) error {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "-m" && len(args) > 0:
			return m.pythonModule(args[0], args[1:])
		case strings.HasPrefix(arg, "-m"):
			return m.pythonModule(arg[2:], args)
		case strings.HasPrefix(arg, "-c"):
			return errInline
		case words.Among(arg, "-W -X") && len(args) > 0:
			args = args[1:]
		}
		if arg == "-u" {
			m.setenv("PYTHONUNBUFFERED", "1")
		} else if !words.StartsIn(arg, "-3") { // the py launcher's choice of version
			m.drop("python", option{name: arg}, "-B")
		}
	}
	if len(args) == 0 {
		return errNothing
	}
	script, err := m.localScript(args[0], pythonScripts, pythonManifests)
	m.out.Command, m.args = []string{"python", script}, args[1:]
	return err
}

// interpreter maps a command that starts Python itself, which installs nothing. If it is
// a virtual environment's, that tells which versions the server runs with.
func (m *mapping) interpreter(program string, args []string) error {
	if i := slices.Index(args, "-m"); i >= 0 && i+1 < len(args) && words.Among(args[i+1], "uv pipx") {
		return m.python(args)
	}
	python := &m.out.Launcher.Python
	python.Program = launcher.Interpreter
	python.Versions, _ = launcher.PythonVersions(program)
	if len(args) > 0 && strings.HasPrefix(args[0], "-3") { // the py launcher's choice of version
		python.Versions, _ = launcher.PythonVersions(args[0][1:])
	}
	var venv string
	if parts := venvPython().FindStringSubmatch(slashed(program)); parts != nil {
		venv = m.resolve(parts[1])
		if words.Among(path.Base(parts[1]), ".venv venv .env env") && m.cwd == "" && slices.Contains(args, "-m") {
			m.chdir(path.Dir(parts[1])) // the environment's project is the place of a module
		}
	}
	if venv != "" {
		m.useVenv(venv)
	}
	err := m.python(args)
	if errors.Is(err, errNoModule) && venv != "" {
		if provider, ok := readVenv(venv).ProviderOf(m.out.Command[2]); ok {
			return m.pypiPackage(provider.Pin())
		}
	}
	if err != nil || !m.out.Local {
		return err
	}
	return m.enterWorkspace()
}

func (m *mapping) pythonModule(module string, args []string) error {
	switch {
	case !moduleName().MatchString(module):
		return errors.New("what follows -m is not the name of a module")
	case module == "uv":
		return m.uv(args)
	case module == "pipx":
		return m.pipx(args)
	}
	m.out.Command, m.args = []string{"python", "-m", module}, args
	searchPath, _ := lookup(m.env, "PYTHONPATH")
	for _, dir := range append([]string{"."}, filepath.SplitList(searchPath)...) {
		if file := m.moduleFile(dir, module); file != "" {
			return m.localModule(dir, file)
		}
	}
	if len(m.out.Requires) == 0 {
		return errNoModule // a package of the module's name may be a stranger's
	}
	return m.pypiPackage(m.takeRequirement(distributionOf(module)))
}

func distributionOf(module string) string {
	top, _, _ := strings.Cut(module, ".")
	return strings.ToLower(strings.ReplaceAll(top, "_", "-"))
}

// runnerScript returns the index of the script in "PROGRAM run SCRIPT[:OBJECT]",
// which is how the Python frameworks start a server, or -1.
func runnerScript(argv []string) int {
	if len(argv) > 2 && argv[1] == "run" && requirement().MatchString(argv[0]) {
		if script, _ := cutObject(argv[2]); words.EndsIn(script, pythonScripts) {
			return 2
		}
	}
	return -1
}

func cutObject(arg string) (script, object string) {
	if i := strings.LastIndex(arg, ".py:"); i >= 0 && moduleName().MatchString(arg[i+4:]) {
		return arg[:i+3], arg[i+3:]
	}
	return arg, ""
}

func (m *mapping) runner(argv []string, i int) error {
	file, object := cutObject(argv[i])
	script, err := m.localScript(file, pythonScripts, pythonManifests)
	m.out.Command, m.args = []string{requirement().FindStringSubmatch(argv[0])[1], "run", script + object}, argv[i+1:]
	return err
}
