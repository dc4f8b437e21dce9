package rootfs

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"strings"
)

const (
	lockFile       = "package-lock.json"
	shrinkwrapFile = "npm-shrinkwrap.json"
)

// An npmLayout returns the inputs and finishing touches to try, in order.
type npmLayout func(*code) ([]installation, error)

// installNPM returns the app of a Node project, installed with no scripts run.
func (j *job) installNPM(ctx context.Context, c *code, layout npmLayout) (Part, error) {
	settings, err := j.npmSettings(ctx)
	if err != nil {
		return Part{}, err
	}
	return j.installed(ctx, c, node, settings.fingerprint(), func(*interpreter) ([]installation, error) {
		client, err := settings.client()
		if err != nil {
			return nil, err
		}
		attempts, err := layout(c)
		for i := range attempts {
			attempts[i].language, attempts[i].proxy = node, newProxy(client, settings.route)
			attempts[i].launch = Launch{Dir: AppDir, Argv: append([]string{
				"/usr/bin/node", path.Join(toolchainDir, "node_modules/npm", npmScript), "install",
				"--ignore-scripts", "--omit=dev", "--include=optional", "--no-save",
				"--registry=" + proxyURL + "/", "--fetch-retries=0", "--cache=/tmp/npm", "--logs-max=0",
				"--no-audit", "--no-fund", "--no-update-notifier", "--no-progress", "--loglevel=error",
			}, attempts[i].launch.Argv...)}
		}
		return attempts, err
	})
}

// tolerant has npm install what it can when peer dependencies conflict.
var tolerant = Launch{Argv: []string{"--legacy-peer-deps"}}

// asDependency installs a package's tarball under node_modules, as npx does.
func asDependency(c *code) ([]installation, error) {
	tarball, err := hostFile(c.tarball)
	if err != nil {
		return nil, err
	}
	wrapper, err := json.Marshal(map[string]map[string]string{"dependencies": {c.name: "file:" + tarballFile}})
	if err != nil {
		return nil, err
	}
	input := newFileSet()
	input.add(tarballFile, tarball)
	input.addData("package.json", wrapper)
	finish := func(app fileSet) { app.remove("/" + tarballFile) }
	return []installation{{input: input, finish: finish}, {input: input, finish: finish, launch: tolerant}}, nil
}

// inPlace installs a project's dependencies in its own folder: first by its lock
// file, and if that fails, without.
func inPlace(c *code) ([]installation, error) {
	original, err := readFileSet(c.files, nil)
	if err != nil {
		return nil, err
	}
	m, err := readManifest(c.files)
	if err != nil {
		return nil, err
	}
	// npm resolves even the dependencies that it omits, and any of them may be private.
	delete(m, "devDependencies")
	delete(m, "devEngines")
	trimmed, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}

	replaced := []string{"/package.json", "/.npmrc", "/" + lockFile, "/" + shrinkwrapFile, "/yarn.lock"}
	unlocked := maps.Clone(original)
	for _, name := range replaced {
		unlocked.remove(name)
	}
	unlocked.addData("package.json", trimmed)
	finish := func(app fileSet) {
		for _, name := range replaced {
			if app.remove(name); original.has(name) {
				app.add(name, original[name])
			}
		}
	}
	attempts := []installation{{input: unlocked, finish: finish}, {input: unlocked, finish: finish, launch: tolerant}}

	if content, err := readText(c.files, firstFile(c.files, shrinkwrapFile, lockFile)); err == nil {
		if lock, err := portableLock(content); err == nil {
			locked := maps.Clone(unlocked)
			locked.addData(lockFile, lock)
			attempts = append([]installation{{input: locked, finish: finish}}, attempts...)
		}
	}
	return attempts, nil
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
