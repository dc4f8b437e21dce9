package npm

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/internal/textfile"
	"proofcell/rootfs/internal/hostbase"
	npm "proofcell/rootfs/internal/npm/client"
)

// readNPMRC returns the settings of a file of the user's own, which need not exist.
func readNPMRC(name string) (map[string]string, error) {
	content, err := readUserSettings(hostbase.ExpandHome(name))
	return launcher.ParseNPMRC(string(content), withVariables), err
}

// userClientConfig returns what the user's files for pnpm, Yarn or Bun say.
func userClientConfig(client npm.Client) (npm.Config, error) {
	var config npm.Config
	var name string
	expand := func(text string) string { return os.Expand(text, variableOrDefault) }
	switch {
	case client.Name == launcher.PNPM:
		dir := filepath.Join(hostbase.SettingDir("XDG_CONFIG_HOME", ".config"), "pnpm")
		for _, rc := range []string{"rc", "auth.ini"} {
			values, err := readNPMRC(filepath.Join(dir, rc))
			if err != nil {
				return npm.Config{}, err
			}
			layer := client.NPMRC(values)
			maps.DeleteFunc(values, func(key, _ string) bool { return !strings.HasPrefix(key, "//") })
			layer.Logins = values
			config = config.Under(layer)
		}
		if client.MayBe(">=11") {
			name = filepath.Join(dir, "config.yaml")
		}
	case client.Name == launcher.Bun:
		name = filepath.Join(hostbase.SettingDir("XDG_CONFIG_HOME", ""), ".bunfig.toml")
	case client.Classic:
		name = hostbase.InUserHome(".yarnrc")
	case client.IsBerry():
		name = hostbase.InUserHome(".yarnrc.yml")
	}
	if name == "" {
		return config, nil
	}
	text, err := readUserSettings(name)
	if err != nil {
		return npm.Config{}, err
	}
	own, err := client.UserConfig(text, expand)
	if err != nil {
		return npm.Config{}, fault.Input("read the settings in %s: %w", name, err)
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

// withVariables fills in ${NAME} and ${NAME?}. Of those that are not set only the
// second is emptied, so that a private registry does not turn into the default one.
func withVariables(s string) string {
	if !strings.Contains(s, "${") {
		return s
	}
	variable := regexp.MustCompile(`(\\*)(\$\{([^${}?]+)(\??)\})`)
	return variable.ReplaceAllStringFunc(s, func(match string) string {
		parts := variable.FindStringSubmatch(match)
		slashes, reference, name, optional := parts[1], parts[2], parts[3], parts[4] != ""
		value, set := os.LookupEnv(name)
		if len(slashes)%2 == 1 || !set && !optional {
			value = reference
		}
		return slashes[:len(slashes)/2] + value
	})
}
