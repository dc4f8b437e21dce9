// Package userconfig reads the user's own settings for npm, pnpm, Yarn and Bun, on the host.
package userconfig

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"proofcell/internal/cache"
	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/internal/textfile"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
)

// NPM is what the user has told the host's npm, which the other clients read too.
type NPM struct {
	Defaults Defaults
	Prefix   string // under which it installs global packages
	// Values are the settings, named as in an .npmrc. They hold logins.
	Values map[string]string
}

// Defaults are what the host's npm uses when the user has set nothing.
type Defaults struct {
	Registry string `json:"registry"`
	Prefix   string `json:"prefix"`
	Version  string `json:"npm-version"`
	// These are absent if it is too old to know them.
	MinReleaseAge        json.RawMessage `json:"min-release-age,omitempty"`
	MinReleaseAgeExclude json.RawMessage `json:"min-release-age-exclude,omitempty"`
}

// ReadNPM merges npm's settings: the variables over the user's file, that over the global file,
// and that over the defaults.
func ReadNPM(ctx context.Context, store *cache.Store) (NPM, error) {
	defaults, err := askDefaults(ctx, store)
	if err != nil {
		return NPM{}, err
	}
	variables := launcher.NodeSettings(launcher.NPM, os.Environ())
	for name, value := range variables {
		variables[name] = withVariables(value)
	}
	user, err := readNPMRC(cmp.Or(variables["userconfig"], hostbase.InUserHome(".npmrc")))
	if err != nil {
		return NPM{}, err
	}
	user = launcher.MergeNPMRC(user, variables)
	prefix := cmp.Or(user["prefix"], defaults.Prefix)
	global, err := readNPMRC(cmp.Or(user["globalconfig"], filepath.Join(prefix, "etc/npmrc")))
	values := launcher.MergeNPMRC(global, user)
	values["registry"] = cmp.Or(values["registry"], defaults.Registry)
	prefix = hostbase.ExpandHome(cmp.Or(values["prefix"], prefix))
	return NPM{Defaults: defaults, Prefix: prefix, Values: values}, err
}

// askDefaults asks the host's npm. Only its defaults are cached, since all else may hold a secret.
func askDefaults(ctx context.Context, store *cache.Store) (Defaults, error) {
	node, err := hostbase.Node.Choose(ctx, store, hostbase.Node.Candidates(), "")
	if err != nil {
		return Defaults{}, err
	}
	dir, _, err := hostbase.FindNPM(node)
	if err != nil {
		return Defaults{}, err
	}
	files := part.Stamp(filepath.Join(dir, "package.json"), filepath.Join(dir, "npmrc"))
	key := []string{"npm's defaults", string(node.Stamp), files, os.Getenv("PREFIX")}
	return part.Remember(ctx, store, "the defaults of npm", key, func() (defaults Defaults, err error) {
		empty, err := store.Scratch()
		if err != nil {
			return defaults, err
		}
		defer func() { _ = empty.Close() }()
		variables := hostbase.HostEnvironment("NPM_CONFIG_", "NODE_OPTIONS=")
		err = hostbase.AskHost(ctx, &defaults, variables, node.Exe, filepath.Join(dir, hostbase.NPMScript),
			"config", "list", "--json", "--global", "--no-update-notifier", "--cache="+empty.Dir,
			"--userconfig="+filepath.Join(empty.Dir, "user"), "--globalconfig="+filepath.Join(empty.Dir, "global"))
		return defaults, err
	})
}

// readNPMRC returns the settings of a file of the user's own, which need not exist.
func readNPMRC(name string) (map[string]string, error) {
	content, err := readUserSettings(hostbase.ExpandHome(name))
	return launcher.ParseNPMRC(string(content), withVariables), err
}

// A Client is what the user has told one package client.
type Client struct {
	Files     client.Config // which a project's files outrank
	Variables client.Config // which outrank those
	// Values are npm's, with this client's own registries and logins.
	Values map[string]string
}

