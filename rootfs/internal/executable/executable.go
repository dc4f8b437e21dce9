// Package executable is the ecosystem of programs that are built already.
package executable

import (
	"io/fs"
	"path"

	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// Recognise finds a ready executable, at the top of the code or in bin.
func Recognise(c *plugin.Code, _ plugin.Options) (*plugin.Project, error) {
	for _, dir := range []string{".", "bin"} {
		names := part.FilesIn(c.Files, dir, func(name string) bool {
			head, _ := part.ReadHead(c.Files, name, int64(len(part.ELFMagic)))
			return string(head) == part.ELFMagic && !hostbase.IsLibraryName(path.Base(name))
		})
		if len(names) == 0 {
			continue
		}
		var programs []plugin.Program
		for _, name := range names {
			programs = append(programs, plugin.Program{Name: path.Base(name), Argv: []string{"./" + name}})
		}
		plugin.Rank(programs, c.Folder)
		return &plugin.Project{Dir: part.AppDir, Start: func(fs.FS) ([]plugin.Program, error) { return programs, nil }}, nil
	}
	return nil, nil
}
