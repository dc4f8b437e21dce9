package rootfs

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
)

// requestedPython returns the versions of Python that the entry or the user's launcher asks for, as specifiers.
func (j *job) requestedPython() string {
	entry := j.options.Launcher.Python
	var request string
	if j.isStartedByUV() {
		request = os.Getenv("UV_PYTHON")
	} else if entry.Program == launcher.Pipx {
		request = os.Getenv("PIPX_DEFAULT_PYTHON")
	}
	versions, _ := launcher.PythonVersions(request)
	return cmp.Or(entry.Versions, versions)
}

func (j *job) isStartedByUV() bool {
	program := j.options.Launcher.Python.Program
	return program == launcher.UVX || program == launcher.UVRun
}

// commandPython returns the range of versions that a repair or the name of the user's command asks for, or "".
func (j *job) commandPython() string {
	if o := j.options; o.Runtime == "" && len(o.Command) > 0 && languageOf(o.Command[0]) == python {
		return versionInName(o.Command[0])
	}
	return j.options.Runtime
}

// pythonCandidates lists the host's Pythons as the launcher prefers them: uv takes the newest of its own first.
func (j *job) pythonCandidates() []string {
	candidates := python.candidates()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// A version manager's own are listed already, and most of its shims would fail.
		if filepath.IsAbs(dir) && filepath.Base(dir) != "shims" {
			versioned, _ := filepath.Glob(dir + "/python3.[0-9][0-9]") // a bad pattern matches nothing
			candidates = append(candidates, versioned...)
		}
	}
	if !j.isStartedByUV() {
		return candidates
	}
	managed := settingDir("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python") + "/cpython-"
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
func (j *job) findPython(ctx context.Context, ranges ...string) (found cellRuntime, ok bool, err error) {
	ranges = append(ranges, pythonRange(j.requestedPython()), j.commandPython())
	fits := func(version string) bool {
		return !slices.ContainsFunc(ranges, func(versions string) bool { return !inRange(version, versions) })
	}
	if r := j.needs.runtimes[python]; j.given != nil || r != nil && (r.program != "" || r.found != nil) {
		found, err = j.runtime(ctx, python)
		return found, err == nil && fits(found.version), err
	}
	if r := j.needs.runtimes[python]; r != nil {
		ranges = append(ranges, r.versions)
	}
	for _, program := range j.pythonCandidates() {
		i, err := python.choose(ctx, j.Cache, []string{program}, "")
		if ctx.Err() != nil || fault.IsHost(err) {
			return found, false, err
		}
		if err == nil && fits(i.Version) {
			return cellRuntime{version: i.Version, host: i}, true, nil
		}
	}
	return found, false, nil
}

// settlePython chooses the job's Python: one in the range that the target declares, if the host has that.
// It has to meet what the user asks for, or else the specifiers that the project pins.
func (j *job) settlePython(ctx context.Context, declared, pinned string) error {
	pinned = cmp.Or(j.requestedPython(), pinned)
	found, ok, err := j.findPython(ctx, pythonRange(pinned), declared)
	if err == nil && !ok {
		found, ok, err = j.findPython(ctx, pythonRange(pinned))
	}
	switch {
	case err != nil:
		return err
	case !ok && pinned != "":
		return missingPython(pinned)
	case ok && found.host != nil:
		j.needs.addLanguage(python, "", "")
		j.needs.runtimes[python].found = found.host
	}
	return nil
}

func missingPython(versions string) *MismatchError {
	return pythonMismatch("install that, as with `uv python install`, or give a --base that has it",
		"it runs on Python %.80s, which is not here", strings.TrimPrefix(versions, "=="))
}
