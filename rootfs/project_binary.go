package rootfs

import (
	"io/fs"
	"path"
	"strings"
)

// binaryProject recognises a ready executable, at the top of the code or in bin.
func binaryProject(c *code, _ Options) (*project, error) {
	for _, dir := range []string{".", "bin"} {
		names := filesIn(c.files, dir, func(name string) bool {
			head, _ := readHead(c.files, name, int64(len(elfMagic)))
			return string(head) == elfMagic && !isLibraryName(path.Base(name))
		})
		if len(names) == 0 {
			continue
		}
		var programs []program
		for _, name := range names {
			programs = append(programs, program{path.Base(name), []string{"./" + name}})
		}
		rank(programs, c.folder)
		return &project{dir: AppDir, start: func(fs.FS) ([]program, error) { return programs, nil }}, nil
	}
	return nil, nil
}

func isLibraryName(name string) bool {
	ext := path.Ext(name)
	return ext == ".so" || ext == ".node" || ext == ".o" || strings.Contains(name, ".so.")
}
