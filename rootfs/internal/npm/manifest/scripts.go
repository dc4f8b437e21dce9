package manifest

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/launcher"
	"proofcell/internal/lazy"
	"proofcell/rootfs/internal/part"
)

// InstallCommands returns what npm would run as it installs the package.
func (m Manifest) InstallCommands(hasGyp bool) []string {
	scripts := m.Table("scripts")
	// npm runs the other two around this one. Without --force, it would check devEngines.
	if scripts["install"] != "" {
		return []string{"npm run --force install"}
	}
	var commands []string
	if scripts["preinstall"] != "" {
		commands = append(commands, "npm run --force preinstall")
	} else if hasGyp && string(m["gypfile"]) != "false" {
		commands = append(commands, "node-gyp rebuild")
	}
	if scripts["postinstall"] != "" {
		commands = append(commands, "npm run --force postinstall")
	}
	return commands
}

// BuildScript returns the name of the script that builds the package, or "". A launcher runs only prepare.
func (m Manifest) BuildScript(byLauncher bool) string {
	if byLauncher && m.Table("scripts")["prepare"] != "" {
		return "prepare"
	}
	for _, script := range []string{"build", "compile", "prepare"} {
		if m.Table("scripts")[script] != "" {
			return script
		}
	}
	return ""
}

// BuildCommand returns what builds the package in dir from its sources with a client, or "".
func (m Manifest) BuildCommand(files fs.FS, dir, client string, byLauncher bool) string {
	script := m.BuildScript(byLauncher)
	switch {
	case script != "" && client == launcher.NPM:
		return "npm run --force " + script
	case script != "":
		return client + " run " + script
	case part.IsFile(files, path.Join(dir, "tsconfig.json")) && m.Dependencies(true)["typescript"] != "":
		return "npx --no-install tsc"
	}
	return ""
}

// CanBuild reports whether the package at the top of files has a build.
func (m Manifest) CanBuild(files fs.FS) bool {
	return m.BuildCommand(files, ".", launcher.NPM, false) != ""
}

// clientPrograms are the clients by the names of their programs, but for npm, which every build has.
var clientPrograms = map[string]string{
	"pnpm": launcher.PNPM, "pnpx": launcher.PNPM, "yarn": launcher.Yarn, "bun": launcher.Bun, "bunx": launcher.Bun,
}

var scriptWord = lazy.Regexp(`[\w:*./@-]{1,100}`)

// ClientsCalled returns the clients that some scripts call, by themselves or through the scripts that they name.
func (m Manifest) ClientsCalled(names ...string) []string {
	const maxScripts = 1000
	const maxScriptWords = 1000
	scripts := m.Table("scripts")
	known := slices.Sorted(maps.Keys(scripts))
	known = known[:min(len(known), maxScripts)]
	var clients []string
	for i := 0; i < min(len(names), maxScriptWords); i++ {
		if client := clientPrograms[names[i]]; client != "" {
			clients = append(clients, client)
		}
		// Runners such as npm-run-all take patterns.
		word := strings.TrimPrefix(names[i], "npm:")
		patterns := []string{word, "pre" + word, "post" + word}
		for _, name := range known {
			if part.MatchesAny(patterns, name) {
				names = append(names, scriptWord().FindAllString(scripts[name], maxScriptWords)...)
				delete(scripts, name)
			}
		}
	}
	return clients
}
