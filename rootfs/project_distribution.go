package rootfs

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
)

// distributionProject reads a wheel or a source package.
func distributionProject(c *code, _ Options) (*project, error) {
	name := metadataFile(c.files, ".")
	if name == "" && c.format == wheel {
		return nil, errors.New("it has no METADATA, so it is not a wheel")
	}
	meta := readMetadata(c.files, name)
	p := newPythonProject(meta.Get("Name"), meta.Get("Version"), c.Pythons+","+meta.Get("Requires-Python"))
	p.own, p.builds = packageDir, true
	p.start = func(app fs.FS) ([]program, error) { return installedPrograms(app, c.File) }
	p.install = func(ctx context.Context, j *job) (Part, error) {
		return j.installPython(ctx, c, p.versions, "package", func(own fileSet) (pythonPlan, error) {
			return distributionPlan(c, own, ".", c.extras)
		})
	}
	return p, nil
}

// metadataFile returns the name of the metadata of the distribution in dir, or "".
func metadataFile(files fs.FS, dir string) string {
	entries, _ := fs.ReadDir(files, dir) // a folder that is not there has none
	for _, e := range entries {
		if name := path.Join(dir, e.Name(), "METADATA"); path.Ext(e.Name()) == ".dist-info" && isFile(files, name) {
			return name
		}
	}
	return firstFile(files, path.Join(dir, "PKG-INFO"))
}

// readMetadata returns as many of a distribution's fields as can be read.
func readMetadata(files fs.FS, name string) textproto.MIMEHeader {
	head, _ := readHead(files, name, maxReadme)
	fields, _ := textproto.NewReader(bufio.NewReader(bytes.NewReader(head))).ReadMIMEHeader()
	return fields
}

// installedPrograms returns the scripts of the distribution that was installed from
// a file or folder in packageDir, and then the modules of it that look runnable.
func installedPrograms(app fs.FS, from string) ([]program, error) {
	info := installedInfo(app, path.Join(packageDir, from))
	record, err := readText(app, path.Join(info, "RECORD"))
	if err != nil {
		return nil, errors.New("it was not installed")
	}
	var scripts, mains, servers, modules []program
	for line := range strings.Lines(string(record)) {
		name, _, _ := strings.Cut(line, ",")
		installed := path.Join(AppDir, path.Dir(info), name)
		switch depth := strings.Count(name, "/"); {
		case path.Dir(installed) == pythonUserBase+"/bin":
			scripts = append(scripts, program{path.Base(name), []string{installed}})
		case !isPython(name) || depth > 2 || !fs.ValidPath(name) || strings.HasPrefix(name, "test"):
		case path.Base(name) == "__main__.py" && depth > 0:
			mains = append(mains, moduleProgram(name))
		case slices.Contains([]string{"server.py", "main.py", "mcp_server.py"}, path.Base(name)):
			servers = append(servers, moduleProgram(name))
		case depth == 0:
			modules = append(modules, moduleProgram(name))
		}
	}
	name := readMetadata(app, path.Join(info, "METADATA")).Get("Name")
	var programs []program
	for _, group := range [][]program{scripts, mains, servers, modules} {
		rank(group, name)
		programs = append(programs, group...)
	}
	if len(programs) == 0 {
		return nil, errors.New("it has no script, __main__.py or server.py")
	}
	return programs, nil
}

// installedInfo returns the .dist-info folder of what was installed from a path in the cell, or "".
func installedInfo(app fs.FS, from string) string {
	for _, dir := range foldersAt(app, inApp(pythonUserBase), "lib*", "*", "site-packages", "*.dist-info") {
		name := path.Join(dir, "direct_url.json")
		var origin struct{ URL string }
		if content, err := readText(app, name); err != nil || json.Unmarshal(content, &origin) != nil {
			continue
		}
		if u, err := url.Parse(origin.URL); err == nil && u.Scheme == "file" && path.Clean(u.Path) == from {
			return dir
		}
	}
	return ""
}
