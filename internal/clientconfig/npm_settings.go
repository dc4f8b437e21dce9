package clientconfig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/internal/secret"
	"proofcell/internal/words"
)

// This file reads what an entry tells npx and its like about which packages to install.

const (
	// npxHarmless are the switches that change nothing about what is installed.
	npxHarmless = `-y --yes -q --quiet -s --silent -d -dd -ddd --verbose --prefer-online --prefer-offline --ignore-existing
		--ignore-scripts --trust --foreground-scripts --dangerously-allow-all-scripts --color --progress --audit --fund
		--update-notifier --strict-ssl --engine-strict --use-system-ca --use-openssl-ca --use-bundled-ca`
	// npxHarmlessValued are the like that take a value. The user's own settings say how to reach a registry.
	npxHarmlessValued = `--loglevel --reporter --cache --store-dir --logs-dir --logs-max --allow-build --allow-scripts
		--fetch-retries --fetch-timeout --fetch-retry-mintimeout --fetch-retry-maxtimeout --maxsockets --user-agent
		--proxy --https-proxy --noproxy --ca --cafile --env-file`
	npxSwitches = `--no --bun -g --global -f --force --offline --legacy-peer-deps --strict-peer-deps --prefer-dedupe
		--install-links --optional --legacy-bundling --global-style --package-lock --shrinkwrap --include-staged`

	// unfollowedSettings change what a client installs or runs, by files or state of the host that a config may not select.
	unfollowedSettings = `userconfig globalconfig npmrc-auth-file rc-filename offline include-staged workspace workspaces
		os cpu libc call package pnpmfile global-pnpmfile extension-file plugins yarn-path registries node-options script-shell`
)

// npxGrammar lists the switches, since npx gives any other option a value.
func npxGrammar(name string) bool {
	return !strings.HasPrefix(name, "--no-") && !words.Among(name, npxHarmless) && !words.Among(name, npxSwitches)
}

var (
	// settingValue matches a date, a number, a word, or a list of packages and patterns.
	settingValue = lazy.Regexp(`^[\w@*!][\w@*!/:+.,|^ \n-]{0,1000}$`)
	scopeName    = lazy.Regexp(`^(@[\w.-]{1,200})?$`)
)

// npmSettings keeps what chooses the entry's versions and registries. In rising order of rank,
// that is the files of its working folder, its variables and the launcher's options.
func (m *mapping) npmSettings(client string, options []option) error {
	settings, err := m.workingSettings(client)
	if err != nil {
		return err
	}
	fromVariables, err := m.takeNPMVariables(client)
	if err != nil {
		return err
	}
	fromOptions, err := m.npmOptions(client, options)
	if err != nil {
		return err
	}
	settings = launcher.MergeNPMRC(launcher.MergeNPMRC(settings, fromVariables), fromOptions)

	node := &m.out.Launcher.Node
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		value := m.expandDefaults(settings[name])
		scope, isRegistry := launcher.RegistryScope(name)
		switch {
		case isRegistry && scopeName().MatchString(scope):
			address, err := publicRegistry(value)
			if err != nil {
				return err
			}
			node.Registries = with(node.Registries, scope, address)
		case isRegistry || !settingValue().MatchString(value) || secret.Shaped(value) && name != "before":
			return fmt.Errorf("the value of its %s setting %s is not plain: "+
				"write it out, or audit its package by name", client, secret.Label(name))
		default:
			node.Options = with(node.Options, name, value)
		}
	}
	return nil
}

func with(values map[string]string, key, value string) map[string]string {
	if values == nil {
		values = map[string]string{}
	}
	values[key] = value
	return values
}

// isFollowed reports whether a setting is one that the install takes from an entry.
func isFollowed(client, name string) bool {
	_, isRegistry := launcher.RegistryScope(name)
	return isRegistry || launcher.ChoosesVersions(client, name) && !words.Among(name, unfollowedSettings)
}

func errUnfollowed(what, name string) error {
	return fmt.Errorf("its %s %s may change what runs, and cannot be followed: "+
		"put that in your own settings and out of the entry, or audit its package by name", what, secret.Label(name))
}

// npmOptions returns the settings that a launcher's options give.
func (m *mapping) npmOptions(client string, options []option) (map[string]string, error) {
	settings := map[string]string{}
	for _, o := range options {
		name := strings.TrimPrefix(strings.TrimPrefix(o.name, "--"), "config.")
		value := cmp.Or(o.value, "true")
		if negated, ok := strings.CutPrefix(name, "no-"); ok {
			name = negated
			value = "false"
		}
		if name == "-f" {
			name = "force"
		}
		switch {
		case isPackageOption(o), isCallOption(o):
		case o.name == "--bun":
			m.out.Launcher.Node.OnBun = true
		case isFollowed(client, name):
			if earlier := settings[name]; earlier != "" && words.EndsIn(name, "omit include exclude excludes") {
				value = strings.TrimSuffix(earlier, "\n") + "\n" + value + "\n"
			}
			settings[name] = value
		case words.Among(o.name, npxHarmless), words.Among("--"+name, npxHarmless):
		case words.Among(o.name, "--node-options --node-arg -n") && onlyNodeSwitches(o.value):
			m.drop("npm", o, "")
		case words.Among("--"+name, npxHarmlessValued), strings.HasPrefix(name, "//"):
			m.drop("npm", o, "")
		default:
			return nil, errUnfollowed(client+" option", o.name)
		}
	}
	return settings, nil
}

// onlyNodeSwitches reports whether some options of Node load no code.
func onlyNodeSwitches(options string) bool {
	return !words.Any(options, func(option string) bool {
		name, value, _ := strings.Cut(option, "=")
		return !nodeSwitch().MatchString(name) || value != "" && !digits().MatchString(value)
	})
}

// takeNPMVariables returns the settings that the entry's variables give, and takes those variables from the server's.
func (m *mapping) takeNPMVariables(client string) (map[string]string, error) {
	var followed []string
	var others []variable
	for _, v := range m.env {
		assignment := v.name + "=" + v.value
		names := slices.Collect(maps.Keys(launcher.NodeSettings(client, []string{assignment})))
		switch {
		case len(names) > 0 && words.Among(names[0], unfollowedSettings):
			return nil, errUnfollowed("variable", v.name)
		case len(names) == 0 || !isFollowed(client, names[0]):
			others = append(others, v)
		case v.value != "${env:"+v.name+"}": // the install reads the user's own variables anyway
			followed = append(followed, assignment)
		}
	}
	m.env = others
	return launcher.NodeSettings(client, followed), nil
}
