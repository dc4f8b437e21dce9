package client

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"gopkg.in/yaml.v3"

	"proofcell/internal/launcher"
)

// The files of the clients' settings, in a project's top folder.
const (
	PNPMWorkspace = "pnpm-workspace.yaml"

	npmRC     = ".npmrc"
	classicRC = ".yarnrc"
	berryRC   = ".yarnrc.yml"
	bunfig    = "bunfig.toml"
)

// MaxSettings bounds each of a project's SettingsFiles.
const MaxSettings = 256 << 10

// SettingsFiles are all the files from which some client takes settings. No client in a cell gets them as they are.
var SettingsFiles = []string{npmRC, classicRC, berryRC, bunfig, PNPMWorkspace}

// The code that a client loads from a project as it resolves versions.
var (
	pnpmHooks = []string{".pnpmfile.cjs", ".pnpmfile.mjs", "pnpmfile.js"}
	npmHooks  = []string{".npm-extension.cjs", ".npm-extension.mjs"}
)

// Hooks returns the names of the files that some client loads from a project.
func Hooks() []string { return slices.Concat(pnpmHooks, npmHooks) }

// A Config is what one or more sources of settings say to one client. Only what chooses versions is
// passed on to the client: never a registry, a login or a path of the host.
type Config struct {
	// Registries are addresses by "@scope", and by "" for all other packages.
	Registries map[string]string
	// Logins are named as in an .npmrc. They are kept from the user's own files alone.
	Logins map[string]string

	// GlobalHooks says that pnpm is told to load a file of the host.
	GlobalHooks bool

	npmrc   map[string]string
	options map[string]string // from variables and a command line, which outrank every file
	yaml    []yamlSetting     // of pnpm or Yarn
	toml    map[string]any    // the install table of Bun
	hooks   bool              // whether pnpm is told to load code
}

// Under returns the settings of two sources, of which the second outranks c.
func (c Config) Under(higher Config) Config {
	overridden := func(s yamlSetting) bool {
		return slices.ContainsFunc(higher.yaml, func(other yamlSetting) bool { return other.key.Value == s.key.Value })
	}
	return Config{
		Registries:  merged(c.Registries, higher.Registries),
		Logins:      merged(c.Logins, higher.Logins),
		GlobalHooks: c.GlobalHooks || higher.GlobalHooks,
		npmrc:       launcher.MergeNPMRC(c.npmrc, higher.npmrc),
		options:     launcher.MergeNPMRC(c.options, higher.options),
		yaml:        append(slices.DeleteFunc(slices.Clone(c.yaml), overridden), higher.yaml...),
		toml:        merged(c.toml, higher.toml),
		hooks:       c.hooks || higher.hooks,
	}
}

func merged[V any](lower, higher map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, lower)
	maps.Copy(all, higher)
	return all
}

// Setting returns the value that an .npmrc, a variable or an option gives to a setting.
func (c Config) Setting(name string) string { return launcher.MergeNPMRC(c.npmrc, c.options)[name] }

// List returns the items of a setting.
func (c Config) List(name string) []string { return items(c.Setting(name)) }

func items(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == ',' || r == ' ' })
}

// Options returns what variables or a command line say to a client.
func Options(client string, settings map[string]string) Config {
	c := fromNPMRC(client, settings)
	return Config{Registries: c.Registries, GlobalHooks: c.GlobalHooks, options: c.npmrc}
}

// NPMRC returns what settings in the form of an .npmrc say to a client.
func (c Client) NPMRC(settings map[string]string) Config {
	if c.IsBerry() {
		return Config{}
	}
	return fromNPMRC(c.Name, settings)
}

func fromNPMRC(client string, settings map[string]string) Config {
	c := Config{Registries: map[string]string{}, npmrc: map[string]string{}}
	c.GlobalHooks = client == launcher.PNPM && settings["global-pnpmfile"] != ""
	for name, value := range settings {
		if scope, ok := launcher.RegistryScope(name); ok {
			c.Registries[scope] = value
		} else if launcher.ChoosesVersions(client, name) {
			c.npmrc[name] = value
		}
	}
	return c
}

