package rootfs

import (
	"fmt"
	"io/fs"
	"path"
	"slices"

	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/mcpb"
)

// bundleProject reads an MCP bundle. Most hold their dependencies.
func bundleProject(c *code, o Options) (*project, error) {
	content, err := readText(c.files, "manifest.json")
	if err != nil {
		return nil, err
	}
	m, err := mcpb.Parse(content)
	if err != nil {
		return nil, fmt.Errorf("read manifest.json: %w", err)
	}
	p := &project{dir: AppDir}
	var inner *project
	switch runtimes := m.Compatibility.Runtimes; m.Server.Type {
	case "node":
		p.language, p.ecosystem, p.versions = node, ecosystemNPM, runtimes.Node
		if !isFolder(c.files, "node_modules") && isFile(c.files, "package.json") {
			o.Command = []string{"node", m.Server.EntryPoint}
			inner, err = nodeProject(c, o)
		}
	case "python", "uv":
		p.language, p.ecosystem, p.versions = python, ecosystemPyPI, runtimes.Python
		if !slices.ContainsFunc([]string{"lib", "server/lib", "venv", "server/venv"}, func(dir string) bool { return isFolder(c.files, dir) }) {
			if m.Server.Type == "uv" {
				o.Launcher.Python = launcher.Python{Program: launcher.UVRun, Project: ".", Script: path.Clean(m.Server.EntryPoint)}
			}
			inner, err = pythonProject(c, o)
		}
	}
	if err != nil {
		return nil, err
	}
	if inner != nil && inner.install != nil {
		p = inner
	}

	argv, env := m.Launch(p.dir, "/home/user")
	p.name, p.version, p.manifest, p.env = m.Name, m.Version, true, slices.Concat(p.env, env)
	p.start = func(fs.FS) ([]program, error) { return []program{{m.Name, argv}}, nil }
	return p, nil
}
