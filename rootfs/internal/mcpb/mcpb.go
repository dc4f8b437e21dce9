// Package mcpb reads the manifest of an MCP bundle.
package mcpb

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxLaunch bounds a command with its arguments and variables, in which each setting grows to its default.
const maxLaunch = 64 << 10

// A Manifest is a bundle's manifest.json.
type Manifest struct {
	Name, Version string
	Server        struct {
		Type       string
		EntryPoint string `json:"entry_point"`
		Config     struct {
			command
			Platforms struct{ Linux command } `json:"platform_overrides"`
		} `json:"mcp_config"`
	}
	Compatibility struct{ Runtimes struct{ Node, Python string } }
	Settings      map[string]setting `json:"user_config"`
}

type command struct {
	Command string
	Args    []string
	Env     map[string]string
}

func (c command) size() int {
	size := len(c.Command) + len(strings.Join(c.Args, " "))
	for name, value := range c.Env {
		size += len(name) + len(value)
	}
	return size
}

// A setting is a value that a client asks its user for.
type setting struct {
	Type                string
	Required, Sensitive bool
	Default             any
	Min                 *float64
}

// Parse reads a manifest.
func Parse(content []byte) (*Manifest, error) {
	var m Manifest
	if err := json.Unmarshal(content, &m); err != nil {
		return nil, err
	}
	if m.Server.Config.Command == "" && m.Server.EntryPoint == "" {
		return nil, errors.New("it has no server.mcp_config.command or server.entry_point")
	}
	if config := m.Server.Config; len(m.Server.EntryPoint)+config.size()+config.Platforms.Linux.size() > maxLaunch {
		return nil, fmt.Errorf("its command, arguments and variables are over the limit of %d bytes", maxLaunch)
	}
	return &m, nil
}

// Launch returns the command and the variables that start the server on Linux,
// with the bundle in dir. What a user would set is a sample value, {dir} or {secret}.
func (m *Manifest) Launch(dir, home string) (argv, env []string) {
	general := m.Server.Config.command
	linux := m.Server.Config.Platforms.Linux
	words := append([]string{cmp.Or(linux.Command, general.Command)}, general.Args...)
	if linux.Args != nil {
		words = append(words[:1], linux.Args...)
	}
	if words[0] == "" {
		words = []string{"./" + m.Server.EntryPoint}
	}
	// uv would install what the image has already, and then run the rest.
	if words[0] == "uv" && m.Server.EntryPoint != "" {
		entry := slices.IndexFunc(words, func(word string) bool { return strings.HasSuffix(word, m.Server.EntryPoint) })
		if entry < 0 {
			entry = len(words) - 1
		}
		words = append([]string{"python3", "./" + m.Server.EntryPoint}, words[entry+1:]...)
	}

	values := map[string]string{
		"__dirname": dir, "HOME": home, "DESKTOP": "{dir}", "DOCUMENTS": "{dir}", "DOWNLOADS": "{dir}",
		"pathSeparator": "/", "/": "/",
	}
	variable := regexp.MustCompile(`\$\{[^{}]*\}`)
	expand := func(text string, values map[string]string) string {
		return variable.ReplaceAllStringFunc(text, func(v string) string { return values[v[2:len(v)-1]] })
	}
	builtIn := maps.Clone(values)
	for name, s := range m.Settings {
		values["user_config."+name] = expand(s.sample(), builtIn)
	}

	// What stands for an unset setting is left out, with the option before it.
	for i, word := range words {
		switch value := expand(word, values); {
		case value != "" || i == 0:
			argv = append(argv, value)
		case word != "" && len(argv) > 1 && strings.HasPrefix(words[i-1], "--") && !strings.Contains(words[i-1], "="):
			argv = argv[:len(argv)-1]
		}
	}
	variables := map[string]string{}
	maps.Copy(variables, general.Env)
	maps.Copy(variables, linux.Env)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if value := expand(variables[name], values); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return argv, env
}

func (s setting) sample() string {
	const maxDefault = 1024
	switch value := s.Default; {
	case s.Sensitive:
		return "{secret}"
	case s.Type == "directory":
		return "{dir}"
	case value != nil && value != "":
		if list, ok := value.([]any); ok && len(list) > 0 {
			value = list[0]
		}
		if n, ok := value.(float64); ok {
			return strconv.FormatFloat(n, 'f', -1, 64)
		}
		return fmt.Sprintf("%.*s", maxDefault, fmt.Sprint(value))
	case !s.Required:
		return ""
	case s.Type == "file":
		return "{dir}/sample"
	case s.Type == "boolean":
		return "false"
	case s.Type == "number" && s.Min != nil:
		return strconv.FormatFloat(*s.Min, 'f', -1, 64)
	case s.Type == "number":
		return "1"
	}
	return "sample"
}
