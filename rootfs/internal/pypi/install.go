package pypi

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/lazy"
	"proofcell/internal/ref"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

//go:embed compile.py
var compileScript string

// A pythonPlan is one installation by uv or pip.
type pythonPlan struct {
	requirements
	need  installerNeed
	input part.FileSet // at AppDir
	// sync, if set, is what uv syncs before it adds the requirements.
	sync *uvSync
	// finish completes the app, which holds pythonUserBase alone. out is all that the step left.
	finish func(app, out part.FileSet, r hostbase.CellRuntime)
}

// A planner makes a plan from the target's own files.
type planner func(own part.FileSet) (pythonPlan, error)

// installPython returns the app of c with its dependencies. key tells plan from the others for c.
// versions are those of Python that the target declares.
func installPython(ctx context.Context, env plugin.Env, c *plugin.Code, versions, key string, plan planner) (part.Part, error) {
	r, err := env.Cells.Runtime(ctx, hostbase.Python)
	if err != nil {
		return part.Part{}, err
	}
	settings, err := pythonKey(ctx, env)
	if err != nil {
		return part.Part{}, err
	}
	var more requirements
	for _, line := range env.Options.Requires {
		if err := more.add(c.Files, line); err != nil || more.local {
			return part.Part{}, fault.Input("%q is not a requirement, such as NAME==VERSION", line)
		}
	}
	return env.Installed(ctx, c, []string{r.Key, settings, c.Extras, c.PythonMember, key}, func() (part.FileSet, error) {
		own, err := part.ReadFileSet(c.Files, nil)
		if err != nil {
			return nil, err
		}
		p, err := plan(own)
		if err != nil {
			return nil, err
		}
		p.lines = slices.Concat(p.lines, more.lines)
		pins := env.Options.Launcher.Python.Installed
		if err := p.addPins(pins); err != nil {
			return nil, err
		}
		out, err := runPythonPlan(ctx, env, p)
		if isPlainFailure(err) && !hostbase.InRange(r.Version, versions) {
			err = errors.Join(missingPython(versions), err)
		}
		if err != nil {
			return nil, err
		}
		app := installedFiles(out)
		if err := checkPins(app, pins); err != nil {
			return nil, err
		}
		p.finish(app, out, r)
		return app, nil
	})
}

// isPlainFailure reports whether err is a step's, and nothing more is known of its cause.
func isPlainFailure(err error) bool {
	return errors.As(err, new(*part.StepError)) && !errors.As(err, new(*part.MismatchError))
}

var hashFailure = lazy.Regexp(`Hash mismatch for|DO NOT MATCH THE HASHES`)

// runPythonPlan installs without running any package's code. Only if that is not enough does it build, watched.
func runPythonPlan(ctx context.Context, env plugin.Env, p pythonPlan) (part.FileSet, error) {
	s, err := newPythonStep(ctx, env, p.need, p.input)
	if err != nil {
		return nil, err
	}
	if err := s.view.addPlanOptions(p.requirements); err != nil {
		return nil, err
	}
	var originals part.FileSet
	if s.view.isUV {
		if originals, err = s.redirectProjects(p.sync); err != nil {
			return nil, err
		}
	}
	if err := s.addInstall(p); err != nil {
		return nil, err
	}
	s.add([]string{s.runtime.Program, "-S", "-c", compileScript, pythonUserBase + "/lib"})

	env.Log.Progress("installing %s", env.Ref)
	watched := p.local || p.sync != nil
	out, err := runPython(ctx, env, s, watched)
	if !watched && s.view.wantedSource && (err == nil || isPlainFailure(err)) {
		env.Log.Progress("building the source packages that %s needs", env.Ref)
		out, err = runPython(ctx, env, s, true)
	}
	if isPlainFailure(err) && hashFailure().MatchString(part.StepLog(err)) {
		const problem = "your index gives a file that does not have the hash that it is locked to"
		err = errors.Join(pythonMismatch("lock it again with your index", problem), err)
	}
	if isPlainFailure(err) {
		if outside := sourceOutside(p.input); outside != nil {
			err = errors.Join(outside, err)
		}
	}
	if err != nil {
		return nil, err
	}
	for name, f := range originals {
		out.Add(name, f)
	}
	return out, nil
}

