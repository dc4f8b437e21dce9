package mcpb

import (
	"fmt"
	"io/fs"
	"path"
	"slices"

	"proofcell/internal/launcher"

	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// Ecosystems install the dependencies of the few bundles that do not hold their own.
type Ecosystems struct{ Node, Python plugin.Ecosystem }

// Recognise reads the project in an MCP bundle.
func (e Ecosystems) Recognise(c *plugin.Code, o plugin.Options) (*plugin.Project, error) {
	content, err := part.ReadText(c.Files, "manifest.json")
	if err != nil {
		return nil, err
	}
	m, err := Parse(content)
	if err != nil {
		return nil, fmt.Errorf("read manifest.json: %w", err)
	}
	p := &plugin.Project{Dir: part.AppDir}
	var inner *plugin.Project
	switch runtimes := m.Compatibility.Runtimes; m.Server.Type {
	case "node":
		p.Language = hostbase.Node
		p.Ecosystem = plugin.NPM
		p.Versions = runtimes.Node
		if !part.IsFolder(c.Files, "node_modules") && part.IsFile(c.Files, "package.json") {
			o.Command = []string{"node", m.Server.EntryPoint}
			inner, err = e.Node(c, o)
		}
	case "python", "uv":
		p.Language = hostbase.Python
		p.Ecosystem = plugin.PyPI
		p.Versions = runtimes.Python
		isFolder := func(dir string) bool { return part.IsFolder(c.Files, dir) }
		if !slices.ContainsFunc([]string{"lib", "server/lib", "venv", "server/venv"}, isFolder) {
			if m.Server.Type == "uv" {
				script := path.Clean(m.Server.EntryPoint)
				o.Launcher.Python = launcher.Python{Program: launcher.UVRun, Project: ".", Script: script}
			}
			inner, err = e.Python(c, o)
		}
	}
	if err != nil {
		return nil, err
	}
	if inner != nil && inner.Install != nil {
		p = inner
	}

	argv, env := m.Launch(p.Dir, "/home/user")
	p.Name = m.Name
	p.Version = m.Version
	p.Manifest = true
	p.Env = slices.Concat(p.Env, env)
	p.Start = func(fs.FS) ([]plugin.Program, error) { return []plugin.Program{{Name: m.Name, Argv: argv}}, nil }
	return p, nil
}