func (p Project) npmrc() map[string]string {
	return launcher.ParseNPMRC(string(p.Texts[npmRC]), launcher.Verbatim)
}

// ProjectConfig returns what a project's own files say to its client.
func (c Client) ProjectConfig(p Project) (Config, error) {
	config := c.NPMRC(p.npmrc())
	name := c.settingsFile()
	if name == "" {
		return config, nil
	}
	own, err := c.parseSettings(p.Texts[name], launcher.Verbatim)
	if err != nil {
		return Config{}, fmt.Errorf("read %s: %w", name, err)
	}
	own.Logins = nil
	return config.Under(own), nil
}

// UserConfig returns what the user's own file for a client says, with each address and login passed through expand.
func (c Client) UserConfig(text []byte, expand func(string) string) (Config, error) {
	config, err := c.parseSettings(text, expand)
	// These name files of the host.
	config.yaml = slices.DeleteFunc(config.yaml, func(s yamlSetting) bool {
		key := s.key.Value
		isVersionSetting := launcher.ChoosesVersions(c.Name, launcher.OptionName(key)) || key == "packageExtensions"
		return !isVersionSetting || key == "pnpmfile"
	})
	config.hooks = false
	return config, err
}

// settingsFile returns the name of the client's own file in a project, which it reads beside any .npmrc.
func (c Client) settingsFile() string {
	if c.Classic {
		return classicRC
	}
	return map[string]string{launcher.PNPM: PNPMWorkspace, launcher.Yarn: berryRC, launcher.Bun: bunfig}[c.Name]
}

func (c Client) parseSettings(text []byte, expand func(string) string) (Config, error) {
	switch {
	case c.Classic:
		return fromNPMRC(c.Name, parseYarnRC(text)), nil
	case c.Name == launcher.Yarn:
		return parseBerryRC(text, expand)
	case c.Name == launcher.PNPM:
		return parsePNPMSettings(text, expand)
	}
	return parseBunfig(text, expand)
}

// Files returns, by name, the files that give a client in a cell its settings.
func (c Client) Files(config Config, p Project) (map[string][]byte, error) {
	files := map[string][]byte{npmRC: writeNPMRC(launcher.MergeNPMRC(config.npmrc, config.options))}
	var err error
	switch {
	case len(config.yaml) > 0:
		files[c.settingsFile()], err = yaml.Marshal(yamlMapping(config.yaml))
	case c.Name == launcher.Bun:
		// The other tables are for the project's build.
		tables := map[string]any{}
		_ = toml.Unmarshal(p.Texts[bunfig], &tables) // ProjectConfig reports a broken file
		tables["install"] = config.toml
		files[bunfig], err = toml.Marshal(tables)
	}
	return files, err
}

func writeNPMRC(settings map[string]string) []byte {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		values := []string{settings[name]}
		if strings.Contains(settings[name], "\n") {
			values = items(settings[name])
			name += "[]"
		}
		for _, value := range values {
			quoted, _ := json.Marshal(value) // of a text, which cannot fail
			text = fmt.Appendf(text, "%s=%s\n", name, quoted)
		}
	}
	return text
}

// Fingerprint tells one set of the settings that a client is given from another.
func (c Config) Fingerprint() string {
	own, _ := yaml.Marshal(yamlMapping(c.yaml)) // Files reports a failure
	return fmt.Sprintf("%q %q %q %v", c.npmrc, c.options, own, c.toml)
}

// RunsCode reports whether the client may run code of the project or its dependencies even with scripts turned off.
func (c Client) RunsCode(config Config, p Project) bool {
	switch c.Name {
	case launcher.NPM:
		return config.Setting("extension-file") != "" || slices.ContainsFunc(npmHooks, p.has)
	case launcher.PNPM:
		var settings struct{ ConfigDependencies json.RawMessage }
		_ = json.Unmarshal(p.manifest().PNPM, &settings) // absent in most projects
		configured := config.hooks || config.Setting("pnpmfile") != "" || settings.ConfigDependencies != nil
		return configured || slices.ContainsFunc(pnpmHooks, p.has)
	case launcher.Yarn:
		// From Yarn 2 on there are plugins, and a dependency at any depth can be made by a script.
		return !c.Classic || c.Script != ""
	}
	return false
}
