package rootfs

import (
	"fmt"
	"path"
	"strings"
)

// binaryProject recognises a ready executable, at the top of the code or in bin.
func binaryProject(c *code) (*project, error) {
	for _, dir := range []string{".", "bin"} {
		programs := filesIn(c.files, dir, func(name string) bool {
			head, _ := readHead(c.files, name, int64(len(elfMagic)))
			return string(head) == elfMagic && !isLibraryName(path.Base(name))
		})
		if len(programs) == 0 {
			continue
		}
		return &project{dir: AppDir, start: func() ([]string, error) {
			if len(programs) > 1 {
				return nil, fmt.Errorf("it holds several executables (%s)", strings.Join(programs, ", "))
			}
			return []string{"./" + programs[0]}, nil
		}}, nil
	}
	return nil, nil
}

func isLibraryName(name string) bool {
	ext := path.Ext(name)
	return ext == ".so" || ext == ".node" || ext == ".o" || strings.Contains(name, ".so.")
}
