package client

import (
	"maps"
	"slices"
	"strings"

	"proofcell/internal/launcher"
)

// An Install is one run of a client in a cell, with install scripts turned off.
type Install struct {
	Client   Client
	Config   Config
	Registry string // the address of the proxy, which is the cell's only way out
	Dev      bool   // whether development dependencies are installed too
	// Hooks lets the client run the project's code as it resolves versions.
	Hooks bool
	// Workspace, if not empty, is the folder of the one workspace that is wanted, with those that it needs.
	Workspace string
}

// Waiting and retrying are the proxy's: if a client gave up first, a stalled registry would pass for a failed build.
const patience = "86400000" // milliseconds

// Args returns the client's arguments.
func (i Install) Args() []string {
	switch {
	case i.Client.Name == launcher.NPM:
		return i.npmArgs()
	case i.Client.Name == launcher.PNPM:
		return i.pnpmArgs()
	case i.Client.Name == launcher.Bun:
		return i.bunArgs()
	case i.Client.Classic:
		return i.classicArgs()
	case !i.Client.MayBe(">=3"):
		return []string{"install", "--skip-builds"}
	}
	return []string{"install", "--mode=skip-build"}
}

func (i Install) npmArgs() []string {
	// Some versions run a linked package's prepare script in spite of --ignore-scripts.
	args := []string{"install", "--no-save", "--script-shell=true"}
	if !i.Hooks {
		args = append(args, "--ignore-scripts")
	}
	omitted := i.Config.List("omit")
	if i.Config.Setting("optional") == "false" {
		omitted = append(omitted, "optional")
	}
	for _, kind := range []string{"optional", "peer"} {
		if slices.Contains(omitted, kind) && !slices.Contains(i.Config.List("include"), kind) {
			args = append(args, "--omit="+kind)
		}
	}
	if i.Dev {
		return append(args, "--include=dev")
	}
	return append(args, "--omit=dev")
}

func (i Install) pnpmArgs() []string {
	args := []string{"install", "--ignore-scripts", "--no-frozen-lockfile", "--reporter=append-only"}
	if !i.Hooks {
		args = append(args, "--ignore-pnpmfile")
	}
	if !i.Dev {
		args = append(args, "--prod")
	}
	if i.Workspace != "" {
		args = append(args, "--filter={"+i.Workspace+"}...", "--filter={.}")
	}
	for _, name := range slices.Sorted(maps.Keys(i.Config.options)) {
		for _, value := range items(i.Config.options[name]) {
			args = append(args, "--config."+name+"="+value)
		}
	}
	return args
}

func (i Install) bunArgs() []string {
	args := []string{"install", "--ignore-scripts", "--no-progress", "--backend=copyfile", "--registry=" + i.Registry}
	if !i.Dev {
		args = append(args, "--omit=dev")
	}
	for _, name := range slices.Sorted(maps.Keys(i.Config.options)) {
		args = append(args, "--"+name+"="+strings.Join(items(i.Config.options[name]), ","))
	}
	return args
}

func (i Install) classicArgs() []string {
	args := []string{
		"install", "--ignore-scripts", "--ignore-engines", "--non-interactive", "--no-progress", "--disable-pnp",
		"--registry=" + i.Registry, "--network-timeout=" + patience,
	}
	if i.Config.Setting("ignore-optional") == "true" {
		args = append(args, "--ignore-optional")
	}
	if !i.Dev {
		args = append(args, "--production")
	}
	return args
}

// Env returns the client's variables. With them it asks the proxy for every host, so that a refused one can be named.
func (i Install) Env() []string {
	settings := []string{
		"registry=" + i.Registry + "/", "https_proxy=" + i.Registry, "fetch_retries=0", "fetch_timeout=" + patience,
	}
	env := i.Client.Env(settings...)
	if i.Client.Name == launcher.PNPM {
		// Version 11 would ask the proxy for a tunnel to the proxy.
		env = append(env, "pnpm_config_no_proxy=127.0.0.1")
	}
	if i.Client.IsBerry() {
		env = append(env, "YARN_NPM_REGISTRY_SERVER="+i.Registry, "YARN_HTTPS_PROXY="+i.Registry,
			"YARN_UNSAFE_HTTP_WHITELIST=127.0.0.1", "YARN_HTTP_RETRY=0", "YARN_HTTP_TIMEOUT="+patience)
		for _, name := range slices.Sorted(maps.Keys(i.Config.options)) {
			variable := "YARN_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
			env = append(env, variable+"="+strings.Join(items(i.Config.options[name]), ","))
		}
	}
	return env
}

// Env returns the variables that every run of a client in a cell has, with more of npm's settings as K=V.
// They keep it from calling home, from fetching another version of itself, and from writing outside the app.
func (c Client) Env(more ...string) []string {
	settings := slices.Concat([]string{
		"cache=/tmp/npm", "logs_max=0", "audit=false", "fund=false", "update_notifier=false", "progress=false",
		"loglevel=error",
	}, more)
	switch {
	case c.Name == launcher.PNPM:
		settings = append(settings, "store_dir=/tmp/pnpm/store", "cache_dir=/tmp/pnpm/cache", "state_dir=/tmp/pnpm/state",
			"package_import_method=copy", "confirm_modules_purge=false", "verify_deps_before_run=false",
			"manage_package_manager_versions=false", "package_manager_strict=false", "pm_on_fail=ignore",
			"engine_strict=false", "trust_lockfile=true")
		// A wrapper would name the interpreter of a program that an install script has yet to replace.
		settings = append(settings, "prefer_symlinked_executables=true")
		return slices.Concat(prefixed("npm_config_", settings), prefixed("pnpm_config_", settings))
	case c.Name == launcher.Bun:
		return append(prefixed("npm_config_", settings), "BUN_INSTALL_CACHE_DIR=/tmp/bun", "DO_NOT_TRACK=1")
	case c.Classic:
		return append(prefixed("npm_config_", settings), "YARN_IGNORE_PATH=1", "YARN_CACHE_FOLDER=/tmp/yarn",
			"YARN_DISABLE_SELF_UPDATE_CHECK=true", "YARN_IGNORE_ENGINES=true", "SKIP_YARN_COREPACK_CHECK=1")
	case c.IsBerry():
		// The node-modules linker installs the same versions as Plug'n'Play, in a form that Node alone can run.
		return append(prefixed("npm_config_", settings), "YARN_IGNORE_PATH=1", "YARN_GLOBAL_FOLDER=/tmp/yarn",
			"YARN_NODE_LINKER=node-modules", "YARN_NM_MODE=classic", "YARN_ENABLE_TELEMETRY=0",
			"YARN_ENABLE_IMMUTABLE_INSTALLS=0", "YARN_ENABLE_STRICT_SETTINGS=0")
	}
	return prefixed("npm_config_", settings)
}

func prefixed(prefix string, settings []string) []string {
	var env []string
	for _, setting := range settings {
		env = append(env, prefix+setting)
	}
	return env
}

// Bookkeeping is what clients write beside the packages: their own state, with times in it.
var Bookkeeping = []string{
	"node_modules/.modules.yaml", "node_modules/.pnpm-workspace-state.json", "node_modules/.pnpm-workspace-state-v1.json",
	".yarn/cache", ".yarn/install-state.gz", ".yarn/build-state.yml",
}
