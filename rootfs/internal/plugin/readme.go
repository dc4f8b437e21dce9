package plugin

import (
	"io/fs"
	"path"
	"strings"

	"proofcell/rootfs/internal/part"
)

// MetadataFile returns the name of the metadata of the distribution in dir, or "".
func MetadataFile(files fs.FS, dir string) string {
	entries, _ := fs.ReadDir(files, dir) // a folder that is not there has none
	for _, e := range entries {
		if name := path.Join(dir, e.Name(), "METADATA"); path.Ext(e.Name()) == ".dist-info" && part.IsFile(files, name) {
			return name
		}
	}
	return part.FirstFile(files, path.Join(dir, "PKG-INFO"))
}

// MaxReadme is how much of a README is read.
const MaxReadme = 256 << 10

// FindReadme returns the name of the README in dir, or "".
func FindReadme(files fs.FS, dir string) string {
	if name := MetadataFile(files, dir); name != "" {
		return name
	}
	found := part.FilesIn(files, dir, func(name string) bool {
		return strings.HasPrefix(strings.ToLower(path.Base(name)), "readme")
	})
	for _, name := range found {
		if strings.EqualFold(path.Base(name), "readme.md") {
			return name
		}
	}
	return part.FirstFile(files, found...)
}
