package pypi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/internal/ref"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/installer"
)

// install returns the app of c with its dependencies. key tells the planner from the others for c.
// versions are those of Python that the target declares.
func install(ctx context.Context, env plugin.Env, c *plugin.Code, versions, key string,
	makePlan planner) (part.Part, error) {
	python, err := env.Cells.Runtime(ctx, hostbase.Python)
	if err != nil {
		return part.Part{}, err
	}
	settings, err := installer.Key(ctx, env)
	if err != nil {
		return part.Part{}, err
	}
	var more []string
	for _, line := range env.Options.Requires {
		checked, err := checkedLines(c.Files, line)
		if err != nil || isLocal(checked[0]) {
			return part.Part{}, fault.Input("%q is not a requirement, such as NAME==VERSION", line)
		}
		more = append(more, checked...)
	}
	keys := []string{python.Key, settings, c.Extras, c.PythonMember, key}
	return env.Installed(ctx, c, keys, func() (part.FileSet, error) {
		own, err := part.ReadFileSet(c.Files, nil)
		if err != nil {
			return nil, err
		}
		p, err := makePlan(own)
		if err != nil {
			return nil, err
		}
		entry := env.Options.Launcher.Python
		p.Lines = slices.Concat(p.Lines, more)
		p.Lines, err = pinnedLines(p.Request, entry.Installed)
		if err != nil {
			return nil, err
		}
		out, err := installer.Install(ctx, env, p.Request)
		if installer.IsPlainFailure(err) && !hostbase.InRange(python.Version, versions) {
			err = errors.Join(missingPython(versions), err)
		}
		if err != nil {
			return nil, err
		}
		app := installedFiles(out)
		if err := checkEnvironment(app, entry); err != nil {
			return nil, err
		}
		p.finish(app, out, python.Version)
		return app, nil
	})
}

var cacheRecord = lazy.Regexp(`(?m)^.*\.dist-info/uv_cache\.json,.*\n`)

// installedFiles returns an app with the packages that an installer left.
func installedFiles(out part.FileSet) part.FileSet {
	base := installer.InSet(installer.UserBase)
	activators := []string{base + "/bin/activate", base + "/bin/activate[._]*"}
	app := part.NewFileSet()
	app.Graft(base, out.Subtree(base))
	for name, f := range app {
		switch {
		case strings.HasSuffix(name, "/certifi/cacert.pem") && f.Mode.IsRegular():
			app.AddLink(name, hostbase.CABundle) // a cell adds its decoy network's authority to the system's
		case strings.HasSuffix(name, ".dist-info/uv_cache.json"):
			// It holds the time of the build, and the record holds its hash.
			delete(app, name)
			record := path.Join(path.Dir(name), "RECORD")
			app.AddData(record, cacheRecord().ReplaceAll(app.Read(record), nil))
		case f.Mode.IsRegular() && part.MatchesAny(activators, name):
			delete(app, name) // they are for a user's shell, and would be scanned as the target's code
		}
	}
	return app
}

// pinnedLines returns a request's lines, and the pins of the user's virtual environment.
// A project that uv syncs is only compared with those.
func pinnedLines(r installer.Request, pins []string) ([]string, error) {
	if i := slices.IndexFunc(pins, installer.IsFromElsewhere); i >= 0 {
		return nil, fmt.Errorf("%.100q is not a package with its version", pins[i])
	}
	// If one line has a hash, pip wants one on all.
	isHashed := slices.ContainsFunc(r.Lines, func(line string) bool { return strings.Contains(line, "--hash") })
	if r.Sync != nil || isHashed {
		return r.Lines, nil
	}
	return slices.Concat(r.Lines, pins), nil
}

// checkEnvironment returns a mismatch if the app has a package otherwise than the user's virtual environment.
func checkEnvironment(app part.FileSet, entry launcher.Python) error {
	versions := map[string]string{}
	for _, name := range app.Names() {
		info, isInfo := strings.CutSuffix(name, ".dist-info")
		if isInfo && path.Base(path.Dir(name)) == "site-packages" {
			project, version, _ := strings.Cut(path.Base(info), "-")
			versions[ref.PyPIName(project)] = version
			isProject := func(other string) bool { return ref.PyPIName(other) == ref.PyPIName(project) }
			if slices.ContainsFunc(entry.Direct, isProject) && !app.Has(name+"/direct_url.json") {
				return installer.Mismatch("name that source in the project's requirements",
					"its virtual environment has %s from a repository, an archive or a folder, and not from an index",
					project)
			}
		}
	}
	for _, pin := range entry.Installed {
		project, version, _ := strings.Cut(pin, "==")
		got := versions[ref.PyPIName(project)]
		// Older Pythons put these in every environment.
		isSeed := got == "" && (project == "setuptools" || project == "wheel")
		if got != version && !isSeed {
			return installer.Mismatch("sync the environment with the project",
				"its virtual environment has %s %s, and its project gives %s", project, version, cmp.Or(got, "none"))
		}
	}
	return nil
}
