package rootfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"proofcell/internal/fault"
)

const (
	lockFile       = "package-lock.json"
	shrinkwrapFile = "npm-shrinkwrap.json"
)

// An npmJob is one installation by npm.
type npmJob struct {
	*code
	name     string
	dir      string // the target's folder in the code
	manifest manifest
	repo     monorepo

	asDependency bool // whether it goes under node_modules, as npx would put it
	dev          bool // whether it needs its development dependencies
	build        bool
}

// A layout is the inputs to try npm on, in order, and what to amend afterwards.
type layout struct {
	inputs []fileSet
	finish func(app fileSet)
}

// installNPM returns the app of a Node project. It is downloaded with no script
// run, and then any scripts run, watched and with no registry.
func (j *job) installNPM(ctx context.Context, n npmJob) (Part, error) {
	r, err := j.runtime(ctx, node)
	if err != nil {
		return Part{}, err
	}
	settings, err := j.npmSettings(ctx)
	if err != nil {
		return Part{}, err
	}
	settings.dated = !j.options.Before.IsZero()
	return j.installed(ctx, n.code, []string{r.key, settings.fingerprint(), n.dir, fmt.Sprint(n.asDependency, n.dev, n.build)}, func() (fileSet, error) {
		plan := n.inPlace
		if n.asDependency {
			plan = n.underModules
		}
		l, err := plan()
		if err != nil {
			return nil, err
		}
		app, err := j.downloadNPM(ctx, n, r, settings, l.inputs)
		if err != nil {
			return nil, err
		}
		l.finish(app)
		return j.runScripts(ctx, n, app)
	})
}

func (j *job) downloadNPM(ctx context.Context, n npmJob, r cellRuntime, settings *npmSettings, inputs []fileSet) (app fileSet, err error) {
	client, err := settings.clientFor(j.logins)
	if err != nil {
		return nil, err
	}
	argv := []string{
		r.program, path.Join(toolchainDir, "node_modules/npm", npmScript), "install", "--include=optional", "--no-save",
		// Some versions run a linked package's prepare script in spite of the first.
		"--ignore-scripts", "--script-shell=true",
	}
	// What npm starts for a repository's dependencies takes these too.
	// Waiting and retrying are the proxy's: if npm gave up first, a stalled registry would pass for a failed build.
	env := []string{"registry=" + proxyURL + "/", "fetch_retries=0", "fetch_timeout=86400000", "git=" + toolchainDir + "/bin/git-or-fail"}
	if n.dev {
		argv = append(argv, "--include=dev")
	} else {
		argv = append(argv, "--omit=dev")
	}
	if settings.dated {
		env = append(env, "before="+j.options.Before.UTC().Format(time.RFC3339))
	}
	newProxy := func() *proxy {
		p := newProxy(j.Cache, client, settings.route)
		p.mention(mentionsIn(n.manifest))
		for _, m := range n.repo.members {
			p.mention(mentionsIn(m))
		}
		return p
	}

	j.progress("installing the dependencies of %s", j.image.Ref)
	for i, input := range inputs {
		if i > 0 {
			j.note("the lock file would not install, so the dependencies' versions were chosen anew")
		}
		t := task{tools: tools{language: node}, input: input, launch: Launch{Dir: AppDir, Argv: argv, Env: npmEnv(env...)}}
		if app, err = j.runClient(ctx, t, newProxy); strings.Contains(stepLog(err), "ERESOLVE") {
			t.launch.Argv = append(slices.Clone(argv), "--legacy-peer-deps")
			app, err = j.runClient(ctx, t, newProxy)
		}
		if !errors.As(err, new(*StepError)) {
			break
		}
	}
	return app, err
}

// npmEnv returns the variables that give npm its usual settings in a cell, and more.
func npmEnv(more ...string) []string {
	env := slices.Concat([]string{"cache=/tmp/npm", "logs_max=0", "audit=false", "fund=false", "update_notifier=false", "progress=false", "loglevel=error"}, more)
	for i := range env {
		env[i] = "npm_config_" + env[i]
	}
	return env
}

// underModules installs a package's tarball as the one dependency of an empty project.
func (n npmJob) underModules() (layout, error) {
	const name = "package.tgz"
	if err := n.manifest.checkPaths(".", false); err != nil {
		return layout{}, fault.Input("%w", inertError{err})
	}
	packed, err := hostFile(n.archive)
	if err != nil {
		return layout{}, err
	}
	input := newFileSet()
	input.add(name, packed)
	err = input.addJSON("package.json", map[string]map[string]string{"dependencies": {n.name: "file:" + name}})
	return layout{[]fileSet{input}, func(app fileSet) { app.remove("/" + name) }}, err
}

// inPlace installs a project's dependencies in its own folder: first by its lock
// file, and if that fails, without.
func (n npmJob) inPlace() (layout, error) {
	original, err := readFileSet(n.files, nil)
	if err != nil {
		return layout{}, err
	}
	root, err := readManifest(n.files, ".")
	if err != nil && n.dir == "." {
		return layout{}, err
	}
	workspaces := n.repo.needed(n.dir, n.dev)
	manifests := map[string]manifest{".": n.repo.forNPM(root, n.dev)}
	for _, dir := range workspaces {
		manifests[dir] = n.repo.forNPM(n.repo.members[dir], n.dev)
	}
	manifests["."].set("workspaces", append([]string{}, workspaces...))
	if n.dir != "." {
		// The root holds the tools that build its workspaces, and often lists them all.
		for _, field := range dependencyFields {
			table := manifests["."].table(field)
			for _, m := range n.repo.members {
				delete(table, m.text("name"))
			}
			if table != nil {
				manifests["."].set(field, table)
			}
		}
	}

	replaced := []string{"/.npmrc", "/" + lockFile, "/" + shrinkwrapFile, "/yarn.lock"}
	unlocked := maps.Clone(original)
	for _, name := range replaced {
		unlocked.remove(name)
	}
	for dir, m := range manifests {
		name := path.Join("/", dir, "package.json")
		if err := m.checkPaths(dir, n.dev); err != nil {
			return layout{}, fault.Input("%w", inertError{err})
		}
		if err := unlocked.addJSON(name, m); err != nil {
			return layout{}, err
		}
		replaced = append(replaced, name)
	}
	l := layout{inputs: []fileSet{unlocked}, finish: func(app fileSet) {
		for _, name := range replaced {
			if app.remove(name); original.has(name) {
				app.add(name, original[name])
			}
		}
	}}
	if name := firstFile(n.files, shrinkwrapFile, lockFile); name != "" {
		content, err := readText(n.files, name)
		if err != nil {
			return layout{}, fault.Input("%w", err)
		}
		if lock, err := portableLock(content); err == nil {
			locked := maps.Clone(unlocked)
			locked.addData(lockFile, lock)
			l.inputs = []fileSet{locked, unlocked}
		}
	}
	return l, nil
}

// portableLock drops from a lock file the addresses of its author's registry, so
// that npm asks the proxy for the same versions with the same hashes.
func portableLock(content []byte) ([]byte, error) {
	var lock any
	if err := json.Unmarshal(content, &lock); err != nil {
		return nil, err
	}
	var strip func(any)
	strip = func(value any) {
		object, _ := value.(map[string]any)
		if address, _ := object["resolved"].(string); strings.HasPrefix(address, "http") {
			delete(object, "resolved")
		}
		for _, child := range object {
			strip(child)
		}
	}
	strip(lock)
	return json.Marshal(lock)
}
