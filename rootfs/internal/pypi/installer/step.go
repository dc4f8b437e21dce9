package installer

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
	"proofcell/rootfs/internal/registry"
)

const (
	// UserBase is where packages are installed.
	UserBase = part.AppDir + "/.python"
	// PackageDir holds the files of a target that is installed as a package, as they came.
	PackageDir = part.AppDir + "/package"
	// installDir holds an installer's settings and lists during a build.
	installDir = part.AppDir + "/.install"
)

// InSet returns the name, in a file set of the app, of a path in the cell.
func InSet(name string) string { return strings.TrimPrefix(name, part.AppDir) }

var (
	pipEnv = []string{
		"PYTHONPATH=" + part.ToolchainDir + ":" + path.Join(part.ToolchainDir, hostbase.PipWheel),
		"PYTHONUSERBASE=" + UserBase,
		"PIP_CONFIG_FILE=/dev/null", "PIP_CACHE_DIR=/tmp/pip", "PIP_DEFAULT_TIMEOUT=86400", "PIP_RETRIES=0",
		"PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_BREAK_SYSTEM_PACKAGES=1", "PIP_NO_INPUT=1", "PIP_PROGRESS_BAR=off",
	}
	// The proxy answers only when it has a whole file, and tries again by itself.
	// The decoys of a watched cell are not for uv to read.
	uvEnv = []string{
		"XDG_CONFIG_HOME=" + installDir, "UV_NO_SYSTEM_CONFIG=1", "NETRC=/dev/null", "UV_CACHE_DIR=/tmp/uv",
		"UV_HTTP_TIMEOUT=86400", "UV_HTTP_RETRIES=0", "UV_NO_PROGRESS=1", "UV_NO_WRAP=1", "UV_LINK_MODE=copy",
		"UV_CONCURRENT_DOWNLOADS=16", "UV_CONCURRENT_INSTALLS=4", "UV_CONCURRENT_BUILDS=2",
		"UV_PYTHON_DOWNLOADS=never", "UV_NO_GITHUB_FAST_PATH=1", "UV_PROJECT_ENVIRONMENT=" + UserBase,
	}
)

// A step is the input and the commands of an installer's cell, while they are put together.
type step struct {
	view
	python    string     // its path in the cell
	toolchain *part.Part // that holds uv; nil for pip
	input     part.FileSet
	script    []string // shell commands, of which the first to fail ends the step
}

// newStep starts a step with the installer that the user's launcher would use.
func newStep(ctx context.Context, env plugin.Env, need Need, input part.FileSet) (*step, error) {
	x, err := Choose(ctx, env, need)
	if err != nil {
		return nil, err
	}
	s := &step{input: maps.Clone(input)}
	if x.isUV {
		s.toolchain, err = uvToolchain(ctx, env, x)
	}
	if x.optional && errors.As(err, new(*part.MismatchError)) {
		x, err = newPip(x.user, env.Options.Launcher.Python)
	}
	if err != nil {
		return nil, err
	}
	s.Installer = x
	s.input.Remove(InSet(installDir))
	s.input.Remove(InSet(UserBase))
	python, err := env.Cells.Runtime(ctx, hostbase.Python)
	s.python = python.Program
	return s, err
}

// addList adds a file of requirements, and returns its path in the cell.
func (s *step) addList(name string, lines []string) string {
	name = path.Join(installDir, name+".txt")
	s.input.AddData(InSet(name), []byte(strings.Join(lines, "\n")+"\n"))
	return name
}

// addConfig adds a file of uv's settings, with the proxy in the place of each index, and returns its path in the cell.
func (s *step) addConfig(name string, table config.Table) (string, error) {
	table = table.Clone()
	table.RedirectIndexes(s.redirect)
	text, err := table.Text()
	name = path.Join(installDir, name)
	s.input.AddData(InSet(name), text)
	return name, err
}

// pipNames turns the names of uv's options into those that `uv pip` has for them.
var pipNames = strings.NewReplacer("--no-binary-package", "--no-binary", "--no-build-package", "--only-binary")

// arguments returns the installer's options for a command that syncs a project or a script,
// or else for one that takes a list of requirements.
func (s *step) arguments(syncs bool) []string {
	var args []string
	lists := map[string][]string{}
	for _, option := range s.options {
		name, value, _ := strings.Cut(option, "=")
		known, _ := s.knownOptions().Find(name)
		switch {
		case known.Kind == launcher.RequirementsFile:
			lists[name] = append(lists[name], value)
		case known.Kind == launcher.IndexAddress:
			address := config.ParseIndex(name, value).Address
			args = append(args, strings.TrimSuffix(option, address)+s.redirect(address))
		case syncs || !s.isUV:
			args = append(args, option)
		case name == "--no-binary":
			args = append(args, "--no-binary=:all:")
		case !known.OfProjects:
			args = append(args, pipNames.Replace(name)+strings.TrimPrefix(option, name))
		}
	}
	if syncs {
		return args
	}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		args = append(args, name+"="+s.addList(strings.TrimLeft(name, "-"), lists[name]))
	}
	return args
}

// quoted returns the words as a shell command.
func quoted(words ...string) string {
	escaped := make([]string, len(words))
	for i, word := range words {
		escaped[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(escaped, " ")
}

// add adds a command.
func (s *step) add(words ...[]string) {
	s.script = append(s.script, quoted(slices.Concat(words...)...))
}

// run returns what the step left in its cell. Unless it is watched it gets no source package, and so runs no
// code of any package. Listings have them even then, so that the installer never settles for an older wheel.
func (s *step) run(ctx context.Context, env plugin.Env, watched bool) (part.FileSet, traffic, error) {
	variables := pipEnv
	script := []string{"set -e", "cd /"}
	if s.isUV {
		variables = uvEnv
		// A virtual environment looks for Python's library beside the path that uv is given, so that must be no link.
		realPath := quoted(s.python, "-I", "-S", "-c", "import os, sys; print(os.path.realpath(sys.executable))")
		script = append(script, `export UV_PYTHON="$(`+realPath+`)"`)
		if _, err := s.addConfig("uv/uv.toml", s.config); err != nil {
			return nil, traffic{}, err
		}
	}
	task := hostbase.Task{
		Tools:   hostbase.Tools{Language: hostbase.Python, Native: watched, Toolchain: s.toolchain},
		Input:   s.input,
		Launch:  part.Shell(strings.Join(append(script, s.script...), "\n")),
		Watched: watched,
	}
	task.Launch.Env = slices.Concat(variables, []string{"PYTHONHASHSEED=0", "PYTHONDONTWRITEBYTECODE=1"})
	server := &indexServer{view: s.view, sources: watched}
	out, err := env.RunClient(ctx, task, func() *registry.Proxy {
		return registry.NewProxy(env.Store.Cache, s.user.client, server.route)
	})

	server.mu.Lock()
	defer server.mu.Unlock()
	seen := server.seen
	if seen.mismatch == nil || ctx.Err() != nil {
		return out, seen, err
	}
	if failed, ok := errors.AsType[*part.StepError](err); ok { // a report shows its log
		return nil, seen, errors.Join(seen.mismatch, failed)
	}
	return nil, seen, seen.mismatch
}

// IsPlainFailure reports whether err is a step's, and nothing more is known of its cause.
func IsPlainFailure(err error) bool {
	return errors.As(err, new(*part.StepError)) && !errors.As(err, new(*part.MismatchError))
}
