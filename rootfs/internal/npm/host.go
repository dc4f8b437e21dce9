package npm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// A nodeClient is a package client, and where it is to come from.
type nodeClient struct {
	npm.Client
	// host is the host's executable or package, if that will do. Otherwise it comes from the user's registry.
	host string
	// bundled says that it is the npm that came with Node.
	bundled bool
}

// key tells one client from another, without asking a registry.
func (c nodeClient) key() string {
	return fmt.Sprint(c.Client, c.bundled, part.Stamp(c.host, filepath.Join(c.host, "package.json")))
}

// findClient settles where a client comes from: the project's own copy, the host, or else the user's registry.
func findClient(ctx context.Context, env plugin.Env, wanted npm.Client) (nodeClient, error) {
	client := nodeClient{Client: wanted}
	if wanted.Script != "" {
		return client, nil
	}
	if wanted.Name == launcher.NPM {
		defaults, err := loadNPMDefaults(ctx, env)
		client.bundled = wanted.Versions == anyVersion || wanted.Accepts(defaults.Version)
		return client, err
	}
	program, version, err := hostClient(ctx, env, wanted.Name)
	if err == nil && wanted.Accepts(version) {
		client.Versions = version
		client.host = clientFiles(client.Client, program)
	}
	return client, err
}

// hostClient returns the program that the user starts by a client's name, and its version. Both are "" if there is none.
func hostClient(ctx context.Context, env plugin.Env, name string) (program, version string, err error) {
	program, err = exec.LookPath(name)
	if err != nil || strings.Contains(program, "/node_modules/.bin/") { // that one is a project's
		return "", "", nil
	}
	corepack := filepath.Join(hostbase.SettingDir("COREPACK_HOME", ".cache/node/corepack"), "lastKnownGood.json")
	key := []string{"version", part.Stamp(program, corepack), hostbase.ShimState(program)}
	version, err = part.Remember(ctx, env.Store.Cache, "the version of "+program, key, func() (string, error) {
		// Corepack's stand-in for a client that was never used would download it.
		variables := append(hostbase.HostEnvironment("NODE_OPTIONS="), "COREPACK_ENABLE_NETWORK=0", "YARN_IGNORE_PATH=1")
		out, err := hostbase.RunHost(ctx, variables, program, "--version")
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
			return "", nil
		}
		return exactVersion(strings.TrimSpace(string(out))), err
	})
	return program, version, err
}

// clientFiles returns the executable or the package behind a host's program, or "" if that is a shim or a bundle.
func clientFiles(client npm.Client, program string) string {
	file, err := filepath.EvalSymlinks(program)
	if err != nil {
		return ""
	}
	head, _ := hostbase.ReadHostHead(file) // what cannot be read is fetched instead
	if native, _ := client.NativePackage(client.Versions, runtime.GOARCH, true); native != "" {
		if strings.HasPrefix(string(head), part.ELFMagic) && strings.TrimSuffix(filepath.Base(file), ".exe") == client.Name {
			return file
		}
		return ""
	}
	dir := filepath.Dir(filepath.Dir(file))
	m, _ := readManifest(os.DirFS(dir), ".") // likewise
	if m.text("name") != client.Package() {
		return ""
	}
	return dir
}
