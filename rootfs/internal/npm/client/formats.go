package client

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"gopkg.in/yaml.v3"

	"proofcell/internal/lazy"
)

// This file reads the clients' own formats of settings. A parser's error may quote
// the text, which can hold a login, so of such an error only the line is kept.

// A yamlSetting is one top-level entry of a YAML file. It stays a node, so that "1.10" stays what it is.
type yamlSetting struct{ key, value *yaml.Node }

func yamlMapping(settings []yamlSetting) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, s := range settings {
		mapping.Content = append(mapping.Content, s.key, s.value)
	}
	return mapping
}

var lineNumber = lazy.Regexp(`line \d+`)

func malformed(format string, err error) error {
	place := cmp.Or(lineNumber().FindString(err.Error()), "its top")
	return fmt.Errorf("it is not valid %s for these settings, at %s", format, place)
}

// parseYAML decodes a file into fields, and returns the entries that keep holds for, less their comments.
func parseYAML(text []byte, fields any, keep func(key string) bool) ([]yamlSetting, error) {
	var document yaml.Node
	err := yaml.Unmarshal(text, &document)
	if err == nil && len(document.Content) > 0 {
		err = document.Decode(fields)
	}
	if err != nil {
		return nil, malformed("YAML", err)
	}
	var settings []yamlSetting
	for _, mapping := range document.Content {
		dropComments(mapping)
		for pair := range slices.Chunk(mapping.Content, 2) {
			if len(pair) == 2 && keep(pair[0].Value) {
				settings = append(settings, yamlSetting{pair[0], pair[1]})
			}
		}
	}
	return settings, nil
}

func dropComments(node *yaml.Node) {
	node.HeadComment = ""
	node.LineComment = ""
	node.FootComment = ""
	for _, child := range node.Content {
		dropComments(child)
	}
}

// A source is a registry and the login for it.
type source struct {
	address string
	token   string
	ident   string // NAME:PASSWORD, or that in base64
}

// addSource notes a source as the registry of a scope, which may lack its "@".
func (c *Config) addSource(scope string, s source) {
	if s.address == "" {
		return
	}
	if scope != "" {
		scope = "@" + strings.TrimPrefix(scope, "@")
	}
	c.Registries = merged(c.Registries, map[string]string{scope: s.address})
	c.addLogin(s)
}

func (c *Config) addLogin(s source) {
	_, place, found := strings.Cut(s.address, "//")
	if !found {
		return
	}
	if c.Logins == nil {
		c.Logins = map[string]string{}
	}
	prefix := "//" + strings.TrimSuffix(place, "/") + "/:"
	switch {
	case s.token != "":
		c.Logins[prefix+"_authToken"] = s.token
	case strings.Contains(s.ident, ":"):
		c.Logins[prefix+"_auth"] = base64.StdEncoding.EncodeToString([]byte(s.ident))
	case s.ident != "":
		c.Logins[prefix+"_auth"] = s.ident
	}
}

var yarnRCLine = lazy.Regexp(`(?m)^"?([^\s"#]+?)"?:?[ \t]+"?([^"\r\n]*?)"?[ \t]*\r?$`)

// parseYarnRC returns the settings of Yarn 1, among them the options that it adds to an install.
func parseYarnRC(text []byte) map[string]string {
	settings := map[string]string{}
	for _, line := range yarnRCLine().FindAllStringSubmatch(string(text), -1) {
		name := strings.TrimPrefix(strings.TrimPrefix(line[1], "--"), "install.")
		settings[name] = line[2]
	}
	return settings
}

// berrySettings are what Yarn 2 and later are given of a .yarnrc.yml.
var berrySettings = []string{
	"packageExtensions", "catalog", "catalogs", "enableTransparentWorkspaces", "defaultProtocol", "npmMinimalAgeGate",
	"npmPreapprovedPackages", "approvedGitRepositories", "enableScripts", "nmHoistingLimits", "nmSelfReferences",
	"compressionLevel", "enableGlobalCache", "checksumBehavior", "cacheMigrationMode", "lockfileFilename",
}

type berrySource struct {
	Server string `yaml:"npmRegistryServer"`
	Token  string `yaml:"npmAuthToken"`
	Ident  string `yaml:"npmAuthIdent"`
}

func (s berrySource) expanded(expand func(string) string) source {
	return source{expand(s.Server), expand(s.Token), expand(s.Ident)}
}

// A berryPlugin is the path of a plugin, without the address that it came from.
type berryPlugin string

func (p *berryPlugin) UnmarshalYAML(node *yaml.Node) error {
	entry := struct{ Path string }{node.Value}
	if node.Kind == yaml.MappingNode {
		if err := node.Decode(&entry); err != nil {
			return err
		}
	}
	*p = berryPlugin(entry.Path)
	return nil
}

