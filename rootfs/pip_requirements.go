package rootfs

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"proofcell/internal/lazy"
)

const requirementsFile = "requirements.txt"

// requirements are what pip is asked to install.
type requirements struct {
	lines []string
	// local says that some are paths in the target, whose build back ends pip runs.
	local bool
}

// readRequirements returns what a project asks for: the lines of its
// requirements.txt, or else the dependencies in its pyproject.toml.
func readRequirements(files fs.FS, meta pyproject) (requirements, error) {
	lines := []string{"."}
	if isFile(files, requirementsFile) {
		var err error
		if lines, err = requirementLines(files, requirementsFile, new([]string)); err != nil {
			return requirements{}, err
		}
	}
	itself := regexp.MustCompile(`^(-e\s*|--editable[\s=]*)?\./?(\[.*\])?$`)
	if rest := slices.DeleteFunc(slices.Clone(lines), itself.MatchString); len(rest) < len(lines) {
		lines = append(rest, meta.Project.Dependencies...)
	}
	var r requirements
	for _, line := range lines {
		if err := r.add(files, line); err != nil {
			return requirements{}, err
		}
	}
	return r, nil
}

const requirementName = `[A-Za-z0-9][\w.-]*\s*(?:\[[\w\s,.-]*\])?\s*`

var (
	editableOption = lazy.Regexp(`^(-e\s*|--editable[\s=]*)`)
	// A name, extras, versions, and then markers and hashes.
	registryRequirement = lazy.Regexp(`^` + requirementName + `(\(?\s*[<>=!~][\w\s<>=!~.,*+-]*\)?)?(;[^\r\n]*|(\s*--hash[\s=]+\w+:\w+)*)$`)
	archiveRequirement  = lazy.Regexp(`^[^\s;]+\.(whl|zip|tar|tgz|gz|bz2|xz)\b`)
	remoteRequirement   = lazy.Regexp(`^(` + requirementName + `@\s*)?(https?|git\+(https?|ssh|git))://\S+(\s+;[^\r\n]*)?$`)
	pathRequirement     = lazy.Regexp(`^(?:` + requirementName + `@\s*)?(?:file:(?://\$\{PROJECT_ROOT\}/|///\$\{PROJECT_ROOT\}/)?|\{root:uri\}/)?([\w./+-]+)(\[[\w,.-]*\])?$`)
)

// add takes a package of a registry, a URL, which is for the proxy to allow or
// refuse, or a path within files.
func (r *requirements) add(files fs.FS, line string) error {
	// pip ends a line at each of these, and would take what follows for an option.
	if strings.ContainsAny(line, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029") || strings.HasSuffix(line, `\`) {
		return fmt.Errorf("the requirement %q is not one line", line)
	}
	plain := editableOption().ReplaceAllString(line, "")
	if plain == line && registryRequirement().MatchString(line) && !archiveRequirement().MatchString(line) || remoteRequirement().MatchString(plain) {
		r.lines = append(r.lines, plain)
		return nil
	}
	m := pathRequirement().FindStringSubmatch(plain)
	if m == nil {
		return fmt.Errorf("the requirement %q is not a package, a URL or a path", line)
	}
	name := path.Clean(m[1])
	if !isFile(files, name) && !isFolder(files, name) {
		return fmt.Errorf("the requirement %q is not a path inside the target", line)
	}
	r.lines, r.local = append(r.lines, path.Join(packageDir, name)+m[2]), true
	return nil
}

// requirementLines returns the logical lines of a file and of those that it
// includes. It drops pip's options, since a target does not choose the registry.
func requirementLines(files fs.FS, name string, seen *[]string) ([]string, error) {
	const maxFiles = 32
	if slices.Contains(*seen, name) {
		return nil, nil
	}
	if *seen = append(*seen, name); len(*seen) > maxFiles {
		return nil, fmt.Errorf("%s includes over %d files", requirementsFile, maxFiles)
	}
	content, err := readText(files, name)
	if err != nil {
		return nil, err
	}
	text := strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(string(content))
	text = regexp.MustCompile(`(?m)(^|[ \t])#.*$`).ReplaceAllString(text, "")
	include := regexp.MustCompile(`^(?:-r|--requirement)[\s=]*(\S+)$`)

	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if m := include.FindStringSubmatch(line); m != nil {
			more, err := requirementLines(files, path.Join(path.Dir(name), m[1]), seen)
			if err != nil {
				return nil, err
			}
			lines = append(lines, more...)
		} else if line != "" && line[0] != '-' || strings.HasPrefix(line, "-e") || strings.HasPrefix(line, "--editable") {
			lines = append(lines, line)
		}
	}
	return lines, nil
}
