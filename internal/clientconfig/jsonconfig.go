package clientconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"proofcell/internal/textfile"
	"proofcell/internal/words"
)

// parseJSON finds the servers in any client's JSON, a server.json, or a page of
// a registry's listing. It may overwrite the text.
func parseJSON(text []byte, in scope) ([]server, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	raw, err := textfile.StandardJSON(text)
	if err != nil {
		return nil, err
	}
	root := objectOf(raw)
	servers, err := serversIn(root, in, maxSectionDepth)
	switch {
	case err != nil || len(servers) > 0:
		return servers, err
	case isServerJSON(root):
		return []server{listing(raw)}, nil
	case isBareTable(root):
		return declarations(root, in, nil), nil
	}
	return bundleServer(root, in), nil
}

// maxSectionDepth reaches a dev container's customizations.vscode.settings.mcp.servers.
const maxSectionDepth = 4

// serversIn finds the servers in a file's top level, or in a section that is at most depth levels further down.
func serversIn(parent object, in scope, depth int) ([]server, error) {
	var servers []server
	in.inputs = inputsOf(parent, in.inputs)
	disabled := disabledIn(parent)
	for _, m := range parent {
		var found []server
		var err error
		switch {
		case words.Among(m.name, "mcpServers servers context_servers mcp_servers modelContextProtocolServers"),
			words.EndsIn(m.name, "mcp.servers .mcpservers"):
			found, err = serversInTable(m, in.within(m.name), disabled)
		case m.name == "projects":
			found = serversOfProjects(objectOf(m.value), in.within(m.name))
		case words.Among(m.name, "mcp extensions"): // OpenCode, Crush and goose mix servers with other settings
			table := slices.DeleteFunc(objectOf(m.value), func(s member) bool { return !startsServer(s.value) })
			found = declarations(table, in.within(m.name), disabled)
		}
		isSection := words.Among(m.name, "mcp customizations vscode settings experimental augment.advanced")
		if isSection && len(found) == 0 && depth > 0 {
			found, err = serversIn(objectOf(m.value), in.within(m.name), depth-1)
		}
		if err != nil {
			return nil, err
		}
		servers = append(servers, found...)
	}
	return servers, nil
}

// serversInTable reads a section that holds servers and nothing else: by their names, or as a list.
func serversInTable(section member, in scope, disabled func(string) bool) ([]server, error) {
	var table object
	if json.Unmarshal(section.value, &table) == nil {
		return declarations(table, in, disabled), nil
	}
	if files := namedFiles(section.value); in.isManifest && len(files) > 0 {
		return serversInFiles(files, in)
	}
	rows := optional[[]json.RawMessage](section.value)
	if rows == nil {
		return nil, fmt.Errorf("%q must be an object that maps each server's name to its settings", section.name)
	}
	var servers []server
	for i, row := range rows {
		if section.name == "servers" && !startsServer(row) {
			servers = append(servers, listing(row))
			continue
		}
		settings := objectOf(row)
		name := cmp.Or(optional[string](settings.get("name")), optional[string](settings.get("uses")))
		servers = append(servers, declaration{name: name, settings: row, scope: in.within(strconv.Itoa(i)), disabled: disabled(name)})
	}
	return servers, nil
}

// serversOfProjects reads the servers that Claude Code keeps for single folders.
func serversOfProjects(projects object, in scope) []server {
	var servers []server
	for _, p := range projects {
		project := objectOf(p.value)
		// Only the user's own file, in their home, speaks for other folders.
		folder := scope{workspace: p.name, foreign: !isHome(in.workspace), included: in.included, section: in.section}
		folder = folder.within(p.name, "mcpServers")
		servers = append(servers, declarations(objectOf(project.get("mcpServers")), folder, disabledIn(project))...)
	}
	return servers
}

// isBareTable reports whether a file holds servers by their names with no section around them, as a plugin's may.
func isBareTable(root object) bool {
	isOther := func(m member) bool { return !startsServer(m.value) && !strings.HasPrefix(m.name, "$") }
	return len(root) > 0 && !slices.ContainsFunc(root, isOther)
}

// declarations returns the servers in a table of names and settings. disabled may be nil.
func declarations(table object, in scope, disabled func(string) bool) []server {
	var servers []server
	for _, m := range table {
		if !strings.HasPrefix(m.name, "$") {
			isOff := disabled != nil && disabled(m.name)
			servers = append(servers, declaration{name: m.name, settings: m.value, scope: in.within(m.name), disabled: isOff})
		}
	}
	return servers
}

// disabledIn reads the lists with which Claude Code and Gemini turn servers off.
func disabledIn(parent object) func(name string) bool {
	mcp := objectOf(parent.get("mcp"))
	off := setOf(parent.get("disabledMcpServers"), parent.get("excludeMCPServers"), mcp.get("excluded"))
	on := setOf(parent.get("allowMCPServers"), mcp.get("allowed"))
	return func(name string) bool { return off[name] || len(on) > 0 && !on[name] }
}

func setOf(lists ...json.RawMessage) map[string]bool {
	set := map[string]bool{}
	for _, list := range lists {
		for _, name := range optional[[]string](list) {
			set[name] = true
		}
	}
	return set
}

// inputsOf returns the values that VS Code prompts for in a section, with those of the sections around it.
func inputsOf(parent object, outer map[string]input) map[string]input {
	inputs := map[string]input{}
	maps.Copy(inputs, outer)
	for _, list := range []json.RawMessage{parent.get("inputs"), parent.get("mcp.inputs")} {
		for _, fields := range optional[[]object](list) {
			inputs[optional[string](fields.get("id"))] = input{
				Default:  optional[scalar](fields.get("default")),
				IsSecret: optional[scalar](fields.get("password")),
				Choices:  optional[[]scalar](fields.get("options")),
			}
		}
	}
	return inputs
}

func isServerJSON(root object) bool {
	if inner := objectOf(root.get("server")); inner != nil {
		root = inner
	}
	return root.get("name") != nil && (bytes.Contains(root.get("$schema"), []byte("server.schema")) ||
		slices.ContainsFunc(root, func(m member) bool {
			return m.name == "version_detail" || words.Among(m.name, "packages remotes") && m.value[0] != '{'
		}))
}
