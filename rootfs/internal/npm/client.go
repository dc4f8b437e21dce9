package npm

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/internal/textfile"
	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// maxClientSettings bounds a project's file of a client's settings.
const maxClientSettings = 256 << 10

// readNodeProject returns the top folder of some code. A folder's image lacks its
// private settings and its node_modules, so those are looked for on the host.
func readNodeProject(env plugin.Env, c *plugin.Code) (npm.Project, error) {
	original := c.Files
	if c.HostDir != "" {
		root, err := os.OpenRoot(c.HostDir)
		if err != nil {
			return npm.Project{}, plugin.Unreadable(c.HostDir, err)
		}
		env.Store.Keep(root)
		original = root.FS()
	}
	texts := map[string][]byte{}
	for _, name := range slices.Concat([]string{"package.json"}, npm.LockFiles(), npm.SettingsFiles) {
		var err error
		if slices.Contains(npm.SettingsFiles, name) {
			texts[name], err = readClientSettings(original, name)
		} else {
			texts[name], err = readIfPresent(c.Files, name)
		}
		if err != nil {
			return npm.Project{}, fault.Input("%w", part.Inert(err))
		}
	}
	return npm.Project{
		Texts:  texts,
		IsFile: func(name string) bool { return part.IsFile(c.Files, name) || part.IsFile(original, name) },
	}, nil
}

// readIfPresent returns a text file, or nil if there is nothing by that name.
func readIfPresent(files fs.FS, name string) ([]byte, error) {
	if part.IsFile(files, name) {
		return part.ReadText(files, name)
	}
	if info, err := fs.Lstat(files, name); err == nil && info.Mode().Type() == fs.ModeSymlink {
		return nil, fmt.Errorf("%s is a link to no file of the target; put the file in its place", name)
	}
	return nil, nil
}

func readClientSettings(files fs.FS, name string) ([]byte, error) {
	text, err := readIfPresent(files, name)
	if err != nil || len(text) == 0 {
		return nil, err
	}
	if len(text) > maxClientSettings {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", name, maxClientSettings)
	}
	text, err = textfile.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return text, nil
}

// projectClient returns the client that the user would install a project with. Where it has the lock files
// of several, that is the one that made its node_modules, or else the only one that the host has.
func projectClient(ctx context.Context, env plugin.Env, project npm.Project) (npm.Client, error) {
	clients, err := project.Clients()
	if err != nil {
		return npm.Client{}, &part.MismatchError{Problem: part.Inert(err).Error(), Remedy: "correct that in the target"}
	}
	if len(clients) == 1 {
		return clients[0], nil
	}
	var names []string
	var used, present []npm.Client
	for _, client := range clients {
		names = append(names, client.Name)
		if slices.Contains(project.InstalledBy(), client.Name) {
			used = append(used, client)
		}
		if client.Name == launcher.NPM {
			present = append(present, client)
			continue
		}
		_, version, err := hostClient(ctx, env, client.Name)
		if err != nil {
			return npm.Client{}, err
		}
		if version != "" {
			present = append(present, client)
		}
	}
	switch {
	case len(used) == 1:
		return used[0], nil
	case len(present) == 1:
		return present[0], nil
	}
	return npm.Client{}, &part.MismatchError{
		Problem: "it has the lock files of " + strings.Join(names, " and of ") + ", and nothing says which you would use",
		Remedy:  "name one as packageManager in its package.json, or audit a folder in which that one has installed it",
	}
}
