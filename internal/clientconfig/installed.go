package clientconfig

import (
	"cmp"
	"os"
	"path/filepath"

	"proofcell/internal/words"
)

// Installed returns the config files that exist for the user with the given home,
// and those of the project in cwd, each once. Either folder may be "". A file may
// declare no server: see [ErrNoServers].
//
// The places of every operating system are tried on each, since a mounted or
// copied home keeps its layout.
func Installed(home, cwd string, getenv func(string) string) []string {
	var files []string
	seen := map[string]bool{}
	add := func(dir string, names ...string) {
		for _, name := range names {
			file := filepath.Join(dir, name)
			if dir != "" && isFile(file) && !seen[realPath(file)] {
				seen[realPath(file)] = true
				files = append(files, file)
			}
		}
	}
	under := func(dir, name string) string {
		if dir == "" {
			return ""
		}
		return filepath.Join(dir, name)
	}

	for _, dir := range []string{
		getenv("XDG_CONFIG_HOME"),
		under(home, ".config"),
		under(home, "Library/Application Support"),
		cmp.Or(getenv("APPDATA"), under(home, "AppData/Roaming")),
	} {
		add(dir, "Claude/claude_desktop_config.json", "zed/settings.json", "Zed/settings.json")
		for _, edition := range []string{"Code", "Code - Insiders", "VSCodium"} {
			user := under(dir, edition+"/User")
			for _, profile := range append([]string{user}, subfolders(under(user, "profiles"), "")...) {
				add(profile, "mcp.json", "settings.json")
			}
		}
	}
	// Windows gives a packaged Claude Desktop a roaming folder of its own.
	for _, dir := range subfolders(under(cmp.Or(getenv("LOCALAPPDATA"), under(home, "AppData/Local")), "Packages"), "claude_") {
		add(dir, "LocalCache/Roaming/Claude/claude_desktop_config.json")
	}
	add(getenv("CLAUDE_CONFIG_DIR"), ".claude.json")
	add(getenv("CODEX_HOME"), "config.toml")
	add(home, ".claude.json", ".cursor/mcp.json", ".vscode-server/data/User/mcp.json",
		".codeium/windsurf/mcp_config.json", ".codeium/mcp_config.json", ".gemini/settings.json", ".codex/config.toml")
	add(cwd, ".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".vscode/settings.json",
		".gemini/settings.json", ".zed/settings.json", ".codex/config.toml")
	return files
}

// subfolders returns the folders in dir whose names, in lower case, have a prefix.
func subfolders(dir, prefix string) []string {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil
	}
	var dirs []string
	for _, e := range entries {
		if e.IsDir() && (prefix == "" || words.StartsIn(e.Name(), prefix)) {
			dirs = append(dirs, filepath.Join(dir, e.Name()))
		}
	}
	return dirs
}
