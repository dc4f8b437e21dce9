package pypi

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/pyfiles"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/config"
	"proofcell/rootfs/internal/pypi/dist"
	"proofcell/rootfs/internal/registry"
)

// listing returns a package's files for this processor. pip looks in all of its indexes.
// uv, unless it is told otherwise, stops at the first that has the name or wants a login.
func (x *installer) listing(ctx context.Context, p *registry.Proxy, name string) ([]dist.File, error) {
	strategy := append(x.options.Values("--index-strategy"), x.config.String("index-strategy"))[0]
	stopsAtFirst := x.isUV && !strings.HasPrefix(strategy, "unsafe")
	var files []dist.File
	var failure error
	for _, index := range x.searched() {
		listed, err := listIndex(ctx, p, index, name)
		refused, isRefusal := errors.AsType[registry.Refusal](err)
		if err != nil && (!isRefusal || stopsAtFirst && refused.Status != http.StatusNotFound) {
			return nil, err
		}
		if err != nil {
			failure = err
		}
		files = append(files, listed...)
		if stopsAtFirst && len(files) > 0 {
			break
		}
	}
	if len(files) == 0 {
		return nil, failure
	}
	return slices.DeleteFunc(files, isForOtherSystem), nil
}

// resolve returns the file of the package that the user's launcher would install.
func (p pypiPackage) resolve(ctx context.Context, env plugin.Env, upstream *registry.Proxy) (*dist.File, error) {
	x, err := chooseInstaller(ctx, env, eitherInstaller)
	if err != nil {
		return nil, err
	}
	demanded := env.Options.Launcher.Registry
	if demanded != "" && x.locate(demanded) == nil {
		return nil, x.foreignIndex(demanded)
	}
	if err := checkFindLinks(ctx, upstream, x.findLinks, p.name); err != nil {
		return nil, err
	}
	listed, err := x.listing(ctx, upstream, p.name)
	if refused, ok := errors.AsType[registry.Refusal](err); ok {
		if refused.Status == http.StatusNotFound {
			return nil, fault.Input("the index at %s has no package %s", refused.Host, p.name)
		}
		return nil, fault.Input("look up %s: %w; check the name, and the credentials in %s's settings", p.name, err, x.name())
	}
	if err != nil {
		return nil, err
	}
	found, err := p.choose(ctx, env, x, listed)
	if err == nil && demanded != "" {
		err = checkIndex(ctx, upstream, x.locate(demanded), p.name, *found)
	}
	return found, err
}

// checkIndex returns a [*MismatchError] unless a file is the demanded index's, or a mirror's copy of that.
func checkIndex(ctx context.Context, registry *registry.Proxy, demanded *url.URL, name string, found dist.File) error {
	if config.SameIndex(demanded.String(), found.Index.String()) {
		return nil
	}
	files, _ := listIndex(ctx, registry, demanded, name) // one that is out of reach confirms nothing
	isSame := func(f dist.File) bool { return f.Name == found.Name && f.SHA256 == found.SHA256 }
	if found.SHA256 != "" && slices.ContainsFunc(files, isSame) {
		return nil
	}
	return pythonMismatch("put that index first in your settings, or make a mirror of it your default index",
		"it is listed on the index at %s, and your settings take a %s from the one at %s", demanded.Host, name, found.Index.Host)
}

// choose picks among a package's files. Where that takes more than the newest release's
// one file for the job's Python, the installer is asked.
func (p pypiPackage) choose(ctx context.Context, env plugin.Env, x *installer, listed []dist.File) (*dist.File, error) {
	musl := env.Cells.UsesMusl()
	listed = slices.DeleteFunc(listed, func(f dist.File) bool {
		return f.NeedsMusl() && !musl || musl && strings.Contains(f.Name, "manylinux") && !strings.Contains(f.Name, "musllinux")
	})
	release := dist.Release(listed, p.specifier)
	if len(release) == 0 {
		if latest := dist.Release(listed, dist.Specifier{}); len(latest) > 0 {
			return nil, fault.Input("%s has no version %q for this system; its latest is %.64s", p.name, p.wanted, latest[0].Version())
		}
		return nil, fault.Input("%s has no version for this system", p.name)
	}
	if sum := env.Options.Launcher.SHA256; sum != "" {
		if i := slices.IndexFunc(release, func(f dist.File) bool { return strings.EqualFold(f.SHA256, sum) }); i >= 0 {
			return &release[i], nil
		}
	}

	version, err := p.settlePython(ctx, env, listed, release)
	if err != nil {
		return nil, err
	}
	fitting := filesFor(release, version)
	if wheels := slices.DeleteFunc(slices.Clone(fitting), isSourcePackage); len(wheels) > 0 {
		fitting = wheels
	}
	mayBeOlder := !p.specifier.IsPinned() && len(env.Options.Requires) > 0
	switch {
	case len(dist.Release(filesFor(listed, version), p.specifier)) == 0:
		return &release[0], nil // no Python here fits, which the install will say
	case len(fitting) == 1 && !x.steers() && !mayBeOlder:
		return &fitting[0], nil
	}
	return p.askInstaller(ctx, env)
}

