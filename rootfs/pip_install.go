package rootfs

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/pypi"
)

const (
	// pythonUserBase is where pip installs to.
	pythonUserBase = AppDir + "/.python"
	// packageDir holds the files of a target that pip installs, as they came.
	packageDir = AppDir + "/package"
)

//go:embed pip_install.py
var pipDriver string

// A pipJob is one installation by pip.
type pipJob struct {
	requirements
	input    fileSet // at packageDir
	versions string  // of Python, that the target declares
	// finish completes the app, which holds pythonUserBase alone.
	finish func(app fileSet, r cellRuntime)
}

// installDistribution returns the app of a wheel, a source package, or a folder
// that has to be built like one.
func (j *job) installDistribution(ctx context.Context, c *code, versions string) (Part, error) {
	return j.installPip(ctx, c, func(own fileSet) (pipJob, error) {
		p := pipJob{
			requirements: requirements{lines: []string{packageDir}, local: c.format != wheel}, input: own, versions: versions,
			finish: func(app fileSet, _ cellRuntime) { app.graft("/"+inApp(packageDir), own) },
		}
		if c.format != wheel && c.format != sourcePackage {
			return p, nil
		}
		packed, err := hostFile(c.archive)
		p.input, p.lines = newFileSet(), []string{path.Join(packageDir, c.File) + c.extras}
		p.input.add(c.File, packed)
		return p, err
	})
}

// installRequirements returns the app of a project that runs from its own folder.
func (j *job) installRequirements(ctx context.Context, c *code, meta pyproject) (Part, error) {
	needed, err := readRequirements(c.files, meta)
	if err != nil {
		return Part{}, fault.Input("%w", inertError{err})
	}
	if len(needed.lines)+len(j.options.Requires) == 0 {
		return c.part, nil
	}
	return j.installPip(ctx, c, func(own fileSet) (pipJob, error) {
		p := pipJob{requirements: needed, input: newFileSet()}
		if needed.local {
			p.input = maps.Clone(own)
		}
		p.finish = func(app fileSet, r cellRuntime) {
			own.remove("/" + inApp(pythonUserBase))
			maps.Copy(app, own)
			addMetadata(app, r, meta)
		}
		return p, nil
	})
}

// installPip installs wheels alone, which runs no code of theirs. Only if that is
// not enough does it let pip build, watched.
func (j *job) installPip(ctx context.Context, c *code, plan func(own fileSet) (pipJob, error)) (Part, error) {
	r, err := j.runtime(ctx, python)
	if err != nil {
		return Part{}, err
	}
	var more requirements
	for _, line := range j.options.Requires {
		if err := more.add(c.files, line); err != nil || more.local {
			return Part{}, fault.Input("%q is not a requirement, such as NAME==VERSION", line)
		}
	}
	return j.installed(ctx, c, append([]string{r.key, pipFingerprint(), c.extras}, more.lines...), func() (fileSet, error) {
		own, err := readFileSet(c.files, nil)
		if err != nil {
			return nil, err
		}
		p, err := plan(own)
		if err != nil {
			return nil, err
		}
		p.lines = slices.Concat(p.lines, more.lines)
		j.progress("installing %s", j.image.Ref)
		out, err := j.runPip(ctx, p, r, p.local)
		if !p.local && errors.As(err, new(*StepError)) && lacksWheel(stepLog(err)) {
			j.progress("building the source packages that %s needs", j.image.Ref)
			out, err = j.runPip(ctx, p, r, true)
		}
		if err != nil {
			return nil, err
		}
		app, base := newFileSet(), "/"+inApp(pythonUserBase)
		app.graft(base, out.subtree(base))
		for name := range app {
			// A cell adds its decoy network's authority to the system's.
			if strings.HasSuffix(name, "/certifi/cacert.pem") && app[name].mode.IsRegular() {
				app.addLink(name, caBundle)
			}
		}
		p.finish(app, r)
		return app, nil
	})
}

func lacksWheel(log string) bool {
	return regexp.MustCompile(`No matching distribution|ResolutionImpossible|resolution-too-deep`).MatchString(log)
}

func (j *job) runPip(ctx context.Context, p pipJob, r cellRuntime, sources bool) (fileSet, error) {
	settings, err := j.pipSettings(ctx)
	if err != nil {
		return nil, err
	}
	client, err := settings.clientFor(j.logins)
	if err != nil {
		return nil, err
	}
	input := newFileSet()
	input.graft("/"+inApp(packageDir), p.input)
	input.addData(requirementsFile, []byte(strings.Join(p.lines, "\n")+"\n"))
	argv := []string{
		r.program, "-c", pipDriver, "install", "--user", "--prefer-binary", "--no-compile", "--requirement=" + path.Join(AppDir, requirementsFile),
		"--index-url=" + proxyURL + "/simple/", "--retries=0", "--no-cache-dir", "--no-input", "--no-warn-script-location", "--progress-bar=off",
	}
	if !inRange(r.version, p.versions) {
		argv = append(argv, "--ignore-requires-python")
	}
	t := task{tools: tools{language: python, native: sources}, input: input, watched: sources, launch: Launch{
		Dir: "/", Argv: argv,
		Env: []string{
			"PYTHONPATH=" + toolchainDir + ":" + path.Join(toolchainDir, pipWheel), "PYTHONUSERBASE=" + pythonUserBase, "PYTHONHASHSEED=0",
			"PIP_DEFAULT_TIMEOUT=86400", "PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_BREAK_SYSTEM_PACKAGES=1", "PIP_CONFIG_FILE=/dev/null",
			"PIP_CACHE_DIR=/tmp/pip", "PYTHONDONTWRITEBYTECODE=1",
		},
	}}
	index := pipIndex{settings, sources, j.options.Before}
	return j.runClient(ctx, t, func() *proxy { return newProxy(j.Cache, client, index.route) })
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
