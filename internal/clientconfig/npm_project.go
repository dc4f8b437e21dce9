package clientconfig

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"deps.dev/util/semver"
	"github.com/BurntSushi/toml"
	"gopkg.in/yaml.v3"

	"proofcell/internal/launcher"
	"proofcell/internal/textfile"
	"proofcell/internal/words"
)

// This file reads what npx and its like take from the project that they start in.

// nodeWorkingFolder returns the project that a launcher finds itself in, or "" if it starts in none.
func (m *mapping) nodeWorkingFolder() string {
	dir := m.resolve(".")
	if dir == "" || m.out.Launcher.Node.Client == "" {
		return ""
	}
	dir = projectOf(dir, nodeManifests)
	if !selectable(dir, hasManifest(dir, nodeManifests)) {
		return ""
	}
	return dir
}

const maxNodeFile = 1 << 20

// readInside returns a text file in a folder, or nil if there is none. It follows no link out of the folder.
func readInside(dir, name string) ([]byte, error) {
	file := realPath(filepath.Join(dir, name))
	if !isFile(file) || !strings.HasPrefix(file, dir+string(os.PathSeparator)) {
		return nil, nil
	}
	return textfile.Read(file, maxNodeFile)
}

// ownSettingsFile is what each client reads in a project, beside any .npmrc.
var ownSettingsFile = map[string]string{
	launcher.PNPM: "pnpm-workspace.yaml", launcher.Yarn: ".yarnrc.yml", launcher.Bun: "bunfig.toml",
}

// workingSettings returns what the files of the working folder say about registries and versions.
func (m *mapping) workingSettings(client string) (map[string]string, error) {
	dir := m.nodeWorkingFolder()
	if dir == "" {
		return nil, nil
	}
	settings := map[string]string{}
	if client != launcher.Yarn {
		text, err := readInside(dir, ".npmrc")
		if err != nil {
			return nil, errWorkingFile(".npmrc", "cannot be read")
		}
		settings = launcher.ParseNPMRC(string(text), launcher.Verbatim)
	}
	if name := ownSettingsFile[client]; name != "" {
		own, err := readOwnSettings(client, dir, name)
		if err != nil {
			return nil, err
		}
		maps.Copy(settings, own)
	}
	maps.DeleteFunc(settings, func(name, value string) bool { return !isFollowed(client, name) || value == "" })
	return settings, nil
}

func errWorkingFile(name, problem string) error {
	return fmt.Errorf("the %s of its working folder %s: start it in another folder, or audit its package by name", name, problem)
}

// readOwnSettings returns the settings in a client's own file that are a word or a list, named as options are.
func readOwnSettings(client, dir, name string) (map[string]string, error) {
	var file struct {
		Top     map[string]any `yaml:",inline"`
		Install map[string]any `yaml:"-"`
	}
	text, err := readInside(dir, name)
	if err == nil && client == launcher.Bun {
		err = toml.Unmarshal(text, &file)
		file.Top = file.Install
	} else if err == nil {
		err = yaml.Unmarshal(text, &file)
	}
	if err != nil {
		return nil, errWorkingFile(name, "cannot be read")
	}

	settings := map[string]string{}
	for key, value := range file.Top {
		option := launcher.OptionName(key)
		switch value := value.(type) {
		case nil:
		case []any:
			for _, item := range value {
				settings[option] += fmt.Sprintln(item)
			}
		case map[string]any:
			if words.Among(key, "registry registries scopes npmScopes") || key == "packageExtensions" && client == launcher.Yarn {
				return nil, errWorkingFile(name, "has "+key+", which cannot be followed")
			}
		default:
			settings[option] = fmt.Sprint(value)
		}
	}
	return settings, nil
}

// runsProjectsCopy reports whether the launcher would start something of its working folder, and no registry's package.
func (m *mapping) runsProjectsCopy(name, wanted string) bool {
	client := m.out.Launcher.Node.Client
	dir := m.nodeWorkingFolder()
	if dir == "" || client != launcher.NPM && client != launcher.Bun {
		return false
	}
	// A bare name is first looked for as a program.
	isBare := wanted == "" && m.out.Bin == "" && !strings.HasPrefix(name, "@")
	if isBare && (hasInstalledProgram(dir, name) || client == launcher.NPM && declaresProgram(dir, name)) {
		return true
	}
	installed := filepath.Join("node_modules", name)
	if wanted == "" {
		_, err := os.Lstat(filepath.Join(dir, installed)) // npm link makes it a link out of the project
		return err == nil
	}
	text, _ := readInside(dir, filepath.Join(installed, "package.json")) // what cannot be read is not installed
	var manifest struct{ Version string }
	if json.Unmarshal(text, &manifest) != nil {
		return false
	}
	allowed, err := semver.NPM.ParseConstraint(wanted) // a tag is looked up in the registry
	return err == nil && allowed.Match(manifest.Version)
}

// hasInstalledProgram reports whether the node_modules of dir, or of a folder above it, has a program.
func hasInstalledProgram(dir, name string) bool {
	if _, err := os.Lstat(filepath.Join(dir, "node_modules/.bin", name)); err == nil {
		return true
	}
	parent := filepath.Dir(dir)
	return parent != dir && hasInstalledProgram(parent, name)
}

// declaresProgram reports whether the package.json in dir has a bin by a name.
func declaresProgram(dir, name string) bool {
	text, _ := readInside(dir, "package.json") // what cannot be read declares nothing
	var manifest struct {
		Name string
		Bin  any
	}
	_ = json.Unmarshal(text, &manifest) // likewise
	if programs, isTable := manifest.Bin.(map[string]any); isTable {
		return programs[name] != nil
	}
	return manifest.Bin != nil && baseName(manifest.Name) == name
}
