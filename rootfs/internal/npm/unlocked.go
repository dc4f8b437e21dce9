package npm

import (
	"fmt"
	"io/fs"
	"os"
	"slices"

	"proofcell/internal/inert"
	"proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/npm/manifest"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// checkUnlocked fails if a folder with no lock file holds other versions in its node_modules than the new
// install in app. Its server runs on those, and nothing else records them.
func checkUnlocked(store *part.Store, c *plugin.Code, app part.Part) error {
	locked := slices.ContainsFunc(client.LockFiles(), func(name string) bool { return part.IsFile(c.Files, name) })
	if c.HostDir == "" || locked {
		return nil
	}
	host, err := os.OpenRoot(c.HostDir)
	if err != nil {
		return plugin.Unreadable(c.HostDir, err)
	}
	store.Keep(host)
	installed, err := store.Open(app)
	if err != nil {
		return err
	}
	// The patterns are valid, and a folder that cannot be read has no packages.
	plain, _ := fs.Glob(host.FS(), "node_modules/[^@.]*")
	scoped, _ := fs.Glob(host.FS(), "node_modules/@*/*")
	for _, dir := range append(plain, scoped...) {
		own := versionIn(host.FS(), dir)
		audited := versionIn(installed, dir)
		if own != "" && audited != "" && own != audited {
			const problem = "its %.200s is version %.50s, and with no lock file a new install gives %.50s"
			return &part.MismatchError{
				Problem: inert.Line(fmt.Sprintf(problem, dir, own, audited)),
				Remedy:  "make a lock file, as `npm install --package-lock` does, or remove node_modules and install anew",
			}
		}
	}
	return nil
}

// versionIn returns the version of the package in dir, or "" if there is none.
func versionIn(files fs.FS, dir string) string {
	m, _ := manifest.Read(files, dir)
	return m.Text("version")
}