// For adds to npm's settings those in a client's own files and variables.
func (n NPM) For(c client.Client) (Client, error) {
	own, err := readClientFiles(c)
	if err != nil {
		return Client{}, err
	}
	files := c.NPMRC(n.Values).Under(own)
	variables := client.Options(c.Name, launcher.NodeSettings(c.Name, os.Environ()))
	values := maps.Clone(n.Values)
	maps.Copy(values, own.Logins)
	for scope, address := range files.Under(variables).Registries {
		values[strings.TrimPrefix(scope+":registry", ":")] = withVariables(address)
	}
	// The token goes to no registry but one that Yarn's own settings name.
	_, place, named := strings.Cut(own.Under(variables).Registries[""], "//")
	token := os.Getenv("YARN_NPM_AUTH_TOKEN")
	if token != "" && named && c.IsBerry() {
		values["//"+strings.TrimSuffix(place, "/")+"/:_authToken"] = token
	}
	return Client{Files: files, Variables: variables, Values: values}, nil
}

// readClientFiles returns what the user's files for pnpm, Yarn or Bun say.
func readClientFiles(c client.Client) (config client.Config, err error) {
	var name string
	switch {
	case c.Name == launcher.PNPM:
		dir := filepath.Join(hostbase.SettingDir("XDG_CONFIG_HOME", ".config"), "pnpm")
		for _, rc := range []string{"rc", "auth.ini"} {
			values, err := readNPMRC(filepath.Join(dir, rc))
			if err != nil {
				return config, err
			}
			layer := c.NPMRC(values)
			maps.DeleteFunc(values, func(key, _ string) bool { return !strings.HasPrefix(key, "//") })
			layer.Logins = values
			config = config.Under(layer)
		}
		if c.MayBe(">=11") {
			name = filepath.Join(dir, "config.yaml")
		}
	case c.Name == launcher.Bun:
		name = filepath.Join(hostbase.SettingDir("XDG_CONFIG_HOME", ""), ".bunfig.toml")
	case c.Classic:
		name = hostbase.InUserHome(".yarnrc")
	case c.IsBerry():
		name = hostbase.InUserHome(".yarnrc.yml")
	}
	if name == "" {
		return config, nil
	}
	text, err := readUserSettings(name)
	if err != nil {
		return config, err
	}
	own, err := c.UserConfig(text, func(text string) string { return os.Expand(text, variableOrDefault) })
	if err != nil {
		return config, fault.Input("read the settings in %s: %w", name, err)
	}
	return config.Under(own), nil
}

// variableOrDefault returns the value of NAME, NAME-DEFAULT or NAME:-DEFAULT.
// A variable that is not set stays a reference, so that a private registry does not turn into the default one.
func variableOrDefault(reference string) string {
	name, fallback, hasDefault := strings.Cut(reference, "-")
	if value := os.Getenv(strings.TrimSuffix(name, ":")); value != "" {
		return value
	}
	if hasDefault {
		return fallback
	}
	return "$" + reference
}

// readUserSettings returns the text of a package client's file, or nothing if there is none.
func readUserSettings(name string) ([]byte, error) {
	content, err := os.ReadFile(name)
	if err == nil {
		content, err = textfile.Decode(content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the settings in %s: %w", name, err)
	}
	return content, nil
}

// variableReference has the groups backslashes, reference, name and question mark.
var variableReference = lazy.Regexp(`(\\*)(\$\{([^${}?]+)(\??)\})`)

// withVariables fills in ${NAME} and ${NAME?}. Of those that are not set only the
// second is emptied, so that a private registry does not turn into the default one.
func withVariables(s string) string {
	return variableReference().ReplaceAllStringFunc(s, func(match string) string {
		groups := variableReference().FindStringSubmatch(match)
		slashes := groups[1]
		isOptional := groups[4] != ""
		value, isSet := os.LookupEnv(groups[3])
		if len(slashes)%2 == 1 || !isSet && !isOptional {
			value = groups[2]
		}
		return slashes[:len(slashes)/2] + value
	})
}