// addInstall adds the commands that install a plan.
func (s *pythonStep) addInstall(p pythonPlan) error {
	if p.sync != nil {
		return s.addSync(p)
	}
	command := []string{"uv", "pip", "install", "--prefix=" + pythonUserBase}
	if s.view.isUV {
		// Some distributions' Pythons would have compiled packages go to lib64, where they do not look for a user's.
		s.input.Add(part.InApp(pythonUserBase)+"/lib", part.File{Mode: part.ModeFolder})
		s.input.AddLink("/"+part.InApp(pythonUserBase)+"/lib64", "lib")
	} else {
		command = []string{
			s.runtime.Program, "-m", "pip", "install", "--user", "--ignore-installed",
			"--no-compile", "--no-cache-dir", "--no-warn-script-location",
		}
	}
	s.add(command, s.arguments(false, p.constraints), []string{"--requirement=" + s.addList("requirements", p.lines)})
	return nil
}

// installedFiles returns an app with the packages that a step installed.
func installedFiles(out part.FileSet) part.FileSet {
	app, base := part.NewFileSet(), "/"+part.InApp(pythonUserBase)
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
		case f.Mode.IsRegular() && part.MatchesAny([]string{base + "/bin/activate", base + "/bin/activate[._]*"}, name):
			delete(app, name) // they are for a user's shell, and would be scanned as the target's code
		}
	}
	return app
}

var cacheRecord = lazy.Regexp(`(?m)^.*\.dist-info/uv_cache\.json,.*\n`)

// checkPins returns a [*MismatchError] if the app has another version of a package than the user's environment.
func checkPins(app part.FileSet, pins []string) error {
	if len(pins) == 0 {
		return nil
	}
	versions := map[string]string{}
	for name := range app {
		if info, ok := strings.CutSuffix(path.Base(name), ".dist-info"); ok && path.Base(path.Dir(name)) == "site-packages" {
			project, version, _ := strings.Cut(info, "-")
			versions[ref.PyPIName(project)] = version
		}
	}
	for _, pin := range pins {
		project, version, _ := strings.Cut(pin, "==")
		got := versions[ref.PyPIName(project)]
		isSeed := got == "" && (project == "setuptools" || project == "wheel") // older Pythons put these in every environment
		if got != version && !isSeed {
			return pythonMismatch("sync the environment with the project",
				"its virtual environment has %s %s, and its project gives %s", project, version, cmp.Or(got, "none"))
		}
	}
	return nil
}

// distributionPlan installs a wheel, a source package, or a folder of the target that is built like one.
func distributionPlan(c *plugin.Code, own part.FileSet, dir, extras string) (pythonPlan, error) {
	p := pythonPlan{input: part.NewFileSet()}
	p.local = c.Format != plugin.Wheel
	p.finish = func(app, _ part.FileSet, _ hostbase.CellRuntime) { app.Graft("/"+part.InApp(packageDir), own) }
	if c.Format != plugin.Wheel && c.Format != plugin.SourcePackage {
		p.lines = []string{path.Join(packageDir, dir) + extras}
		p.input.Graft("/"+part.InApp(packageDir), own)
		return p, nil
	}
	packed, err := part.HostFile(c.Archive)
	p.lines = []string{path.Join(packageDir, c.File) + extras}
	p.input.Add(path.Join(part.InApp(packageDir), c.File), packed)
	return p, err
}

// requirementsPlan installs the requirements of a project that runs from its own folder.
func requirementsPlan(own part.FileSet, needed requirements, need installerNeed, meta pyproject) pythonPlan {
	p := pythonPlan{requirements: needed, need: need, input: part.NewFileSet()}
	if needed.local {
		p.input.Graft("/"+part.InApp(packageDir), own)
	}
	p.finish = func(app, _ part.FileSet, r hostbase.CellRuntime) {
		own.Remove("/" + part.InApp(pythonUserBase))
		maps.Copy(app, own)
		isItself := func(line string) bool { return line == packageDir || strings.HasPrefix(line, packageDir+"[") }
		if !slices.ContainsFunc(needed.lines, isItself) {
			addMetadata(app, r, meta)
		}
	}
	return p
}

// addMetadata records the project as installed, since many ask for their own version.
func addMetadata(app part.FileSet, r hostbase.CellRuntime, meta pyproject) {
	name, version := meta.Project.Name, cmp.Or(meta.Project.Version, "0")
	if ref.IsWord(name) && ref.IsWord(version) {
		site := "lib/python" + r.Version[:strings.LastIndex(r.Version, ".")] + "/site-packages"
		info := strings.ReplaceAll(ref.PyPIName(name), "-", "_") + "-" + version + ".dist-info"
		app.AddData(path.Join(part.InApp(pythonUserBase), site, info, "METADATA"),
			fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version))
	}
}
