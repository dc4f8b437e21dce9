package rootfs

import (
	"cmp"
	"io/fs"
	"slices"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// recognise returns the project in c.
func recognise(c *plugin.Code, o plugin.Options) (*plugin.Project, error) {
	var declared, others []*plugin.Project
	for _, ecosystem := range ecosystemsFor(c, o) {
		p, err := ecosystem(c, o)
		switch {
		case err != nil:
			return nil, fault.Input("%w", part.Inert(err))
		case p != nil && p.Manifest:
			declared = append(declared, p)
		case p != nil:
			others = append(others, p)
		}
	}
	projects := slices.Concat(declared, others)

	if len(o.Command) > 0 {
		if language := hostbase.CommandLanguage(c.Files, o.Command[0]); language != nil {
			if i := slices.IndexFunc(projects, func(p *plugin.Project) bool { return p.Language == language }); i >= 0 {
				return projects[i], nil
			}
		}
		// A module's program that is built already needs no compiler.
		if len(declared) > 0 && (declared[0].Language != nil || part.FirstFile(c.Files, o.Command[0]) == "") {
			return declared[0], nil
		}
		return &plugin.Project{Dir: part.AppDir}, nil
	}

	reason := fault.Input("it holds no package.json, Python program, Go program or Linux executable; " +
		"say how to start it with --command")
	for i, p := range projects {
		if p.Builds {
			return p, nil
		}
		dir, err := fs.Sub(c.Files, cmp.Or(c.Workspace, "."))
		if err == nil {
			_, err = p.Programs(dir, o)
		}
		if err == nil {
			return p, nil
		}
		if i == 0 {
			reason = err
		}
		if i+1 == len(declared) {
			break // a stray script is not what a manifest describes
		}
	}
	return nil, reason
}
