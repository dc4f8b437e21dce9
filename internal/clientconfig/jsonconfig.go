package clientconfig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"proofcell/internal/textfile"
	"proofcell/internal/words"
)

// parseJSON finds the servers in any client's JSON, a server.json, or a page of
// a registry's listing.
func parseJSON(text []byte, workspace string) ([]server, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	var raw json.RawMessage
	if err := textfile.JSON(text, &raw); err != nil {
		return nil, err
	}
	root := optional[object](raw)
	servers, err := serversIn(root, workspace)
	if err == nil && len(servers) == 0 && isServerJSON(root) {
		return []server{listing(raw)}, nil
	}
	return servers, err
}

func serversIn(parent object, workspace string) ([]server, error) {
	var servers []server
	in := scope{workspace: workspace, inputs: inputsOf(parent)}
	disabled := disabledIn(parent)
	for _, m := range parent {
		switch m.name {
		case "mcpServers", "servers", "context_servers", "mcp_servers", "mcp.servers":
			var table object
			if err := json.Unmarshal(m.value, &table); err != nil {
				rows := optional[[]json.RawMessage](m.value)
				if rows == nil || len(rows) > 0 && m.name != "servers" {
					return nil, fmt.Errorf("%q must be an object that maps each server's name to its settings", m.name)
				}
				for _, row := range rows {
					servers = append(servers, listing(row))
				}
			}
			for _, s := range table {
				servers = append(servers, declaration{s.name, s.value, in, disabled(s.name)})
			}
		case "mcp": // VS Code's settings
			section := optional[object](m.value)
			for _, s := range optional[object](section.get("servers")) {
				servers = append(servers, declaration{s.name, s.value, in, false})
			}
		case "projects": // Claude Code's servers of one folder
			for _, p := range optional[object](m.value) {
				project := optional[object](p.value)
				off := disabledIn(project)
				// Only the user's own file, in their home, speaks for other folders.
				folder := scope{workspace: p.name, foreign: !isHome(workspace)}
				for _, s := range optional[object](project.get("mcpServers")) {
					servers = append(servers, declaration{s.name, s.value, folder, off(s.name)})
				}
			}
		}
	}
	return servers, nil
}

// disabledIn reads the lists with which Claude Code and Gemini turn servers off.
func disabledIn(parent object) func(name string) bool {
	mcp := optional[object](parent.get("mcp"))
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

// inputsOf reads the values that VS Code prompts for.
func inputsOf(parent object) map[string]input {
	inputs := map[string]input{}
	lists := []json.RawMessage{parent.get("inputs"), parent.get("mcp.inputs"), optional[object](parent.get("mcp")).get("inputs")}
	for _, list := range lists {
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
	if inner := optional[object](root.get("server")); inner != nil {
		root = inner
	}
	return root.get("name") != nil && (bytes.Contains(root.get("$schema"), []byte("server.schema")) ||
		slices.ContainsFunc(root, func(m member) bool {
			return m.name == "version_detail" || words.Among(m.name, "packages remotes") && m.value[0] != '{'
		}))
}
