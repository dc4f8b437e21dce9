package hostbase

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"proofcell/rootfs/internal/part"
)

// A Container is an OCI image, stored as a base.
type Container struct {
	Entrypoint, Cmd, Env []string
	Dir                  string
	Created              time.Time

	Digest string    `json:"-"`
	Part   part.Part `json:"-"`
	Files  fs.FS     `json:"-"`
}

// Path returns the folders of the image's PATH.
func (c *Container) Path() []string {
	for _, variable := range slices.Backward(c.Env) {
		if list, ok := strings.CutPrefix(variable, "PATH="); ok {
			return strings.Split(list, ":")
		}
	}
	return []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
}

// Environment returns the image's variables. HOME is the cell's, where the decoys are.
func (c *Container) Environment() []string {
	env := slices.DeleteFunc(slices.Clone(c.Env), func(variable string) bool {
		name, _, ok := strings.Cut(variable, "=")
		return !ok || name == "HOME" || name == "PATH"
	})
	return append(env, "PATH="+strings.Join(c.Path(), ":"))
}

// LookPath returns the absolute path of the program that a name starts from dir, or "".
func (c *Container) LookPath(program, dir string) string {
	dirs := c.Path()
	if path.IsAbs(program) {
		dirs = []string{"/"}
	} else if strings.Contains(program, "/") {
		dirs = []string{dir}
	}
	for _, dir := range dirs {
		if name := path.Join("/", dir, program); part.IsFile(c.Files, name[1:]) {
			return name
		}
	}
	return ""
}
