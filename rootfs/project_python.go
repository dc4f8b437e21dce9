package rootfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// pythonUserBase is where a project's dependencies are installed.
const pythonUserBase = AppDir + "/.python"

type pyproject struct {
	Project struct {
		Name, Version  string
		RequiresPython string `toml:"requires-python"`
		Dependencies   []string
		Scripts        map[string]string
	}
}

// pythonProject recognises a pyproject.toml, a requirements.txt or Python files.
func pythonProject(c *code) (*project, error) {
	declared := firstFile(c.files, "pyproject.toml", requirementsFile) != ""
	if !declared && len(filesIn(c.files, ".", isPython)) == 0 {
		return nil, nil
	}
	var meta pyproject
	content, err := readText(c.files, "pyproject.toml")
	if err == nil {
		err = toml.Unmarshal(content, &meta)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read pyproject.toml: %w", err)
	}

	p := &project{
		name: meta.Project.Name, version: meta.Project.Version, manifest: declared,
		language: python, versions: pythonRange(meta.Project.RequiresPython),
		dir: AppDir, bins: []string{pythonUserBase + "/bin"},
		env:   []string{"PYTHONUSERBASE=" + pythonUserBase, "PYTHONPATH=" + AppDir + ":" + AppDir + "/src", "PYTHONUNBUFFERED=1"},
		start: func() ([]string, error) { return pythonStart(c.files, meta) },
	}
	if len(meta.Project.Dependencies) > 0 || isFile(c.files, requirementsFile) {
		p.install = func(ctx context.Context, j *job) (Part, error) { return j.installPip(ctx, c, meta) }
	}
	return p, nil
}

func isPython(name string) bool { return path.Ext(name) == ".py" }

func pythonStart(files fs.FS, meta pyproject) ([]string, error) {
	scripts := meta.Project.Scripts
	if script := pickProgram(scripts, meta.Project.Name); script != "" {
		m := regexp.MustCompile(`^\s*([\w.]+)\s*:\s*(\w+)([\w.]*)\s*(\[.*\])?\s*$`).FindStringSubmatch(script)
		if m == nil {
			return nil, fmt.Errorf("its script %q is not of the form module:function", script)
		}
		return []string{"python3", "-c", fmt.Sprintf("import sys; from %s import %s; sys.exit(%[2]s%s())", m[1], m[2], m[3])}, nil
	}

	name := firstFile(files, "server.py", "main.py", "__main__.py", "src/server.py", "src/main.py")
	loose := filesIn(files, ".", func(name string) bool { return isPython(name) && name != "setup.py" })
	packages, _ := fs.Glob(files, "*/__main__.py") // fails only on a bad pattern
	inSrc, _ := fs.Glob(files, "src/*/__main__.py")
	packages = append(packages, inSrc...)
	switch {
	case name != "":
	case len(scripts) > 0:
		return nil, fmt.Errorf("it has several scripts (%s)", strings.Join(slices.Sorted(maps.Keys(scripts)), ", "))
	case len(packages) == 1:
		return []string{"python3", "-m", path.Base(path.Dir(packages[0]))}, nil
	case len(loose) != 1:
		return nil, errors.New("it has no project.scripts, server.py, main.py or __main__.py")
	default:
		name = loose[0]
	}
	return []string{"python3", "./" + name}, nil
}

// pythonRange restates the specifiers of requires-python as a semver range.
func pythonRange(specifiers string) string {
	var clauses []string
	for clause := range strings.SplitSeq(strings.ReplaceAll(specifiers, " ", ""), ",") {
		version := strings.TrimLeft(clause, "<>=!~")
		operator := clause[:len(clause)-len(version)]
		short := strings.Count(version, ".") == 1 && !strings.Contains(version, "*")
		switch {
		case operator == "~=" && short:
			operator = "^"
		case operator == "~=":
			operator = "~"
		case strings.HasPrefix(operator, "=="):
			operator = "="
		case short:
			version += ".0"
		}
		clauses = append(clauses, operator+cmp.Or(version, "*"))
	}
	return strings.Join(clauses, ", ")
}
