package pypi

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/config"
	"proofcell/rootfs/internal/pypi/dist"
	"proofcell/rootfs/internal/registry"
)

const (
	// pythonUserBase is where packages are installed.
	pythonUserBase = part.AppDir + "/.python"
	// packageDir holds the files of a target that is installed as a package, as they came.
	packageDir = part.AppDir + "/package"
	// installDir holds an installer's settings and lists during a build.
	installDir = part.AppDir + "/.install"
)

var (
	pipEnv = []string{
		"PYTHONPATH=" + part.ToolchainDir + ":" + path.Join(part.ToolchainDir, hostbase.PipWheel), "PYTHONUSERBASE=" + pythonUserBase,
		"PIP_CONFIG_FILE=/dev/null", "PIP_CACHE_DIR=/tmp/pip", "PIP_DEFAULT_TIMEOUT=86400", "PIP_RETRIES=0",
		"PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_BREAK_SYSTEM_PACKAGES=1", "PIP_NO_INPUT=1", "PIP_PROGRESS_BAR=off",
	}
	// The proxy answers only when it has a whole file, and tries again by itself.
	// The decoys of a watched cell are not for uv to read.
	uvEnv = []string{
		"XDG_CONFIG_HOME=" + installDir, "UV_NO_SYSTEM_CONFIG=1", "NETRC=/dev/null", "UV_CACHE_DIR=/tmp/uv",
		"UV_HTTP_TIMEOUT=86400", "UV_HTTP_RETRIES=0", "UV_NO_PROGRESS=1", "UV_NO_WRAP=1", "UV_LINK_MODE=copy",
		"UV_CONCURRENT_DOWNLOADS=16", "UV_CONCURRENT_INSTALLS=4", "UV_CONCURRENT_BUILDS=2",
		"UV_PYTHON_DOWNLOADS=never", "UV_NO_GITHUB_FAST_PATH=1", "UV_PROJECT_ENVIRONMENT=" + pythonUserBase,
	}
)

// A pythonStep is one run of an installer in a cell, while it is put together.
type pythonStep struct {
	view    *indexView
	runtime hostbase.CellRuntime
	tools   hostbase.Tools
	input   part.FileSet
	script  []string // shell commands, of which the first to fail ends the step
}

// newPythonStep starts a step with the installer that the user's launcher would use.
func newPythonStep(ctx context.Context, env plugin.Env, need installerNeed, input part.FileSet) (*pythonStep, error) {
	x, err := chooseInstaller(ctx, env, need)
	if err != nil {
		return nil, err
	}
	s := &pythonStep{tools: hostbase.Tools{Language: hostbase.Python}, input: maps.Clone(input)}
	if x.isUV {
		uv, failure := uvToolchain(ctx, env, x)
		if x.optional && errors.As(failure, new(*part.MismatchError)) {
			x, err = x.pipInstaller(env.Options.Launcher.Python)
		} else {
			s.tools.Toolchain, err = &uv, failure
		}
	}
	if err != nil {
		return nil, err
	}
	s.view = &indexView{installer: x, before: env.Options.Before, listed: map[string]dist.File{}}
	s.input.Remove("/" + part.InApp(installDir))
	s.input.Remove("/" + part.InApp(pythonUserBase))
	s.runtime, err = env.Cells.Runtime(ctx, hostbase.Python)
	return s, err
}

// addList adds a file of requirements, and returns its path in the cell.
func (s *pythonStep) addList(name string, lines []string) string {
	name = path.Join(installDir, name+".txt")
	s.input.AddData(part.InApp(name), []byte(strings.Join(lines, "\n")+"\n"))
	return name
}

// addConfig adds a file of uv's settings, with the proxy in the place of each index, and returns its path in the cell.
func (s *pythonStep) addConfig(name string, table config.Table) (string, error) {
	table = table.Clone()
	table.RedirectIndexes(s.view.redirect)
	text, err := table.Text()
	name = path.Join(installDir, name)
	s.input.AddData(part.InApp(name), text)
	return name, err
}

// arguments returns the installer's options for a command that syncs a project or a script, or else for
// one that takes a list of requirements. constraints are added to those of the options.
func (s *pythonStep) arguments(syncs bool, constraints []string) []string {
	x := s.view.installer
	var args []string
	lists := map[string][]string{}
	for _, option := range x.options {
		name, value, _ := strings.Cut(option, "=")
		switch known, _ := x.table().Find(name); {
		case known.Kind == launcher.RequirementsFile:
			lists[name] = append(lists[name], value)
		case known.Kind == launcher.IndexAddress:
			address := config.ParseIndex(name, value).Address
			args = append(args, strings.TrimSuffix(option, address)+s.view.redirect(address))
		case syncs || !x.isUV:
			args = append(args, option)
		case name == "--no-binary":
			args = append(args, "--no-binary=:all:")
		case !known.OfProjects: // `uv pip` has pip's names for some
			names := strings.NewReplacer("--no-binary-package", "--no-binary", "--no-build-package", "--only-binary")
			args = append(args, names.Replace(name)+strings.TrimPrefix(option, name))
		}
	}
	if syncs {
		return args
	}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		args = append(args, name+"="+s.addList(strings.TrimLeft(name, "-"), lists[name]))
	}
	if len(constraints) > 0 {
		args = append(args, "--constraint="+s.addList("pins", constraints))
	}
	return args
}

// shellWords returns the words quoted for a shell.
func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// add adds a command.
func (s *pythonStep) add(words ...[]string) {
	s.script = append(s.script, shellWords(slices.Concat(words...)...))
}

// runPython runs a step. Unless it is watched it gets no source package, and so runs no code of any package.
// Listings have them even then, so that the installer never settles for an older wheel.
func runPython(ctx context.Context, env plugin.Env, s *pythonStep, watched bool) (part.FileSet, error) {
	v := s.view
	client, err := v.NewClient(env.Logins)
	if err != nil {
		return nil, err
	}
	variables, script := pipEnv, []string{"set -e", "cd /"}
	if v.isUV {
		variables = uvEnv
		// A virtual environment looks for Python's library beside the path that uv is given, so that must be no link.
		realPath := shellWords(s.runtime.Program, "-I", "-S", "-c", "import os, sys; print(os.path.realpath(sys.executable))")
		script = append(script, `export UV_PYTHON="$(`+realPath+`)"`)
		if _, err := s.addConfig("uv/uv.toml", v.config); err != nil {
			return nil, err
		}
	}
	t := hostbase.Task{Tools: s.tools, Input: s.input, Watched: watched}
	t.Tools.Native = watched
	t.Launch = part.Shell(strings.Join(append(script, s.script...), "\n"))
	t.Launch.Env = slices.Concat(variables, []string{"PYTHONHASHSEED=0", "PYTHONDONTWRITEBYTECODE=1"})
	v.sources = watched
	out, err := env.RunClient(ctx, t, func() *registry.Proxy { return registry.NewProxy(env.Store.Cache, client, v.route) })

	v.mu.Lock()
	defer v.mu.Unlock()
	if v.mismatch != nil && ctx.Err() == nil {
		return nil, errors.Join(v.mismatch, onlyStepError(err))
	}
	return out, err
}

// onlyStepError returns the [*StepError] in err, whose log a report shows, or nil.
func onlyStepError(err error) error {
	if step, ok := errors.AsType[*part.StepError](err); ok {
		return step
	}
	return nil
}
