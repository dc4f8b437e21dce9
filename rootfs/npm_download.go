package rootfs

import (
	"context"
	"errors"
	"slices"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/npm"
)

// downloadNPM runs a plan's client on a project, with no script run.
func (j *job) downloadNPM(ctx context.Context, n npmPlan, input fileSet) (fileSet, error) {
	connection, err := n.settings.clientFor(j.logins)
	if err != nil {
		return nil, err
	}
	registry := npmRegistry{npmSettings: n.settings, before: j.options.Before, hashed: map[string]bool{}}
	// pnpm and Yarn have a minimum age by default.
	registry.dated = n.client.Name != launcher.NPM || !registry.before.IsZero() ||
		n.settings.config.Setting("before")+n.settings.config.Setting("min-release-age") != ""
	if n.asDependency && n.code.name != "" {
		registry.target = n.name
		registry.own = map[string]string{npm.TarballPath(n.name, n.version): n.archive}
	}
	run := func(t task) (fileSet, error) {
		files, err := j.runClient(ctx, t, func() *proxy {
			p := newProxy(j.Cache, connection, registry.route)
			p.mention(mentionsIn(n.manifest))
			for _, m := range n.repo.members {
				p.mention(mentionsIn(m))
			}
			return p
		})
		if mismatch, ok := errors.AsType[*MismatchError](err); ok {
			return nil, mismatch // and no fault of the host, as a proxy's other failures are
		}
		return files, err
	}

	t, err := j.installTask(ctx, n, input)
	if err != nil {
		return nil, err
	}
	if n.client.Name == launcher.Bun && input.has("/"+npm.BunBinaryLock) && !input.has("/"+npm.BunLock) {
		// Only in text can the addresses in it be changed.
		convert := t
		convert.launch.Argv = append(slices.Clone(t.launch.Argv), "--lockfile-only", "--save-text-lockfile")
		if t.input, err = run(convert); err != nil {
			return nil, err
		}
	}
	relocator := npm.Relocator{Proxy: proxyURL, Serves: n.settings.servesFile, Hashed: registry.hashed}
	for _, name := range n.client.LockFiles() {
		if text := t.input.read("/" + name); len(text) > 0 {
			t.input.addData(name, relocator.Relocate(name, text))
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
func (j *job) installTask(ctx context.Context, n npmPlan, input fileSet) (task, error) {
	toolchain, err := j.nodeToolchain(ctx, n.clients)
	if err != nil {
		return task{}, err
	}
	files, err := n.client.Files(n.settings.config, n.project)
	if err != nil {
		return task{}, fault.Input("write the settings of %s: %w", n.client.Name, inertError{err})
	}
	for name, content := range files {
		input.addData(name, content)
	}

	install := npm.Install{Client: n.client.Client, Config: n.settings.config, Registry: proxyURL, Dev: n.dev}
	install.Hooks = n.client.RunsCode(n.settings.config, n.project)
	if n.repo.members[n.dir] != nil {
		install.Workspace = n.dir
	}
	launch := shell(namingRepositories, append([]string{toolchainDir + "/bin/" + n.client.Name}, install.Args()...)...)
	launch.Env = install.Env()
	if n.settings.config.Setting("before") != "" {
		before, err := n.settings.cutoff(time.Now())
		if err != nil {
			return task{}, err
		}
		if !before.IsZero() { // the cell has another time zone
			launch.Env = append(launch.Env, "npm_config_before="+before.UTC().Format(time.RFC3339))
		}
	}
	return task{tools: tools{language: node, toolchain: toolchain}, input: input, launch: launch, watched: install.Hooks}, nil
}
