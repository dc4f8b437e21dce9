package rootfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// A manifest is a package.json. Its fields are read one by one, since npm
// tolerates many that have the wrong type.
type manifest map[string]json.RawMessage

func readManifest(files fs.FS) (manifest, error) {
	content, err := readText(files, "package.json")
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(content, &m); err != nil {
		return nil, fmt.Errorf("read package.json: %w", err)
	}
	return m, nil
}

func (m manifest) text(field string) string {
	var s string
	_ = json.Unmarshal(m[field], &s)
	return s
}

func (m manifest) table(field string) map[string]string {
	var t map[string]string
	_ = json.Unmarshal(m[field], &t)
	return t
}

func (m manifest) hasDependencies() bool {
	return len(m.table("dependencies"))+len(m.table("optionalDependencies"))+len(m.table("peerDependencies")) > 0
}

func isJavaScript(name string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs"}, path.Ext(name))
}

// nodeProject recognises a package.json, or JavaScript files without one.
func nodeProject(c *code) (*project, error) {
	m, err := readManifest(c.files)
	if errors.Is(err, fs.ErrNotExist) {
		if len(filesIn(c.files, ".", isJavaScript)) == 0 {
			return nil, nil
		}
	} else if err != nil {
		return nil, err
	}
	p := &project{
		name: m.text("name"), version: m.text("version"), manifest: m != nil,
		language: node, versions: m.table("engines")["node"],
		dir: AppDir, bins: []string{AppDir + "/node_modules/.bin"},
		start: func() ([]string, error) { return nodeStart(c.files, m) },
	}
	switch {
	case !m.hasDependencies():
	// npm honours the shrinkwrap file of a local tarball only at the top of a tree.
	case c.tarball != "" && validPackageName(c.name) && !isFile(c.files, shrinkwrapFile):
		p.dir = AppDir + "/node_modules/" + c.name
		p.install = func(ctx context.Context, j *job) (Part, error) { return j.installNPM(ctx, c, asDependency) }
	default:
		p.install = func(ctx context.Context, j *job) (Part, error) { return j.installNPM(ctx, c, inPlace) }
	}
	return p, nil
}

// nodeStart returns the package's bin, or else its main file. A bin is started
// by its path: its name could be that of another package.
func nodeStart(files fs.FS, m manifest) ([]string, error) {
	bins := m.table("bin")
	if only := m.text("bin"); only != "" {
		bins = map[string]string{"": only}
	}
	if bin := pickProgram(bins, m.text("name")); bin != "" {
		name := firstFile(files, path.Join("/", bin)[1:])
		if name == "" {
			return nil, fmt.Errorf("its bin %q is missing, so it may need to be built first", bin)
		}
		return []string{"./" + name}, nil
	}

	main := m.text("main")
	name := firstFile(files, main, main+".js", path.Join(main, "index.js"))
	switch {
	case main != "" && name != "":
	case len(bins) > 0:
		return nil, fmt.Errorf("it has several bins (%s)", strings.Join(slices.Sorted(maps.Keys(bins)), ", "))
	case main != "" && main != "index.js": // which `npm init` writes whether or not it is there
		return nil, fmt.Errorf("its main file %q is missing, so it may need to be built first", main)
	default:
		name = firstFile(files, "server.js", "server.mjs", "server.cjs", "index.js", "index.mjs", "index.cjs")
		if scripts := filesIn(files, ".", isJavaScript); name == "" && len(scripts) == 1 {
			name = scripts[0]
		}
	}
	if name == "" {
		return nil, errors.New("it has no bin, main file, server.js or index.js")
	}
	return []string{"node", "./" + name}, nil
}

// pickProgram returns the one of a package's programs that is its server: the
// only one, the one named like the package, or the one with "mcp" in its name.
// It returns "" if that leaves none, or several that differ.
func pickProgram(programs map[string]string, packageName string) string {
	for _, fits := range []func(name string) bool{
		func(string) bool { return true },
		func(name string) bool { return name == path.Base(packageName) },
		func(name string) bool { return strings.Contains(strings.ToLower(name), "mcp") },
	} {
		var found []string
		for name, program := range programs {
			if program = path.Clean(program); fits(name) && !slices.Contains(found, program) {
				found = append(found, program)
			}
		}
		if len(found) == 1 {
			return found[0]
		}
	}
	return ""
}
