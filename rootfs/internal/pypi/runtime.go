package pypi

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/internal/textfile"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/installer"
)

// requestedPython returns the versions of Python that the entry or the user's launcher asks for, as specifiers.
func requestedPython(entry launcher.Python) string {
	var request string
	switch entry.Program {
	case launcher.UVX, launcher.UVRun:
		request = os.Getenv("UV_PYTHON")
	case launcher.Pipx:
		request = os.Getenv("PIPX_DEFAULT_PYTHON")
	}
	versions, _ := launcher.PythonVersions(request)
	if entry.Program == launcher.UVX && request == "" {
		versions = globalPin()
	}
	return cmp.Or(entry.Versions, versions)
}

// globalPin returns the specifiers that `uv python pin --global` has saved.
func globalPin() string {
	return pinnedPython(os.DirFS(hostbase.SettingDir("XDG_CONFIG_HOME", ".config")), "uv/.python-version")
}

// commandPython returns the range of versions that a repair or the name of the user's command asks for, or "".
func commandPython(o plugin.Options) string {
	if o.Runtime == "" && len(o.Command) > 0 && hostbase.LanguageOf(o.Command[0]) == hostbase.Python {
		return hostbase.VersionInName(o.Command[0])
	}
	return o.Runtime
}

// hostPythons lists the host's Pythons as the launcher prefers them: uv takes the newest of its own first.
func hostPythons(entry launcher.Python) []string {
	candidates := hostbase.Python.Candidates()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// A version manager's own are listed already, and most of its shims would fail.
		if filepath.IsAbs(dir) && filepath.Base(dir) != "shims" {
			versioned, _ := filepath.Glob(dir + "/python3.[0-9][0-9]") // a bad pattern matches nothing
			candidates = append(candidates, versioned...)
		}
	}
	if entry.Program != launcher.UVX && entry.Program != launcher.UVRun {
		return candidates
	}
	managed := hostbase.SettingDir("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python") + "/cpython-"
	version := func(program string) string {
		rest, isManaged := strings.CutPrefix(filepath.Clean(program), managed)
		number, _, _ := strings.Cut(rest, "-")
		if !isManaged || strings.Trim(number, "0123456789.") != "" { // a pre-release, or a free-threaded variant
			return "0"
		}
		return number
	}
	slices.SortStableFunc(candidates, func(a, b string) int { return semver.PyPI.Compare(version(b), version(a)) })
	return candidates
}

// findPython returns the first Python that the build can have which is in all the ranges, and in the user's.
func findPython(ctx context.Context, env plugin.Env, ranges ...string) (found hostbase.CellRuntime, ok bool, err error) {
	entry := env.Options.Launcher.Python
	ranges = append(ranges, pythonRange(requestedPython(entry)), commandPython(env.Options))
	fits := func(version string) bool {
		return !slices.ContainsFunc(ranges, func(versions string) bool { return !hostbase.InRange(version, versions) })
	}
	need := env.Cells.Needs.Runtimes[hostbase.Python]
	isSettled := env.Cells.Given != nil || need != nil && (need.Program != "" || need.Found != nil)
	if isSettled {
		found, err = env.Cells.Runtime(ctx, hostbase.Python)
		return found, err == nil && fits(found.Version), err
	}
	if need != nil {
		ranges = append(ranges, need.Versions)
	}
	for _, program := range hostPythons(entry) {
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

// settlePython chooses the build's Python: one in the range that the target declares, if the host has that.
// It has to meet what the user asks for, or else the specifiers that the project pins.
func settlePython(ctx context.Context, env plugin.Env, declared, pinned string) error {
	pinned = cmp.Or(requestedPython(env.Options.Launcher.Python), pinned)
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
	return installer.Mismatch("install that, as with `uv python install`, or give a --base that has it",
		"it runs on Python %.80s, which is not here", strings.TrimPrefix(versions, "=="))
}

var versionLine = lazy.Regexp(`(?m)^[ \t]*([^#\s].*)$`)

// pinnedPython returns the specifiers of a .python-version. One that is missing or no text pins nothing.
// Nor does the name of a pyenv environment.
func pinnedPython(files fs.FS, name string) string {
	content, _ := part.ReadText(files, name)
	text, _ := textfile.Decode(content)
	m := versionLine().FindSubmatch(text)
	if m == nil {
		return ""
	}
	specifiers, _ := launcher.PythonVersions(string(m[1]))
	return specifiers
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
