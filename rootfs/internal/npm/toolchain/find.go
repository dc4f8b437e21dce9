package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"proofcell/internal/cache"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/npm/manifest"
	"proofcell/rootfs/internal/npm/upstream"
	"proofcell/rootfs/internal/npm/userconfig"
	"proofcell/rootfs/internal/part"
)

// A Client is a package client, and where it is to come from.
type Client struct {
	client.Client
	// host is the host's executable or package, if that will do. Otherwise it comes from the user's registry.
	host string
	// bundled says that it is the npm that came with Node.
	bundled bool
}

// Key tells one client from another, without asking a registry.
func (c Client) Key() string {
	return fmt.Sprint(c.Client, c.bundled, part.Stamp(c.host, filepath.Join(c.host, "package.json")))
}

// Find settles where a client comes from: the project's own copy, the host, or else the user's registry.
func Find(ctx context.Context, store *cache.Store, npm userconfig.NPM, wanted client.Client) (Client, error) {
	found := Client{Client: wanted}
	if wanted.Script != "" {
		return found, nil
	}
	if wanted.Name == launcher.NPM {
		found.bundled = wanted.Versions == client.AnyVersion || wanted.Accepts(npm.Defaults.Version)
		return found, nil
	}
	program, version, err := OnHost(ctx, store, wanted.Name)
	if err == nil && wanted.Accepts(version) {
		found.Versions = version
		found.host = clientFiles(found.Client, program)
	}
	return found, err
}

// OnHost returns the program that the user starts by a client's name, and its version. Both are "" if there is none.
func OnHost(ctx context.Context, store *cache.Store, name string) (program, version string, err error) {
	program, err = exec.LookPath(name)
	if err != nil || strings.Contains(program, "/node_modules/.bin/") { // that one is a project's
		return "", "", nil
	}
	corepack := filepath.Join(hostbase.SettingDir("COREPACK_HOME", ".cache/node/corepack"), "lastKnownGood.json")
	key := []string{"version", part.Stamp(program, corepack), hostbase.ShimState(program)}
	version, err = part.Remember(ctx, store, "the version of "+program, key, func() (string, error) {
		// Corepack's stand-in for a client that was never used would download it.
		variables := append(hostbase.HostEnvironment("NODE_OPTIONS="), "COREPACK_ENABLE_NETWORK=0", "YARN_IGNORE_PATH=1")
		out, err := hostbase.RunHost(ctx, variables, program, "--version")
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
			return "", nil
		}
		return upstream.ExactVersion(strings.TrimSpace(string(out))), err
	})
	return program, version, err
}

// clientFiles returns the executable or the package behind a host's program, or "" if that is a shim or a bundle.
func clientFiles(c client.Client, program string) string {
	file, err := filepath.EvalSymlinks(program)
	if err != nil {
		return ""
	}
	head, _ := hostbase.ReadHostHead(file) // what cannot be read is fetched instead
	if native, _ := c.NativePackage(c.Versions, runtime.GOARCH, true); native != "" {
		if strings.HasPrefix(string(head), part.ELFMagic) && strings.TrimSuffix(filepath.Base(file), ".exe") == c.Name {
			return file
		}
		return ""
	}
	dir := filepath.Dir(filepath.Dir(file))
	m, _ := manifest.Read(os.DirFS(dir), ".") // likewise
	if m.Text("name") != c.Package() {
		return ""
	}
	return dir
}
