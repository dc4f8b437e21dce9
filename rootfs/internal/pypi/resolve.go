package pypi

import (
	"context"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/dist"
	"proofcell/rootfs/internal/pypi/installer"
)

// resolve returns the file of the package that the user's launcher would install.
func (s source) resolve(ctx context.Context, env plugin.Env) (dist.File, error) {
	env.Log.Progress("looking up %s", s.name)
	x, err := installer.Choose(ctx, env, installer.Either)
	if err != nil {
		return dist.File{}, err
	}
	demanded := env.Options.Launcher.Registry
	listed, err := x.Lookup(ctx, s.name, demanded)
	if err != nil {
		return dist.File{}, err
	}
	found, err := s.choose(ctx, env, forLibc(listed, env.Cells.UsesMusl()), x.Steers())
	if err == nil && demanded != "" {
		err = x.CheckOrigin(ctx, s.name, demanded, found)
	}
	return found, err
}

// choose picks among a package's files. The installer is asked if its settings steer it,
// or if that takes more than the newest release's one file for the build's Python.
func (s source) choose(ctx context.Context, env plugin.Env, listed []dist.File, steered bool) (dist.File, error) {
	release := dist.Release(listed, s.specifier)
	if len(release) == 0 {
		latest := dist.Release(listed, dist.Specifier{})
		if len(latest) == 0 {
			return dist.File{}, fault.Input("%s has no version for this system", s.name)
		}
		return dist.File{}, fault.Input("%s has no version %q for this system; its latest is %.64s",
			s.name, s.wanted, latest[0].Version())
	}
	sum := env.Options.Launcher.SHA256
	for _, f := range release {
		if sum != "" && strings.EqualFold(f.SHA256, sum) {
			return f, nil
		}
	}

	python, err := s.choosePython(ctx, env, listed, release)
	if err != nil {
		return dist.File{}, err
	}
	if !s.runsOn(python, listed) {
		return release[0], nil // the install will say that no Python here fits
	}
	fitting := forPython(release, python)
	if wheels := wheelsOf(fitting); len(wheels) > 0 {
		fitting = wheels
	}
	mayBeOther := !s.specifier.IsPinned() && (len(env.Options.Requires) > 0 || s.specifier.NamesPrerelease())
	if len(fitting) == 1 && !steered && !mayBeOther {
		return fitting[0], nil
	}
	return installer.Pick(ctx, env, s.name, s.name+s.extras+s.specifier.String())
}

// choosePython settles the build's Python, and returns its version. A launcher keeps to its first Python,
// even if only an older release fits that. A package that is given by name gets one that fits the newest.
func (s source) choosePython(ctx context.Context, env plugin.Env, listed, release []dist.File) (string, error) {
	first, ok, err := findPython(ctx, env)
	if err != nil {
		return "", err
	}
	versions := "=" + first.Version
	if !ok || env.Options.Launcher.Python.Program == "" || !s.runsOn(first.Version, listed) {
		versions = anyPythonOf(wheelsOf(release))
		_, hasOne, _ := findPython(ctx, env, versions) // settlePython meets any error again
		if !hasOne || versions == "" {
			versions = anyPythonOf(release)
		}
	}
	if err := settlePython(ctx, env, versions, ""); err != nil {
		return "", err
	}
	env.Cells.Needs.AddLanguage(hostbase.Python, "", commandPython(env.Options))
	python, err := env.Cells.Runtime(ctx, hostbase.Python)
	return python.Version, err
}

// runsOn reports whether a version of Python can install any wanted release.
func (s source) runsOn(python string, listed []dist.File) bool {
	return len(dist.Release(forPython(listed, python), s.specifier)) > 0
}

func wheelsOf(files []dist.File) []dist.File {
	return slices.DeleteFunc(slices.Clone(files), func(f dist.File) bool { return !f.IsWheel() })
}

// forLibc returns the files that work with musl's C library, or else with GNU's.
func forLibc(files []dist.File, musl bool) []dist.File {
	return slices.DeleteFunc(slices.Clone(files), func(f dist.File) bool {
		forMusl := strings.Contains(f.Name, "musllinux")
		forGNU := strings.Contains(f.Name, "manylinux")
		return forMusl != forGNU && forMusl != musl
	})
}

// forPython returns the files that a version of Python can install.
func forPython(files []dist.File, version string) []dist.File {
	fits := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(files), func(f dist.File) bool {
		pythons := f.Pythons()
		if _, known := fits[pythons]; !known {
			fits[pythons] = hostbase.InRange(version, pythonRange(pythons))
		}
		return !fits[pythons]
	})
}

// anyPythonOf returns the range of the versions of Python that can install one of the files.
func anyPythonOf(files []dist.File) string {
	var ranges []string
	for _, f := range files {
		ranges = append(ranges, pythonRange(f.Pythons()))
	}
	slices.Sort(ranges)
	return strings.Join(slices.Compact(ranges), " || ")
}
