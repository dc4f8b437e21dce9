package clientconfig

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"proofcell/internal/secret"
	"proofcell/internal/textfile"
)

// This file reads what plugins and extensions say of the servers that they bring.

// pluginMark stands for the folder of a plugin or extension, which is its config's workspace.
const pluginMark = "${pluginRoot}"

// namedFiles returns the files that a plugin's manifest gives in place of its servers.
func namedFiles(section json.RawMessage) []string {
	if name := optional[string](section); name != "" {
		return []string{name}
	}
	return optional[[]string](section)
}

// serversInFiles reads the files that a plugin's manifest names. They lie in the plugin, and name no further ones.
func serversInFiles(names []string, in scope) ([]server, error) {
	var servers []server
	in.isManifest = false
	for _, name := range names {
		text, err := readInside(realPath(in.workspace), strings.TrimPrefix(name, "${CLAUDE_PLUGIN_ROOT}"))
		if err == nil && text == nil {
			return nil, fmt.Errorf("its file of servers, %s, is not in the plugin's folder", secret.Label(filepath.Base(name)))
		}
		if err != nil {
			return nil, err
		}
		in.included = secret.Label(filepath.Base(name))
		found, err := parseJSON(text, in)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", secret.Label(filepath.Base(name)), err)
		}
		if servers = append(servers, found...); len(servers) > maxServers {
			break
		}
	}
	return servers, nil
}

// bundleServer returns the server of an unpacked MCP bundle's manifest, as Claude Desktop keeps its extensions.
func bundleServer(manifest object, in scope) []server {
	config := objectOf(manifest.get("server")).get("mcp_config")
	if config == nil {
		return nil
	}
	in.inputs = map[string]input{}
	for _, m := range objectOf(manifest.get("user_config")) {
		setting := objectOf(m.value)
		value := input{Default: optional[scalar](setting.get("default")), IsSecret: optional[scalar](setting.get("sensitive"))}
		switch kind := optional[string](setting.get("type")); kind {
		case "directory":
			value.Default = dirMark
		case "file":
			value.Format = "filepath"
		default:
			value.Format = kind
		}
		in.inputs[m.name] = value
	}
	return []server{declaration{name: optional[string](manifest.get("name")), settings: config, scope: in.within("server", "mcp_config")}}
}

// pluginConfigs returns the files that may declare the servers of the plugins in Claude Code's list of installed ones.
func pluginConfigs(list string) []string {
	var installed struct{ Plugins object }
	text, err := textfile.Read(list, maxFileSize)
	if err != nil || textfile.JSON(text, &installed) != nil {
		return []string{list} // reading it as a config gives the error, or no server
	}
	var files []string
	for _, plugin := range installed.Plugins {
		// The older form has one installation for a plugin, and the newer a list.
		for _, installation := range append(optional[[]object](plugin.value), objectOf(plugin.value)) {
			root := optional[string](installation.get("installPath"))
			if !filepath.IsAbs(root) {
				continue
			}
			manifest := filepath.Join(root, ".claude-plugin", "plugin.json")
			files = append(files, manifest)
			if text, _ := textfile.Read(manifest, maxNodeFile); !strings.Contains(string(text), `.mcp.json"`) {
				files = append(files, filepath.Join(root, ".mcp.json"))
			}
		}
	}
	return files
}
