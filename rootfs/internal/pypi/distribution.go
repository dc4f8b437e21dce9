package pypi

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/textproto"

	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/installer"
)

// RecogniseDistribution reads a wheel or a source package.
func RecogniseDistribution(c *plugin.Code, _ plugin.Options) (*plugin.Project, error) {
	name := plugin.MetadataFile(c.Files, ".")
	if name == "" && c.Format == plugin.Wheel {
		return nil, errors.New("it has no METADATA, so it is not a wheel")
	}
	meta := readMetadata(c.Files, name)
	p := newProject(meta.Get("Name"), meta.Get("Version"), c.Pythons+","+meta.Get("Requires-Python"))
	p.Own = installer.PackageDir
	p.Builds = true
	p.Start = func(app fs.FS) ([]plugin.Program, error) { return installedPrograms(app, c.File) }
	p.Install = func(ctx context.Context, env plugin.Env) (part.Part, error) {
		return install(ctx, env, c, p.Versions, "package", func(own part.FileSet) (plan, error) {
			archive, err := part.HostFile(c.Archive)
			input := part.NewFileSet()
			input.Add(c.File, archive)
			planned := packagePlan(own, input, c.File, c.Extras)
			planned.Builds = c.Format != plugin.Wheel
			return planned, err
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
