package folder

import (
	"path"

	"github.com/BurntSushi/toml"

	"proofcell/internal/lazy"
	"proofcell/internal/textfile"
	"proofcell/rootfs/internal/part"
)

// bunLogin matches a login that is written out, as a field or in a URL. One that starts with "$" is a variable's name.
var bunLogin = lazy.Regexp(`\b(token|password)["']?\s*=\s*["'][^$]|://[^/\s"']*@`)

// dropBunLogins takes the registries out of each bunfig.toml that has a login. Bun needs the rest to run a server.
func dropBunLogins(files part.FileSet) {
	for name := range files {
		if path.Base(name) != "bunfig.toml" {
			continue
		}
		text, _ := textfile.Decode(files.Read(name)) // the install reports a broken file
		if !bunLogin().Match(text) {
			continue
		}
		var tables map[string]any
		_ = toml.Unmarshal(text, &tables) // likewise
		install, _ := tables["install"].(map[string]any)
		delete(install, "registry")
		delete(install, "scopes")
		text, _ = toml.Marshal(tables) // of what was just parsed, which cannot fail
		files.AddData(name, text)
	}
}
