package rootfs

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"proofcell/internal/fault"
)

const requirementsFile = "requirements.txt"

// installPip returns the app of a Python project with its dependencies. They are
// wheels, so that installing them runs no code of theirs.
func (j *job) installPip(ctx context.Context, c *code, meta pyproject) (Part, error) {
	requirements, err := readRequirements(c.files, meta)
	if err != nil {
		return Part{}, fault.Input("%w", inertError{err})
	}
	if len(requirements) == 0 {
		return c.part, nil
	}
	return j.installed(ctx, c, python, "", func(i *interpreter) ([]installation, error) {
		settings, err := readPipSettings(ctx, i)
		if err != nil {
			return nil, err
		}
		client, err := settings.client()
		if err != nil {
			return nil, err
		}
		original, err := readFileSet(c.files, nil)
		if err != nil {
			return nil, err
		}
		base := strings.TrimPrefix(pythonUserBase, AppDir)
		original.remove(base)

		input := newFileSet()
		input.addData(requirementsFile, []byte(strings.Join(requirements, "\n")+"\n"))
		return []installation{{
			language: python, input: input, proxy: newProxy(client, settings.route),
			launch: Launch{
				Dir: AppDir,
				Argv: []string{
					"/usr/bin/python3", "-m", "pip", "install", "--user", "--only-binary=:all:", "--requirement=" + requirementsFile,
					"--index-url=" + proxyURL + "/simple/", "--retries=0", "--timeout=300", "--no-cache-dir",
					"--no-input", "--disable-pip-version-check", "--no-warn-script-location", "--quiet",
				},
				Env: []string{
					"PYTHONPATH=" + toolchainDir + ":" + path.Join(toolchainDir, pipWheel), "PYTHONUSERBASE=" + pythonUserBase,
					fmt.Sprint("SOURCE_DATE_EPOCH=", fileTime), // compiled files then hold a hash, and no time
				},
			},
			finish: func(app fileSet) {
				app.remove("/" + requirementsFile)
				for name, f := range original {
					app[name] = f
				}
				addMetadata(app, base, i, meta)
			},
		}}, nil
	})
}

// addMetadata records the project as installed, since many ask for their own version.
func addMetadata(app fileSet, base string, i *interpreter, meta pyproject) {
	name, version := meta.Project.Name, meta.Project.Version
	if isWord(name) && isWord(version) {
		info := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(name)) + "-" + version + ".dist-info"
		app.addData(path.Join(base, "lib", path.Base(i.Data[0]), "site-packages", info, "METADATA"),
			fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version))
	}
}

// readRequirements returns what a project asks of the registry: the lines of its
// requirements.txt, or else the dependencies in its pyproject.toml.
func readRequirements(files fs.FS, meta pyproject) ([]string, error) {
	lines := []string{"."}
	if isFile(files, requirementsFile) {
		var err error
		if lines, err = requirementLines(files, requirementsFile, new([]string)); err != nil {
			return nil, err
		}
	}
	itself := regexp.MustCompile(`^(-e\s*|--editable[\s=]*)?\./?(\[.*\])?$`)
	if rest := slices.DeleteFunc(slices.Clone(lines), itself.MatchString); len(rest) < len(lines) {
		lines = append(rest, meta.Project.Dependencies...)
	}

	// A name, extras, versions, and then markers and hashes.
	fromRegistry := regexp.MustCompile(`^[A-Za-z0-9][\w.-]*\s*(\[[\w\s,.-]*\])?\s*(\(?\s*[<>=!~][\w\s<>=!~.,*+-]*\)?)?(;[^\r\n]*|(\s*--hash[\s=]+\w+:\w+)*)$`)
	isArchive := regexp.MustCompile(`^[^\s;]+\.(whl|zip|tar|tgz|gz|bz2|xz)\b`)
	for _, line := range lines {
		if !fromRegistry.MatchString(line) || isArchive.MatchString(line) {
			return nil, fmt.Errorf("the requirement %q is not a package of a registry", line)
		}
	}
	return lines, nil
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
