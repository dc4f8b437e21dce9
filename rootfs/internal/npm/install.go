package npm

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
	"proofcell/rootfs/internal/hostbase"
	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// An npmJob is what a Node target needs installed.
type npmJob struct {
	*plugin.Code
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
func installNPM(ctx context.Context, env plugin.Env, n npmJob) (app part.Part, dir string, err error) {
	r, err := env.Cells.Runtime(ctx, hostbase.Node)
	if err != nil {
		return part.Part{}, "", err
	}
	n, err = withMonorepo(ctx, env, n)
	if err != nil {
		return part.Part{}, "", err
	}
	key := []string{"node", r.Key, n.Part.Digest}
	var plans []npmPlan
	for _, stage := range n.stages() {
		plan, err := planNPM(ctx, env, stage)
		if err != nil {
			return part.Part{}, "", err
		}
		plans = append(plans, plan)
		key = append(key, plan.key()...)
	}

	app, err = env.Installed(ctx, n.Code, key, func() (part.FileSet, error) {
		files, err := part.ReadFileSet(n.Files, nil)
		for i := 0; err == nil && i < len(plans); i++ {
			if i > 0 {
				maps.DeleteFunc(files, func(name string, _ part.File) bool { return strings.Contains(name+"/", "/node_modules/") })
			}
			files, err = runPlan(ctx, env, plans[i], files)
		}
		return files, err
	})
	if err != nil || !n.asDependency {
		return app, n.dir, err
	}
	files, err := env.Store.Open(app)
	if err != nil {
		return part.Part{}, "", err
	}
	dir = "node_modules/" + n.name
	link, _ := fs.ReadLink(files, dir) // only pnpm makes it a link
	return app, followLink(dir, link), nil
}

// stages returns the installations that make the app. A launcher builds a repository
// as the project that it is, and then installs the result as a package.
func (n npmJob) stages() []npmJob {
	if !n.asPackage || !n.build || n.Format == plugin.Tarball {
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
func planNPM(ctx context.Context, env plugin.Env, n npmJob) (npmPlan, error) {
	plan := npmPlan{npmJob: n}
	client, err := npm.Launching(n.entry.Client)
	if err != nil {
		return plan, fault.Input("read the launcher's settings: %w", err)
	}
	var config npm.Config
	if !n.asPackage {
		if plan.project, err = readNodeProject(env, n.Code); err != nil {
			return plan, err
		}
		if client, err = projectClient(ctx, env, plan.project); err != nil {
			return plan, err
		}
		if config, err = client.ProjectConfig(plan.project); err != nil {
			return plan, fault.Input("%w", part.Inert(err))
		}
	}
	if plan.settings, err = loadNPMSettings(ctx, env, client, config, n.entry); err != nil {
		return plan, err
	}

	wanted := []npm.Client{client}
	for _, name := range n.otherClients() {
		if name != client.Name {
			wanted = append(wanted, npm.Named(name))
		}
	}
	for _, client := range wanted {
		found, err := findClient(ctx, env, client)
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
		m, _ := readManifest(n.Files, dir) // a folder of loose scripts has none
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
func runPlan(ctx context.Context, env plugin.Env, n npmPlan, original part.FileSet) (part.FileSet, error) {
	var input part.FileSet
	var err error
	if n.asDependency {
		original = part.NewFileSet()
		input, err = n.underModules()
	} else {
		input, err = n.inPlace(original)
	}
	if err != nil {
		return nil, err
	}
	env.Log.Progress("installing the dependencies of %s", env.Ref)
	downloaded, err := downloadNPM(ctx, env, n, input)
	if err != nil {
		return nil, err
	}
	if err := n.checkRivalPrograms(downloaded); err != nil {
		return nil, err
	}
	if n.onBun && !downloaded.Has(bunInApp) {
		if err := addBun(ctx, env, n, downloaded); err != nil {
			return nil, err
		}
	}
	app, err := runScripts(ctx, env, n, maps.Clone(downloaded))
	if err != nil {
		return nil, err
	}
	n.restore(app, downloaded, original)
	return app, nil
}

// bunInApp is where a server that runs on Bun finds it.
const bunInApp = "/node_modules/.bin/bun"

func addBun(ctx context.Context, env plugin.Env, n npmPlan, app part.FileSet) error {
	toolchain, err := nodeToolchain(ctx, env, n.clients)
	if err != nil {
		return err
	}
	tree, err := env.Store.Open(*toolchain)
	if err != nil {
		return err
	}
	files, err := part.ReadSubtree(tree, path.Join(".", clientsDir, launcher.Bun))
	if err == nil {
		app.Add(bunInApp, files["/"+launcher.Bun])
	}
	return err
}
