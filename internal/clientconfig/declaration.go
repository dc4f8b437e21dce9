package clientconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A scope is what the references and relative paths of an entry refer to.
type scope struct {
	workspace string
	inputs    map[string]input
	// foreign says that the config only names the workspace, and so may read no file of variables there.
	foreign bool
	// isManifest says that the config is a plugin's manifest, which may name files in place of servers.
	isManifest bool
	// included names the file that a manifest has named, if the entry is in one.
	included string
	// section leads to the part of the file that is being read, by the names of objects and the indexes of lists.
	section []string

	envFiles   []envFile // that the launcher's options name
	noEnvFiles bool      // whether an option tells the launcher to read none
}

// within returns the scope of a part of the section.
func (s scope) within(steps ...string) scope {
	s.section = slices.Concat(s.section, steps)
	return s
}

// A declaration is one server in a client's config. The clients' settings do not
// conflict, so one reading serves them all.
type declaration struct {
	name     string
	settings json.RawMessage
	scope    scope // whose section is the settings
	disabled bool
	// unprotected says to read a protected entry as its own command would run.
	unprotected bool

	// These are known once it has been read.
	guard []string // what `protect` has put before its own command
	line  []string // its own command and arguments
}

func (d declaration) entry() Entry {
	m := &mapping{scope: d.scope, unprotected: d.unprotected}
	m.out.Name = entryName(d.name)
	m.out.Disabled = d.disabled
	e := m.finish(m.declared(d.settings))
	d.guard = m.guard
	d.line = m.line
	e.declared = &d
	e.Profile = profileIn(m.guard)
	e.Guarded = m.out.Guarded || m.guard != nil
	return e
}

func (m *mapping) declared(raw json.RawMessage) error {
	if len(raw) > maxEntrySize {
		return fmt.Errorf("its settings are larger than the limit of %d bytes", maxEntrySize)
	}
	settings := objectOf(raw)
	if settings == nil {
		return errors.New("its settings are empty, or not an object of ordinary values")
	}
	if optional[scalar](settings.get("disabled")).isTrue() || optional[scalar](settings.get("enabled")) == "false" {
		m.out.Disabled = true
	}
	settings = flattened(settings)
	if settings.get("url") != nil && settings.get("command") == nil {
		return m.declaredRemote(settings)
	}
	if err := m.declaredLine(settings); err != nil {
		return err
	}
	if err := m.declaredEnv(settings); err != nil {
		return err
	}
	if m.surroundings.Started {
		m.takeStarted()
	}
	m.chdir(optional[string](settings.get("cwd")))
	if err := m.launch(slices.Clone(m.line)); err != nil {
		return err
	}
	if err := m.loadLauncherEnvFiles(); err != nil {
		return err
	}
	if m.guard != nil && !m.unprotected {
		if err := m.underProfile(m.guard); err != nil {
			return err
		}
	}
	return m.loadOwnEnvFile()
}

// declaredLine reads an entry's command, which is a list or a line, and its arguments. It sets any guard aside.
func (m *mapping) declaredLine(settings object) error {
	command := settings.get("command")
	line := stringsOf(optional[[]scalar](command))
	isList := len(line) > 0
	if !isList {
		line = []string{strings.TrimSpace(optional[string](command))}
	}
	if !isList && line[0] == "" {
		return withoutCommand(settings)
	}
	args, err := argsOf(settings.get("args"))
	if err != nil {
		return err
	}
	line = append(line, args...)
	if guard, own := splitGuard(line[0], line[1:]); guard != nil {
		m.guard = guard
		line = own
	}
	if m.surroundings.Started {
		line = m.surroundings.Command
	}
	m.line = line
	if isList {
		return nil
	}
	program, err := splitCommand(strings.TrimSpace(line[0]))
	m.line = append(program, line[1:]...)
	return err
}

// otherNames are what some clients call the usual settings.
var otherNames = map[string]string{
	"cmd": "command", "path": "command", "environment": "env", "envs": "env", "env_keys": "env_vars",
	"serverUrl": "url", "httpUrl": "url", "uri": "url",
}

// flattened returns an entry's settings under their usual names, with those that some clients nest.
func flattened(settings object) object {
	for _, name := range []string{"command", "transport", "config"} {
		settings = append(settings, objectOf(settings.get(name))...)
	}
	for _, m := range slices.Clone(settings) {
		usual := otherNames[m.name]
		isNested := usual == "command" && objectOf(settings.get(usual)) != nil
		if usual != "" && (settings.get(usual) == nil || isNested) {
			settings = append(settings, member{usual, m.value})
		}
	}
	return settings
}

// startsServer reports whether settings say how to start or reach a server.
func startsServer(settings json.RawMessage) bool {
	flat := flattened(objectOf(settings))
	return flat.get("command") != nil || flat.get("url") != nil
}

func withoutCommand(settings object) error {
	switch {
	case settings.get("uses") != nil:
		return errors.New("it is a block of Continue's hub, and the config does not say how it starts: audit its package by name")
	case settings.get("command") != nil:
		return errors.New(`its "command" is empty or not a string`)
	case settings.get("settings") != nil || optional[string](settings.get("source")) == "extension":
		return errors.New("an editor extension starts it, and the config does not say how: audit its package by name")
	}
	return errors.New(`it has neither a "command" nor a "url"`)
}

func argsOf(raw json.RawMessage) ([]string, error) {
	if raw == nil {
		return nil, nil
	}
	if raw[0] == '"' {
		return splitWords(optional[string](raw))
	}
	var args []scalar
	if json.Unmarshal(raw, &args) != nil {
		return nil, errors.New(`its "args" is not a list of strings`)
	}
	return stringsOf(args), nil
}

func (m *mapping) declaredEnv(settings object) error {
	// Codex and goose list the variables that they pass on from elsewhere.
	for _, item := range optional[[]json.RawMessage](settings.get("env_vars")) {
		if name := optional[string](item) + optional[string](objectOf(item).get("name")); name != "" {
			m.inherit(name)
		}
	}
	if err := m.declaredEnvFile(settings.get("envFile")); err != nil {
		return err
	}
	raw := settings.get("env")
	if raw == nil {
		return nil
	}
	var env object
	if json.Unmarshal(raw, &env) != nil {
		return errors.New(`its "env" is not an object of names and values`)
	}
	for _, v := range env {
		switch v.value[0] {
		case 'n':
			m.unset(v.name)
		case '{', '[':
			m.setenv(v.name, string(v.value))
		default:
			m.setenv(v.name, string(optional[scalar](v.value)))
		}
	}
	return nil
}

// declaredEnvFile loads the file that the client reads before it applies "env".
func (m *mapping) declaredEnvFile(raw json.RawMessage) error {
	var name string
	if raw != nil && json.Unmarshal(raw, &name) != nil {
		return errors.New(`its "envFile" is not a string`)
	}
	if name == "" {
		return nil
	}
	return m.loadEnvFiles(m.envFileAt(name, false))
}

func (m *mapping) unset(name string) {
	m.env = slices.DeleteFunc(m.env, func(v variable) bool { return v.name == name })
}
