package pypi

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// requestedPython returns the versions of Python that the entry or the user's launcher asks for, as specifiers.
func requestedPython(env plugin.Env) string {
	entry := env.Options.Launcher.Python
	var request string
	if isStartedByUV(env) {
		request = os.Getenv("UV_PYTHON")
	} else if entry.Program == launcher.Pipx {
		request = os.Getenv("PIPX_DEFAULT_PYTHON")
	}
	versions, _ := launcher.PythonVersions(request)
	return cmp.Or(entry.Versions, versions)
}

func isStartedByUV(env plugin.Env) bool {
	program := env.Options.Launcher.Python.Program
	return program == launcher.UVX || program == launcher.UVRun
}

// commandPython returns the range of versions that a repair or the name of the user's command asks for, or "".
func commandPython(env plugin.Env) string {
	if o := env.Options; o.Runtime == "" && len(o.Command) > 0 && hostbase.LanguageOf(o.Command[0]) == hostbase.Python {
		return hostbase.VersionInName(o.Command[0])
	}
	return env.Options.Runtime
}

// pythonCandidates lists the host's Pythons as the launcher prefers them: uv takes the newest of its own first.
func pythonCandidates(env plugin.Env) []string {
	candidates := hostbase.Python.Candidates()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// A version manager's own are listed already, and most of its shims would fail.
		if filepath.IsAbs(dir) && filepath.Base(dir) != "shims" {
			versioned, _ := filepath.Glob(dir + "/python3.[0-9][0-9]") // a bad pattern matches nothing
			candidates = append(candidates, versioned...)
		}
	}
	if !isStartedByUV(env) {
		return candidates
	}
	managed := hostbase.SettingDir("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python") + "/cpython-"
	version := func(program string) *semver.Version {
		rest, isManaged := strings.CutPrefix(filepath.Clean(program), managed)
		number, _, _ := strings.Cut(rest, "-")
		if v, err := semver.NewVersion(number); isManaged && err == nil && v.Metadata() == "" {
			return v
		}
		return semver.New(0, 0, 0, "", "")
	}
	slices.SortStableFunc(candidates, func(a, b string) int { return version(b).Compare(version(a)) })
	return candidates
}

// findPython returns the first Python that the job can have which is in all the ranges, and in those that the user asks for.
func findPython(ctx context.Context, env plugin.Env, ranges ...string) (found hostbase.CellRuntime, ok bool, err error) {
	ranges = append(ranges, pythonRange(requestedPython(env)), commandPython(env))
	fits := func(version string) bool {
		return !slices.ContainsFunc(ranges, func(versions string) bool { return !hostbase.InRange(version, versions) })
	}
	if r := env.Cells.Needs.Runtimes[hostbase.Python]; env.Cells.Given != nil || r != nil && (r.Program != "" || r.Found != nil) {
		found, err = env.Cells.Runtime(ctx, hostbase.Python)
		return found, err == nil && fits(found.Version), err
	}
	if r := env.Cells.Needs.Runtimes[hostbase.Python]; r != nil {
		ranges = append(ranges, r.Versions)
	}
	for _, program := range pythonCandidates(env) {
		i, err := hostbase.Python.Choose(ctx, env.Store.Cache, []string{program}, "")
		if ctx.Err() != nil || fault.IsHost(err) {
			return found, false, err
		}
		if err == nil && fits(i.Version) {
			return hostbase.CellRuntime{Version: i.Version, Host: i}, true, nil
		}
	}
	return found, false, nil
}

// settlePython chooses the job's Python: one in the range that the target declares, if the host has that.
// It has to meet what the user asks for, or else the specifiers that the project pins.
func settlePython(ctx context.Context, env plugin.Env, declared, pinned string) error {
	pinned = cmp.Or(requestedPython(env), pinned)
	found, ok, err := findPython(ctx, env, pythonRange(pinned), declared)
	if err == nil && !ok {
		found, ok, err = findPython(ctx, env, pythonRange(pinned))
	}
	switch {
	case err != nil:
		return err
	case !ok && pinned != "":
		return missingPython(pinned)
	case ok && found.Host != nil:
		env.Cells.Needs.AddLanguage(hostbase.Python, "", "")
		env.Cells.Needs.Runtimes[hostbase.Python].Found = found.Host
	}
	return nil
}

func missingPython(versions string) *part.MismatchError {
	return pythonMismatch("install that, as with `uv python install`, or give a --base that has it",
		"it runs on Python %.80s, which is not here", strings.TrimPrefix(versions, "=="))
}