func isSourcePackage(f dist.File) bool { return !f.IsWheel() }

// filesFor returns the files that a version of Python can install.
func filesFor(files []dist.File, version string) []dist.File {
	fits := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(files), func(f dist.File) bool {
		pythons := f.Pythons()
		if _, known := fits[pythons]; !known {
			fits[pythons] = hostbase.InRange(version, pythonRange(pythons))
		}
		return !fits[pythons]
	})
}

// settlePython chooses the job's Python, and returns its version. A launcher keeps to its first Python,
// even if only an older release fits that. A package that is given by name gets one that fits the newest.
func (p pypiPackage) settlePython(ctx context.Context, env plugin.Env, listed, release []dist.File) (string, error) {
	first, ok, err := findPython(ctx, env)
	if err != nil {
		return "", err
	}
	versions := "=" + first.Version
	if !ok || env.Options.Launcher.Python.Program == "" || len(dist.Release(filesFor(listed, first.Version), p.specifier)) == 0 {
		versions = anyPythonOf(slices.DeleteFunc(slices.Clone(release), isSourcePackage))
		if _, ok, _ := findPython(ctx, env, versions); !ok || versions == "" {
			versions = anyPythonOf(release)
		}
	}
	if err := settlePython(ctx, env, versions, ""); err != nil {
		return "", err
	}
	env.Cells.Needs.AddLanguage(hostbase.Python, "", commandPython(env))
	r, err := env.Cells.Runtime(ctx, hostbase.Python)
	return r.Version, err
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

// askInstaller has the installer download the package in a cell, and returns the file that it asks for.
func (p pypiPackage) askInstaller(ctx context.Context, env plugin.Env) (*dist.File, error) {
	s, err := newPythonStep(ctx, env, eitherInstaller, part.NewFileSet())
	if err != nil {
		return nil, err
	}
	s.view.before, s.view.followed = time.Time{}, p.name
	line := p.name + p.extras + p.specifier.String()
	args := s.arguments(false, nil)
	if s.view.isUV {
		// The other packages have a say in its version, unless only a build could tell what they need.
		others := slices.DeleteFunc(slices.Clone(env.Options.Requires), func(line string) bool { return !pyfiles.IsFromIndex(line) })
		compile := shellWords(slices.Concat([]string{"uv", "pip", "compile", "--no-annotate"}, args)...)
		all := shellWords(s.addList("all", append(others, line)))
		s.script = append(s.script,
			compile+" "+all+" >/tmp/all || "+compile+" --no-deps "+all+" >/tmp/all",
			"grep "+shellWords("^"+p.name+"==")+" /tmp/all >/tmp/one")
		s.add([]string{"uv", "pip", "install", "--no-cache", "--no-deps", "--target=/tmp/target", "--requirement=/tmp/one"}, args)
	} else {
		s.add([]string{s.runtime.Program, "-m", "pip", "download", "--no-deps", "--dest=/tmp/target", line}, args)
	}
	_, err = runPython(ctx, env, s, false)
	// The step fails if the file is a source package, which it does not get.
	if chosen := s.view.chosen; chosen != nil && (err == nil || isPlainFailure(err) && isSourcePackage(*chosen)) {
		return chosen, nil
	}
	if err != nil && !isPlainFailure(err) {
		return nil, err
	}
	return nil, pythonMismatch("check its constraints and options",
		"%s finds no version of %s that fits: %s", s.view.name(), p.name, part.LastLine(part.StepLog(err)))
}
