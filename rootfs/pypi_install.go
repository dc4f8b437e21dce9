package rootfs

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
	"proofcell/rootfs/internal/pypi"
)

//go:embed pypi_compile.py
var compileScript string

// A pythonPlan is one installation by uv or pip.
type pythonPlan struct {
	requirements
	need  installerNeed
	input fileSet // at AppDir
	// sync, if set, is what uv syncs before it adds the requirements.
	sync *uvSync
	// finish completes the app, which holds pythonUserBase alone. out is all that the step left.
	finish func(app, out fileSet, r cellRuntime)
}

// A planner makes a plan from the target's own files.
type planner func(own fileSet) (pythonPlan, error)

// installPython returns the app of c with its dependencies. key tells plan from the others for c.
// versions are those of Python that the target declares.
func (j *job) installPython(ctx context.Context, c *code, versions, key string, plan planner) (Part, error) {
	r, err := j.runtime(ctx, python)
	if err != nil {
		return Part{}, err
	}
	settings, err := j.pythonKey(ctx)
	if err != nil {
		return Part{}, err
	}
	var more requirements
	for _, line := range j.options.Requires {
		if err := more.add(c.files, line); err != nil || more.local {
			return Part{}, fault.Input("%q is not a requirement, such as NAME==VERSION", line)
		}
	}
	return j.installed(ctx, c, []string{r.key, settings, c.extras, c.pythonMember, key}, func() (fileSet, error) {
		own, err := readFileSet(c.files, nil)
		if err != nil {
			return nil, err
		}
		p, err := plan(own)
		if err != nil {
			return nil, err
		}
		p.lines = slices.Concat(p.lines, more.lines)
		pins := j.options.Launcher.Python.Installed
		if err := p.addPins(pins); err != nil {
			return nil, err
		}
		out, err := j.runPythonPlan(ctx, p)
		if isPlainFailure(err) && !inRange(r.version, versions) {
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
	return errors.As(err, new(*StepError)) && !errors.As(err, new(*MismatchError))
}

var hashFailure = lazy.Regexp(`Hash mismatch for|DO NOT MATCH THE HASHES`)

// runPythonPlan installs without running any package's code. Only if that is not enough does it build, watched.
func (j *job) runPythonPlan(ctx context.Context, p pythonPlan) (fileSet, error) {
	s, err := j.newPythonStep(ctx, p.need, p.input)
	if err != nil {
		return nil, err
	}
	if err := s.view.addPlanOptions(p.requirements); err != nil {
		return nil, err
	}
	var originals fileSet
	if s.view.isUV {
		if originals, err = s.redirectProjects(p.sync); err != nil {
			return nil, err
		}
	}
	if err := s.addInstall(p); err != nil {
		return nil, err
	}
	s.add([]string{s.runtime.program, "-S", "-c", compileScript, pythonUserBase + "/lib"})

	j.progress("installing %s", j.image.Ref)
	watched := p.local || p.sync != nil
	out, err := j.runPython(ctx, s, watched)
	if !watched && s.view.wantedSource && (err == nil || isPlainFailure(err)) {
		j.progress("building the source packages that %s needs", j.image.Ref)
		out, err = j.runPython(ctx, s, true)
	}
	if isPlainFailure(err) && hashFailure().MatchString(stepLog(err)) {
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
		out.add(name, f)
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
		s.input.add(inApp(pythonUserBase)+"/lib", file{mode: modeFolder})
		s.input.addLink("/"+inApp(pythonUserBase)+"/lib64", "lib")
	} else {
		command = []string{
			s.runtime.program, "-m", "pip", "install", "--user", "--ignore-installed",
			"--no-compile", "--no-cache-dir", "--no-warn-script-location",
		}
	}
	s.add(command, s.arguments(false, p.constraints), []string{"--requirement=" + s.addList("requirements", p.lines)})
	return nil
}

// installedFiles returns an app with the packages that a step installed.
func installedFiles(out fileSet) fileSet {
	app, base := newFileSet(), "/"+inApp(pythonUserBase)
	app.graft(base, out.subtree(base))
	for name, f := range app {
		switch {
		case strings.HasSuffix(name, "/certifi/cacert.pem") && f.mode.IsRegular():
			app.addLink(name, caBundle) // a cell adds its decoy network's authority to the system's
		case strings.HasSuffix(name, ".dist-info/uv_cache.json"):
			// It holds the time of the build, and the record holds its hash.
			delete(app, name)
			record := path.Join(path.Dir(name), "RECORD")
			app.addData(record, cacheRecord().ReplaceAll(app.read(record), nil))
		case f.mode.IsRegular() && matchesAny([]string{base + "/bin/activate", base + "/bin/activate[._]*"}, name):
			delete(app, name) // they are for a user's shell, and would be scanned as the target's code
		}
	}
	return app
}

var cacheRecord = lazy.Regexp(`(?m)^.*\.dist-info/uv_cache\.json,.*\n`)

// checkPins returns a [*MismatchError] if the app has another version of a package than the user's environment.
func checkPins(app fileSet, pins []string) error {
	if len(pins) == 0 {
		return nil
	}
	versions := map[string]string{}
	for name := range app {
		if info, ok := strings.CutSuffix(path.Base(name), ".dist-info"); ok && path.Base(path.Dir(name)) == "site-packages" {
			project, version, _ := strings.Cut(info, "-")
			versions[pypi.Normalize(project)] = version
		}
	}
	for _, pin := range pins {
		project, version, _ := strings.Cut(pin, "==")
		got := versions[pypi.Normalize(project)]
		isSeed := got == "" && (project == "setuptools" || project == "wheel") // older Pythons put these in every environment
		if got != version && !isSeed {
			return pythonMismatch("sync the environment with the project",
				"its virtual environment has %s %s, and its project gives %s", project, version, cmp.Or(got, "none"))
		}
	}
	return nil
}

// distributionPlan installs a wheel, a source package, or a folder of the target that is built like one.
func distributionPlan(c *code, own fileSet, dir, extras string) (pythonPlan, error) {
	p := pythonPlan{input: newFileSet()}
	p.local = c.format != wheel
	p.finish = func(app, _ fileSet, _ cellRuntime) { app.graft("/"+inApp(packageDir), own) }
	if c.format != wheel && c.format != sourcePackage {
		p.lines = []string{path.Join(packageDir, dir) + extras}
		p.input.graft("/"+inApp(packageDir), own)
		return p, nil
	}
	packed, err := hostFile(c.archive)
	p.lines = []string{path.Join(packageDir, c.File) + extras}
	p.input.add(path.Join(inApp(packageDir), c.File), packed)
	return p, err
}

// requirementsPlan installs the requirements of a project that runs from its own folder.
func requirementsPlan(own fileSet, needed requirements, need installerNeed, meta pyproject) pythonPlan {
	p := pythonPlan{requirements: needed, need: need, input: newFileSet()}
	if needed.local {
		p.input.graft("/"+inApp(packageDir), own)
	}
	p.finish = func(app, _ fileSet, r cellRuntime) {
		own.remove("/" + inApp(pythonUserBase))
		maps.Copy(app, own)
		isItself := func(line string) bool { return line == packageDir || strings.HasPrefix(line, packageDir+"[") }
		if !slices.ContainsFunc(needed.lines, isItself) {
			addMetadata(app, r, meta)
		}
	}
	return p
}

// addMetadata records the project as installed, since many ask for their own version.
func addMetadata(app fileSet, r cellRuntime, meta pyproject) {
	name, version := meta.Project.Name, cmp.Or(meta.Project.Version, "0")
	if isWord(name) && isWord(version) {
		site := "lib/python" + r.version[:strings.LastIndex(r.version, ".")] + "/site-packages"
		info := strings.ReplaceAll(pypi.Normalize(name), "-", "_") + "-" + version + ".dist-info"
		app.addData(path.Join(inApp(pythonUserBase), site, info, "METADATA"),
			fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version))
	}
}
