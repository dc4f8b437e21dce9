package pypi

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/textproto"
	"net/url"
	"path"
	"slices"
	"strings"

	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// RecogniseDistribution reads a wheel or a source package.
func RecogniseDistribution(c *plugin.Code, _ plugin.Options) (*plugin.Project, error) {
	name := plugin.MetadataFile(c.Files, ".")
	if name == "" && c.Format == plugin.Wheel {
		return nil, errors.New("it has no METADATA, so it is not a wheel")
	}
	meta := readMetadata(c.Files, name)
	p := newPythonProject(meta.Get("Name"), meta.Get("Version"), c.Pythons+","+meta.Get("Requires-Python"))
	p.Own, p.Builds = packageDir, true
	p.Start = func(app fs.FS) ([]plugin.Program, error) { return installedPrograms(app, c.File) }
	p.Install = func(ctx context.Context, env plugin.Env) (part.Part, error) {
		return installPython(ctx, env, c, p.Versions, "package", func(own part.FileSet) (pythonPlan, error) {
			return distributionPlan(c, own, ".", c.Extras)
		})
	}
	return p, nil
}

// readMetadata returns as many of a distribution's fields as can be read.
func readMetadata(files fs.FS, name string) textproto.MIMEHeader {
	head, _ := part.ReadHead(files, name, plugin.MaxReadme)
	fields, _ := textproto.NewReader(bufio.NewReader(bytes.NewReader(head))).ReadMIMEHeader()
	return fields
}

// installedPrograms returns the scripts of the distribution that was installed from
// a file or folder in packageDir, and then the modules of it that look runnable.
func installedPrograms(app fs.FS, from string) ([]plugin.Program, error) {
	info := installedInfo(app, path.Join(packageDir, from))
	record, err := part.ReadText(app, path.Join(info, "RECORD"))
	if err != nil {
		return nil, errors.New("it was not installed")
	}
	var scripts, mains, servers, modules []plugin.Program
	for line := range strings.Lines(string(record)) {
		name, _, _ := strings.Cut(line, ",")
		installed := path.Join(part.AppDir, path.Dir(info), name)
		switch depth := strings.Count(name, "/"); {
		case path.Dir(installed) == pythonUserBase+"/bin":
			scripts = append(scripts, plugin.Program{Name: path.Base(name), Argv: []string{installed}})
		case !hostbase.IsPython(name) || depth > 2 || !fs.ValidPath(name) || strings.HasPrefix(name, "test"):
		case path.Base(name) == "__main__.py" && depth > 0:
			mains = append(mains, moduleProgram(name))
		case slices.Contains([]string{"server.py", "main.py", "mcp_server.py"}, path.Base(name)):
			servers = append(servers, moduleProgram(name))
		case depth == 0:
			modules = append(modules, moduleProgram(name))
		}
	}
	name := readMetadata(app, path.Join(info, "METADATA")).Get("Name")
	var programs []plugin.Program
	for _, group := range [][]plugin.Program{scripts, mains, servers, modules} {
		plugin.Rank(group, name)
		programs = append(programs, group...)
	}
	if len(programs) == 0 {
		return nil, errors.New("it has no script, __main__.py or server.py")
	}
	return programs, nil
}

// installedInfo returns the .dist-info folder of what was installed from a path in the cell, or "".
func installedInfo(app fs.FS, from string) string {
	for _, dir := range part.FoldersAt(app, part.InApp(pythonUserBase), "lib*", "*", "site-packages", "*.dist-info") {
		name := path.Join(dir, "direct_url.json")
		var origin struct{ URL string }
		if content, err := part.ReadText(app, name); err != nil || json.Unmarshal(content, &origin) != nil {
			continue
		}
		if u, err := url.Parse(origin.URL); err == nil && u.Scheme == "file" && path.Clean(u.Path) == from {
			return dir
		}
	}
	return ""
}
