package rootfs

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/npm"
)

// An npmJob is what a Node target needs installed.
type npmJob struct {
	*code
	name     string
	dir      string // the target's folder in the code
	manifest manifest
	repo     monorepo
	entry    launcher.Node

	// asPackage says that a launcher installs it, so that its own lock files, overrides and settings do not count.
	asPackage    bool
	asDependency bool // whether it goes under node_modules, as npx would put it
	dev          bool // whether it needs its development dependencies
	build        bool
	onBun        bool // whether Bun is its runtime
}

// ownFolders returns the workspaces that the target needs, and last its own folder.
func (n npmJob) ownFolders() []string {
	return slices.Compact(append(n.repo.needed(n.dir, n.dev), n.dir))
}

// An npmPlan is one installation by one client.
type npmPlan struct {
	npmJob
	project  npm.Project // that the client sees; empty for a package
	client   nodeClient
	clients  []nodeClient // that one, and those that the target's scripts call or that it runs on
	settings *npmSettings
}

// installNPM returns the app of a Node target, and the target's folder in it. It is downloaded
// with no script run, and then any scripts run, watched and with no registry.
func (j *job) installNPM(ctx context.Context, n npmJob) (app Part, dir string, err error) {
	r, err := j.runtime(ctx, node)
	if err != nil {
		return Part{}, "", err
	}
	n, err = j.withMonorepo(ctx, n)
	if err != nil {
		return Part{}, "", err
	}
	key := []string{"node", r.key, n.part.Digest}
	var plans []npmPlan
	for _, stage := range n.stages() {
		plan, err := j.planNPM(ctx, stage)
		if err != nil {
			return Part{}, "", err
		}
		plans = append(plans, plan)
		key = append(key, plan.key()...)
	}

	app, err = j.installed(ctx, n.code, key, func() (fileSet, error) {
		files, err := readFileSet(n.files, nil)
		for i := 0; err == nil && i < len(plans); i++ {
			if i > 0 {
				maps.DeleteFunc(files, func(name string, _ file) bool { return strings.Contains(name+"/", "/node_modules/") })
			}
			files, err = j.runPlan(ctx, plans[i], files)
		}
		return files, err
	})
	if err != nil || !n.asDependency {
		return app, n.dir, err
	}
	files, err := j.image.open(app)
	if err != nil {
		return Part{}, "", err
	}
	dir = "node_modules/" + n.name
	link, _ := fs.ReadLink(files, dir) // only pnpm makes it a link
	return app, followLink(dir, link), nil
}

// stages returns the installations that make the app. A launcher builds a repository
// as the project that it is, and then installs the result as a package.
func (n npmJob) stages() []npmJob {
	if !n.asPackage || !n.build || n.format == tarball {
		return []npmJob{n}
	}
	project := n
	project.asPackage = false
	project.onBun = false
	project.entry = launcher.Node{Registries: n.entry.Registries}
	n.build = false
	n.dev = false
	return []npmJob{project, n}
}

// planNPM chooses the clients of an installation, and reads their settings.
func (j *job) planNPM(ctx context.Context, n npmJob) (npmPlan, error) {
	plan := npmPlan{npmJob: n}
	client, err := npm.Launching(n.entry.Client)
	if err != nil {
		return plan, fault.Input("read the launcher's settings: %w", err)
	}
	var config npm.Config
	if !n.asPackage {
		if plan.project, err = j.readNodeProject(n.code); err != nil {
			return plan, err
		}
		if client, err = j.projectClient(ctx, plan.project); err != nil {
			return plan, err
		}
		if config, err = client.ProjectConfig(plan.project); err != nil {
			return plan, fault.Input("%w", inertError{err})
		}
	}
	if plan.settings, err = j.npmSettings(ctx, client, config, n.entry); err != nil {
		return plan, err
	}

	wanted := []npm.Client{client}
	for _, name := range n.otherClients() {
		if name != client.Name {
			wanted = append(wanted, npm.Named(name))
		}
	}
	for _, client := range wanted {
		found, err := j.findClient(ctx, client)
		if err != nil {
			return plan, err
		}
		plan.clients = append(plan.clients, found)
	}
	plan.client = plan.clients[0]
	return plan, nil
}

// otherClients returns the clients that the target's own scripts call, and Bun if that is its runtime.
func (n npmJob) otherClients() []string {
	var names []string
	if n.onBun {
		names = append(names, launcher.Bun)
	}
	for _, dir := range n.ownFolders() {
		m, _ := readManifest(n.files, dir) // a folder of loose scripts has none
		scripts := []string{"install"}
		if n.build {
			scripts = append(scripts, m.buildScript())
		}
		names = append(names, m.clientsCalled(scripts...)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// key returns all that a plan's result depends on, beyond the code and the runtime.
func (n npmPlan) key() []string {
	key := []string{
		n.settings.fingerprint(), n.settings.defaults.Version, n.dir,
		fmt.Sprint(n.asPackage, n.asDependency, n.dev, n.build, n.onBun, n.entry.Packages),
	}
	for _, client := range n.clients {
		key = append(key, client.key())
	}
	return key
}

// runPlan returns the target's files with its dependencies installed and its scripts run.
func (j *job) runPlan(ctx context.Context, n npmPlan, original fileSet) (fileSet, error) {
	var input fileSet
	var err error
	if n.asDependency {
		original = newFileSet()
		input, err = n.underModules()
	} else {
		input, err = n.inPlace(original)
	}
	if err != nil {
		return nil, err
	}
	j.progress("installing the dependencies of %s", j.image.Ref)
	downloaded, err := j.downloadNPM(ctx, n, input)
	if err != nil {
		return nil, err
	}
	if err := n.checkRivalPrograms(downloaded); err != nil {
		return nil, err
	}
	if n.onBun && !downloaded.has(bunInApp) {
		if err := j.addBun(ctx, n, downloaded); err != nil {
			return nil, err
		}
	}
	app, err := j.runScripts(ctx, n, maps.Clone(downloaded))
	if err != nil {
		return nil, err
	}
	n.restore(app, downloaded, original)
	return app, nil
}

// bunInApp is where a server that runs on Bun finds it.
const bunInApp = "/node_modules/.bin/bun"

func (j *job) addBun(ctx context.Context, n npmPlan, app fileSet) error {
	toolchain, err := j.nodeToolchain(ctx, n.clients)
	if err != nil {
		return err
	}
	tree, err := j.image.open(*toolchain)
	if err != nil {
		return err
	}
	files, err := readSubtree(tree, path.Join(".", clientsDir, launcher.Bun))
	if err == nil {
		app.add(bunInApp, files["/"+launcher.Bun])
	}
	return err
}
