package npm

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/npm/toolchain"
	"proofcell/rootfs/internal/npm/upstream"
	"proofcell/rootfs/internal/npm/userconfig"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

// An installer is a package client, with all that it is told.
type installer struct {
	toolchain.Client
	project    client.Project // that it sees; empty for a package
	config     client.Config
	registries *upstream.Registries
	npm        userconfig.NPM
}

// newInstaller finds a client and reads its settings. In rising order of rank they come from the user's files,
// the project, the user's variables and the entry. Only the user's own can add a registry.
func newInstaller(
	ctx context.Context, env plugin.Env, wanted client.Client, project client.Project, entry launcher.Node,
) (installer, error) {
	in := installer{project: project}
	own, err := wanted.ProjectConfig(project)
	if err != nil {
		return in, fault.Input("%w", part.Inert(err))
	}
	if in.npm, err = userconfig.ReadNPM(ctx, env.Store.Cache); err != nil {
		return in, err
	}
	if in.Client, err = toolchain.Find(ctx, env.Store.Cache, in.npm, wanted); err != nil {
		return in, err
	}
	user, err := in.npm.For(in.Client.Client)
	if err != nil {
		return in, err
	}
	if in.registries, err = upstream.New(user.Values, env.Logins); err != nil {
		return in, err
	}
	in.config = user.Files.Under(own).Under(user.Variables).Under(client.Options(wanted.Name, entry.Options))
	if in.config.GlobalHooks {
		return in, &part.MismatchError{
			Problem: "pnpm is set to load a global pnpmfile, which may change versions and is no part of the target",
			Remedy:  "move its hooks to the project's .pnpmfile.cjs, or take that setting out",
		}
	}

	asked := map[string]string{}
	maps.Copy(asked, own.Registries)
	maps.DeleteFunc(asked, func(scope, _ string) bool { return user.Variables.Registries[scope] != "" })
	maps.Copy(asked, entry.Registries)
	public := []string{in.npm.Defaults.Registry}
	if len(asked) > 0 && wanted.Name == launcher.Yarn {
		address, err := yarnRegistry(ctx, env, in.npm, wanted)
		if err != nil {
			return in, err
		}
		public = append(public, address)
	}
	in.registries.Follow(asked, public)
	return in, nil
}

// launcherInstaller returns the installer of a package, which is the client of the entry's launcher.
func launcherInstaller(ctx context.Context, env plugin.Env, entry launcher.Node) (installer, error) {
	wanted, err := client.Launching(entry.Client)
	if err != nil {
		return installer{}, fault.Input("read the launcher's settings: %w", err)
	}
	return newInstaller(ctx, env, wanted, client.Project{}, entry)
}

// yarnRegistry asks Yarn for its default registry, which is the public one by another name.
func yarnRegistry(ctx context.Context, env plugin.Env, npm userconfig.NPM, wanted client.Client) (string, error) {
	env.Cells = env.Cells.For(hostbase.Node)
	wanted.Script = "" // a project's own copy could say anything
	setting := "npmRegistryServer"
	if wanted.Classic {
		setting = "registry"
	}
	key := []string{"Yarn's registry"}
	return part.Remember(ctx, env.Store.Cache, "the default registry of Yarn", key, func() (string, error) {
		yarn, err := toolchain.Find(ctx, env.Store.Cache, npm, wanted)
		if err != nil {
			return "", err
		}
		tools, err := toolchain.Tools(ctx, env, npm, yarn)
		if err != nil {
			return "", err
		}
		launch := part.Shell(part.ToolchainDir+`/bin/yarn config get "$1" >registry`, setting)
		launch.Env = yarn.Env()
		files, err := env.Cells.Run(ctx, hostbase.Task{Tools: tools, Input: part.NewFileSet(), Launch: launch})
		if err != nil {
			return "", part.StepFailure("ask Yarn for its registry", err)
		}
		address := strings.TrimSpace(string(files.Read("/registry")))
		if u, err := url.Parse(address); err != nil || u.Host == "" {
			return "", fmt.Errorf("ask Yarn for its registry: it answers %.80q", address)
		}
		return address, nil
	})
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

//go:embed direct_fs.cjs
var directFS string

// preloading has the rest of a script run Node with the code that is its first argument.
const preloading = `
printf %s "$1" >/tmp/preload.cjs && shift || exit
export NODE_OPTIONS=--require=/tmp/preload.cjs NODE_DISABLE_COMPILE_CACHE=1`

// task returns the step that installs input with no script run, and adds the client's settings to input.
// workspace is the folder of the one workspace that is wanted, if any.
func (in installer) task(tools hostbase.Tools, input part.FileSet, dev bool, workspace string) (hostbase.Task, error) {
	files, err := in.Files(in.config, in.project)
	if err != nil {
		return hostbase.Task{}, fault.Input("write the settings of %s: %w", in.Name, part.Inert(err))
	}
	for name, content := range files {
		input.AddData(name, content)
	}
	install := client.Install{
		Client: in.Client.Client, Config: in.config, Registry: registry.ProxyURL,
		Dev: dev, Hooks: in.RunsCode(in.config, in.project), Workspace: workspace,
	}
	argv := append([]string{part.ToolchainDir + "/bin/" + in.Name}, install.Args()...)
	launch := part.Shell(namingRepositories, argv...)
	if in.Name == launcher.NPM && !install.Hooks {
		launch = part.Shell(preloading+namingRepositories, append([]string{directFS}, argv...)...)
	}
	launch.Env = install.Env()
	before, err := in.cutoff(time.Now())
	if in.config.Setting("before") != "" && !before.IsZero() { // the cell has another time zone
		launch.Env = append(launch.Env, "npm_config_before="+before.UTC().Format(time.RFC3339))
	}
	return hostbase.Task{Tools: tools, Input: input, Launch: launch, Watched: install.Hooks}, err
}

// dateLayouts are the forms of npm's setting "before" that are read.
var dateLayouts = []string{
	time.RFC3339, time.RFC1123, time.RFC1123Z, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04",
	time.DateTime, "2006-01-02 15:04", "2006/1/2", "1/2/2006", "Jan 2 2006", "Jan 2, 2006", "January 2, 2006",
}

// cutoff returns the time after which npm takes no release, or zero if there is none.
func (in installer) cutoff(now time.Time) (time.Time, error) {
	before := in.config.Setting("before")
	if before != "" && before != "null" {
		// As in JavaScript, a plain date is in UTC, and any other form without a zone is in local time.
		if date, err := time.Parse(time.DateOnly, before); err == nil {
			return date, nil
		}
		for _, layout := range dateLayouts {
			if date, err := time.ParseInLocation(layout, before, time.Local); err == nil {
				return date, nil
			}
		}
		return time.Time{}, &part.MismatchError{
			Problem: fmt.Sprintf("npm's setting before is %.40q, which cannot be read as a date", before),
			Remedy:  "write it as 2025-01-31",
		}
	}
	days, err := strconv.ParseFloat(in.config.Setting("min-release-age"), 64)
	if err != nil || days == 0 || in.npm.Defaults.MinReleaseAge == nil {
		return time.Time{}, nil // npm passes over what is no number
	}
	const day = 24 * 60 * 60
	return time.Unix(now.Unix()-int64(days*day), 0), nil
}