func parseBerryRC(text []byte, expand func(string) string) (config Config, err error) {
	var file struct {
		Default     berrySource            `yaml:",inline"`
		Scopes      map[string]berrySource `yaml:"npmScopes"`
		Registries  map[string]berrySource `yaml:"npmRegistries"`
		Plugins     []berryPlugin
		CacheFolder string `yaml:"cacheFolder"`
	}
	config.yaml, err = parseYAML(text, &file, func(key string) bool { return slices.Contains(berrySettings, key) })
	if err != nil {
		return Config{}, err
	}
	config.addSource("", file.Default.expanded(expand))
	for address, s := range file.Registries {
		s.Server = address
		config.addLogin(s.expanded(expand))
	}
	for _, scope := range slices.Sorted(maps.Keys(file.Scopes)) {
		config.addSource(scope, file.Scopes[scope].expanded(expand))
	}
	if len(file.Plugins) > 0 {
		err = config.addYAML("plugins", file.Plugins)
	}
	// A project may keep its packages in its repository, and then those are what it runs.
	if folder := path.Clean(file.CacheFolder); folder != "." && fs.ValidPath(folder) {
		err = errors.Join(err, config.addYAML("cacheFolder", folder))
	}
	return config, err
}

func (c *Config) addYAML(key string, value any) error {
	s := yamlSetting{&yaml.Node{Kind: yaml.ScalarNode, Value: key}, new(yaml.Node)}
	c.yaml = append(c.yaml, s)
	return s.value.Encode(value)
}

// pnpmWithheld are what pnpm is not given of a pnpm-workspace.yaml: they name places,
// programs or other machines. All else is kept, since pnpm gains settings with each release.
var pnpmWithheld = lazy.Regexp(`(?i)registr|proxy|^_auth|pnpr|^<<$|^(store|virtualStore|cache|state|modules)Dir$|` +
	`^(enableGlobalVirtualStore|useNodeVersion|nodeOptions|scriptShell|supportedArchitectures|offline)$`)

// A pnpmRoute is a value of pnpm's registries: the address of a scope, or the scopes of an address.
type pnpmRoute struct {
	address string
	scopes  []string
}

func (r *pnpmRoute) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		r.address = node.Value
		return nil
	}
	var entry struct{ Scopes []string }
	err := node.Decode(&entry)
	r.scopes = entry.Scopes
	return err
}

func parsePNPMSettings(text []byte, expand func(string) string) (config Config, err error) {
	var file struct {
		Registry           string
		Registries         map[string]pnpmRoute
		Pnpmfile           yaml.Node
		GlobalPnpmfile     string    `yaml:"globalPnpmfile"`
		ConfigDependencies yaml.Node `yaml:"configDependencies"`
	}
	config.yaml, err = parseYAML(text, &file, func(key string) bool { return !pnpmWithheld().MatchString(key) })
	if err != nil {
		return Config{}, err
	}
	config.GlobalHooks = file.GlobalPnpmfile != ""
	config.hooks = !file.Pnpmfile.IsZero() || !file.ConfigDependencies.IsZero()
	config.addSource("", source{address: expand(file.Registry)})
	add := func(scope, address string) {
		if scope == "default" || scope == "@" {
			scope = ""
		}
		config.addSource(scope, source{address: expand(address)})
	}
	for _, key := range slices.Sorted(maps.Keys(file.Registries)) {
		add(key, file.Registries[key].address)
		for _, scope := range file.Registries[key].scopes {
			add(scope, key)
		}
	}
	return config, nil
}

// bunSettings are what Bun is given of the install table of a bunfig.toml.
var bunSettings = []string{
	"optional", "peer", "linker", "linkWorkspacePackages", "hoist", "hoistPattern", "publicHoistPattern",
	"minimumReleaseAge", "minimumReleaseAgeExcludes",
}

func parseBunfig(text []byte, expand func(string) string) (Config, error) {
	var file struct{ Install map[string]any }
	if err := toml.Unmarshal(text, &file); err != nil {
		return Config{}, malformed("TOML", err)
	}
	var config Config
	config.addSource("", bunSource(file.Install["registry"], expand))
	scopes, _ := file.Install["scopes"].(map[string]any)
	for _, scope := range slices.Sorted(maps.Keys(scopes)) {
		config.addSource(scope, bunSource(scopes[scope], expand))
	}
	config.toml = file.Install
	maps.DeleteFunc(config.toml, func(key string, _ any) bool { return !slices.Contains(bunSettings, key) })
	return config, nil
}

// bunSource reads an address, or a table that has one.
func bunSource(value any, expand func(string) string) source {
	table, isTable := value.(map[string]any)
	if !isTable {
		table = map[string]any{"url": value}
	}
	field := func(name string) string {
		text, _ := table[name].(string)
		return expand(text)
	}
	s := source{address: field("url"), token: field("token")}
	if field("username") != "" {
		s.ident = field("username") + ":" + field("password")
	}
	return s
}
