package clientconfig

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/cli/pkg/kvfile"
	"github.com/joho/godotenv"

	"proofcell/internal/secret"
	"proofcell/internal/textfile"
)

const copyEnvFile = `copy the settings that it holds into the entry's "env" in its place`

var (
	errEnvFileOutside = errors.New("its file of variables is not inside the config's own project, so it is not read: " +
		"move it into a project that holds the config, or " + copyEnvFile)
	errEnvFileMissing = errors.New("its file of variables is not on this host: create it, or " + copyEnvFile)
	// The parsers' own errors quote the file.
	errEnvFileSyntax = errors.New("its file of variables has a line that is not NAME=VALUE, or an open quote: correct that")
	errEnvFileText   = fmt.Errorf("its file of variables is not readable text of at most %d bytes: correct that", maxEntrySize)
)

// An envFile is a file of variables that a client or a launcher is told to read.
type envFile struct {
	path     string // absolute, or "" if it depends on a value from outside the config
	optional bool
}

// envFileAt returns the file that name means in the entry's working folder of the moment.
func (m *mapping) envFileAt(name string, optional bool) envFile {
	path := m.absolute(m.absolute(m.workspace, m.cwd), m.expandDefaults(name))
	if !filepath.IsAbs(path) || reference().MatchString(path) || strings.Contains(path, secret.Decoy) {
		path = ""
	}
	return envFile{path, optional}
}

// readEnvFile returns a file's text, if it lies inside the config's project and no link leads it out.
func (m *mapping) readEnvFile(f envFile) (string, error) {
	if f.path == "" {
		return "", errEnvFileOutside
	}
	resolved := m.resolve(f.path)
	if resolved == "" && f.optional {
		return "", nil
	}
	project := realPath(m.workspace)
	isProject := hasManifest(project, nodeManifests+" "+pythonManifests)
	switch {
	case m.foreign || !filepath.IsAbs(project) || !selectable(project, isProject):
		return "", errEnvFileOutside
	case resolved == "" && isInside(f.path, m.workspace):
		return "", errEnvFileMissing
	case !isInside(resolved, project):
		return "", errEnvFileOutside
	}
	return readVariables(resolved)
}

func isInside(path, dir string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) }

func readVariables(path string) (string, error) {
	if !isFile(path) { // a pipe would block
		return "", errEnvFileText
	}
	text, err := textfile.Read(path, maxEntrySize)
	if err != nil {
		return "", errEnvFileText
	}
	return string(text), nil
}

// parseDotenv returns the variables of a file in the format of VS Code, Node and uv, in order of name.
func parseDotenv(text string) ([]variable, error) {
	// The library would empty each $NAME that the file does not set. Those are left for the entry's own
	// references to fill in, hidden behind a NUL, which no decoded text holds.
	values, err := godotenv.Unmarshal(strings.ReplaceAll(text, "$", "\x00") + "\n")
	if err != nil {
		return nil, errEnvFileSyntax
	}
	var variables []variable
	for _, name := range slices.Sorted(maps.Keys(values)) {
		variables = append(variables, variable{name, strings.ReplaceAll(values[name], "\x00", "$")})
	}
	return variables, nil
}

// loadEnvFiles sets the variables of the files as Node and uv do: a later file wins over
// an earlier one, and a variable that is set already wins over all.
func (m *mapping) loadEnvFiles(files ...envFile) error {
	for _, f := range slices.Backward(files) {
		text, err := m.readEnvFile(f)
		if err != nil {
			return err
		}
		if err := m.setDefaults(text); err != nil {
			return err
		}
	}
	return nil
}

// setDefaults sets those variables of a file's text that are not set yet.
func (m *mapping) setDefaults(text string) error {
	variables, err := parseDotenv(text)
	for _, v := range variables {
		if _, set := lookup(m.env, v.name); !set {
			m.setenv(v.name, v.value)
		}
	}
	return err
}

// loadLauncherEnvFiles loads the files that the launcher's options named, or else the ones in uv's variable.
func (m *mapping) loadLauncherEnvFiles() error {
	files := m.envFiles
	if list, _ := lookup(m.env, "UV_ENV_FILE"); len(files) == 0 && !m.container {
		for name := range strings.FieldsSeq(list) {
			files = append(files, m.envFileAt(name, false))
		}
	}
	if m.noEnvFiles {
		return nil
	}
	return m.loadEnvFiles(files...)
}

// containerEnvFiles returns the lines of the files of --env-file as the options -e that they
// stand for. A container engine takes quotes literally, and passes on a variable that is only named.
func (m *mapping) containerEnvFiles(options []option) ([]option, error) {
	const onlyNamed = "\x00"
	var settings []option
	for _, o := range options {
		if o.name != "--env-file" {
			continue
		}
		text, err := m.readEnvFile(m.envFileAt(o.value, false))
		if err != nil {
			return nil, err
		}
		lines, err := kvfile.ParseFromReader(strings.NewReader(text), func(string) (string, bool) { return onlyNamed, true })
		if err != nil {
			return nil, errEnvFileSyntax
		}
		for _, line := range lines {
			settings = append(settings, option{"-e", strings.TrimSuffix(line, "="+onlyNamed)})
		}
	}
	return settings, nil
}
