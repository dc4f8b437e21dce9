package npm

import (
	"context"
	"errors"
	"slices"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

// downloadNPM runs a plan's client on a project, with no script run.
func downloadNPM(ctx context.Context, env plugin.Env, n npmPlan, input part.FileSet) (part.FileSet, error) {
	connection, err := n.settings.NewClient(env.Logins)
	if err != nil {
		return nil, err
	}
	upstream := npmRegistry{npmSettings: n.settings, before: env.Options.Before, hashed: map[string]bool{}}
	// pnpm and Yarn have a minimum age by default.
	upstream.dated = n.client.Name != launcher.NPM || !upstream.before.IsZero() ||
		n.settings.config.Setting("before")+n.settings.config.Setting("min-release-age") != ""
	if n.asDependency && n.Code.Name != "" {
		upstream.target = n.name
		upstream.own = map[string]string{npm.TarballPath(n.name, n.Version): n.Archive}
	}
	run := func(t hostbase.Task) (part.FileSet, error) {
		files, err := env.RunClient(ctx, t, func() *registry.Proxy {
			p := registry.NewProxy(env.Store.Cache, connection, upstream.route)
			p.Mention(mentionsIn(n.manifest))
			for _, m := range n.repo.members {
				p.Mention(mentionsIn(m))
			}
			return p
		})
		if mismatch, ok := errors.AsType[*part.MismatchError](err); ok {
			return nil, mismatch // and no fault of the host, as a proxy's other failures are
		}
		return files, err
	}

	t, err := installTask(ctx, env, n, input)
	if err != nil {
		return nil, err
	}
	if n.client.Name == launcher.Bun && input.Has("/"+npm.BunBinaryLock) && !input.Has("/"+npm.BunLock) {
		// Only in text can the addresses in it be changed.
		convert := t
		convert.Launch.Argv = append(slices.Clone(t.Launch.Argv), "--lockfile-only", "--save-text-lockfile")
		if t.Input, err = run(convert); err != nil {
			return nil, err
		}
	}
	relocator := npm.Relocator{Proxy: registry.ProxyURL, Serves: n.settings.servesFile, Hashed: upstream.hashed}
	for _, name := range n.client.LockFiles() {
		if text := t.Input.Read("/" + name); len(text) > 0 {
			t.Input.AddData(name, relocator.Relocate(name, text))
		}
	}
	return run(t)
}

// namingRepositories runs a client, and fails if that wanted a repository where the cell has no git. The log then ends
// with the addresses. By itself a client would not say which it wanted, and would go on without an optional one.
const namingRepositories = `
dir=/tmp/no-git
mkdir $dir && : >$dir/asked || exit
printf '#!/bin/sh\nprintf "%%s\\n" "$@" >>%s/asked\nexit 1\n' $dir >$dir/git && chmod +x $dir/git || exit
PATH=$PATH:$dir "$@"
status=$?
sed -E 's,^git@([^:/]+):,ssh://\1/,; s,^git\+,,' $dir/asked | grep -E '^(https?|ssh|git)://' >$dir/addresses || exit $status
sed 's,^,git is needed for: ls-remote ,' $dir/addresses
exit 1`

// installTask returns the step that installs a project, to which it adds the client's settings.
func installTask(ctx context.Context, env plugin.Env, n npmPlan, input part.FileSet) (hostbase.Task, error) {
	toolchain, err := nodeToolchain(ctx, env, n.clients)
	if err != nil {
		return hostbase.Task{}, err
	}
	files, err := n.client.Files(n.settings.config, n.project)
	if err != nil {
		return hostbase.Task{}, fault.Input("write the settings of %s: %w", n.client.Name, part.Inert(err))
	}
	for name, content := range files {
		input.AddData(name, content)
	}

	install := npm.Install{Client: n.client.Client, Config: n.settings.config, Registry: registry.ProxyURL, Dev: n.dev}
	install.Hooks = n.client.RunsCode(n.settings.config, n.project)
	if n.repo.members[n.dir] != nil {
		install.Workspace = n.dir
	}
	launch := part.Shell(namingRepositories, append([]string{part.ToolchainDir + "/bin/" + n.client.Name}, install.Args()...)...)
	launch.Env = install.Env()
	if n.settings.config.Setting("before") != "" {
		before, err := n.settings.cutoff(time.Now())
		if err != nil {
			return hostbase.Task{}, err
		}
		if !before.IsZero() { // the cell has another time zone
			launch.Env = append(launch.Env, "npm_config_before="+before.UTC().Format(time.RFC3339))
		}
	}
	return hostbase.Task{Tools: hostbase.Tools{Language: hostbase.Node, Toolchain: toolchain}, Input: input, Launch: launch, Watched: install.Hooks}, nil
}
