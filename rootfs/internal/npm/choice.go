package npm

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"proofcell/internal/cache"
	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/internal/textfile"
	"proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/npm/toolchain"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// projectInstaller returns the installer of the project at the top of some code.
func projectInstaller(ctx context.Context, env plugin.Env, c *plugin.Code, entry launcher.Node) (installer, error) {
	project, err := readProject(env.Store, c)
	if err != nil {
		return installer{}, err
	}
	wanted, err := projectClient(ctx, env.Store.Cache, project)
	if err != nil {
		return installer{}, err
	}
	return newInstaller(ctx, env, wanted, project, entry)
}

// readProject returns the top folder of some code. A folder's image lacks its
// private settings and its node_modules, so those are looked for on the host.
func readProject(store *part.Store, c *plugin.Code) (client.Project, error) {
	original := c.Files
	if c.HostDir != "" {
		root, err := os.OpenRoot(c.HostDir)
		if err != nil {
			return client.Project{}, plugin.Unreadable(c.HostDir, err)
		}
		store.Keep(root)
		original = root.FS()
	}
	texts := map[string][]byte{}
	for _, name := range slices.Concat([]string{"package.json"}, client.LockFiles(), client.SettingsFiles) {
		var err error
		if slices.Contains(client.SettingsFiles, name) {
			texts[name], err = readClientSettings(original, name)
		} else {
			texts[name], err = readIfPresent(c.Files, name)
		}
		if err != nil {
			return client.Project{}, fault.Input("%w", part.Inert(err))
		}
	}
	return client.Project{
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
	if len(text) > client.MaxSettings {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", name, client.MaxSettings)
	}
	text, err = textfile.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return text, nil
}

// projectClient returns the client that the user would install a project with. Where it has the lock files
// of several, that is the one that made its node_modules, or else the only one that the host has.
func projectClient(ctx context.Context, store *cache.Store, project client.Project) (client.Client, error) {
	clients, err := project.Clients()
	if err != nil {
		return client.Client{}, &part.MismatchError{Problem: part.Inert(err).Error(), Remedy: "correct that in the target"}
	}
	if len(clients) == 1 {
		return clients[0], nil
	}
	var names []string
	var used, present []client.Client
	for _, c := range clients {
		names = append(names, c.Name)
		if slices.Contains(project.InstalledBy(), c.Name) {
			used = append(used, c)
		}
		if c.Name == launcher.NPM {
			present = append(present, c)
			continue
		}
		_, version, err := toolchain.OnHost(ctx, store, c.Name)
		if err != nil {
			return client.Client{}, err
		}
		if version != "" {
			present = append(present, c)
		}
	}
	switch {
	case len(used) == 1:
		return used[0], nil
	case len(present) == 1:
		return present[0], nil
	}
	return client.Client{}, &part.MismatchError{
		Problem: "it has the lock files of " + strings.Join(names, " and of ") + ", and nothing says which you would use",
		Remedy:  "name one as packageManager in its package.json, or audit a folder in which that one has installed it",
	}
}
