package npm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

// clientsDir holds, in the toolchain, a folder for each client.
const clientsDir = "/clients"

// nodeToolchain returns the part that holds the host's npm and some more clients, or nil if that npm is all.
func nodeToolchain(ctx context.Context, env plugin.Env, clients []nodeClient) (*part.Part, error) {
	clients = slices.DeleteFunc(slices.Clone(clients), func(c nodeClient) bool { return c.bundled })
	if len(clients) == 0 {
		return nil, nil
	}
	r, err := env.Cells.Runtime(ctx, hostbase.Node)
	if err != nil {
		return nil, err
	}
	i, err := env.Cells.ClientOf(ctx, hostbase.Node, r)
	if err != nil {
		return nil, err
	}
	plain, err := env.Cells.ClientToolchain(ctx, hostbase.Node, i)
	if err != nil {
		return nil, err
	}
	key := []string{plain.Digest}
	var names []string
	var sources []clientSource
	for _, client := range clients {
		source, err := findClientSource(ctx, env, client, r.Version)
		if err != nil {
			return nil, err
		}
		key = append(key, source.key)
		names = append(names, client.Name)
		sources = append(sources, source)
	}

	label := fmt.Sprintf("%s for node %s", strings.Join(names, " and "), r.Version)
	part, err := env.Store.Part(ctx, part.ToolchainRole, label, key, func() (part.FileSet, error) {
		tree, err := env.Store.Open(plain)
		if err != nil {
			return nil, err
		}
		files, err := part.ReadFileSet(tree, nil)
		for i := 0; err == nil && i < len(clients); i++ {
			err = addClient(files, clients[i], sources[i])
		}
		return files, err
	})
	return &part, err
}

// A clientSource plans the files of a client: its package, or one executable by the client's name.
type clientSource struct {
	key   string
	files func() (part.FileSet, error)
}

func findClientSource(ctx context.Context, env plugin.Env, client nodeClient, nodeVersion string) (clientSource, error) {
	switch {
	case client.Script != "":
		return clientSource{client.Script, func() (part.FileSet, error) { return part.NewFileSet(), nil }}, nil
	case client.host != "":
		return clientSource{client.key(), func() (part.FileSet, error) { return copyClient(client) }}, nil
	}
	source, err := registryClientSource(ctx, env, client.Client, nodeVersion)
	if fault.IsInput(err) {
		problem := fmt.Errorf("it is installed by %s %s, which the host lacks, and %w", client.Name, client.Versions, err)
		return source, &part.MismatchError{
			Problem: part.Inert(problem).Error(),
			Remedy:  "install that version of " + client.Name + " and put it on PATH",
		}
	}
	return source, err
}

func copyClient(client nodeClient) (part.FileSet, error) {
	a := hostbase.NewAssembly(part.NewFileSet())
	if info, err := os.Stat(client.host); err == nil && info.IsDir() {
		return a.Files, a.AddTree(client.host, "/", hostbase.Relocation{}, nil)
	}
	executable, err := part.HostFile(client.host)
	a.Files.Add(client.Name, executable)
	return a.Files, err
}

// registryClientSource finds a client in the user's registry.
func registryClientSource(ctx context.Context, env plugin.Env, client npm.Client, nodeVersion string) (clientSource, error) {
	// Neither the target nor its entry has a say in where a client comes from.
	settings, err := loadNPMSettings(ctx, env, npm.Named(launcher.NPM), npm.Config{}, launcher.Node{})
	if err != nil {
		return clientSource{}, err
	}
	connection, err := settings.NewClient(env.Logins)
	if err != nil {
		return clientSource{}, err
	}
	env.Store.Keep(closer(connection.Close))
	resolve := func(p npmPackage) (*release, error) {
		return p.resolve(ctx, settings, connection, func(listing packument) (string, error) {
			return listing.pick(p.wanted, pickRule{engines: map[string]string{"node": nodeVersion}}), nil
		})
	}

	version := exactVersion(client.Versions)
	if version == "" {
		found, err := resolve(npmPackage{client.Package(), client.Versions})
		if err != nil {
			return clientSource{}, err
		}
		version = found.version
	}
	native, executable := client.NativePackage(version, runtime.GOARCH, cpu.X86.HasAVX2)
	p := npmPackage{cmp.Or(native, client.Package()), version}
	download := func() (part.FileSet, error) {
		found, err := resolve(p)
		if err != nil {
			return nil, err
		}
		if !found.runsOn(map[string]string{"node": nodeVersion}) && client.Name == launcher.PNPM {
			return nil, &part.MismatchError{
				Problem: fmt.Sprintf("it is installed by pnpm %s, which does not run on node %s", version, nodeVersion),
				Remedy:  "put a newer Node first on PATH",
			}
		}
		dir, err := env.Store.ScratchDir()
		if err != nil {
			return nil, err
		}
		env.Log.Progress("downloading %s %s", client.Name, version)
		if _, err := found.download(ctx, settings, connection, p.name, dir); err != nil {
			// It is not the target, and so no finding about it.
			return nil, fault.Host(errors.New(err.Error()))
		}
		files, err := unpackClient(env, filepath.Join(dir, registry.ArchiveFile))
		if err != nil || native == "" {
			return files, err
		}
		alone := part.NewFileSet()
		alone.Add(client.Name, files["/"+executable])
		if alone["/"+client.Name].Open == nil {
			return nil, fmt.Errorf("%s@%s has no file %s", p.name, version, executable)
		}
		return alone, nil
	}
	return clientSource{fmt.Sprint(p, settings.registryOf(p.name)), download}, nil
}

type closer func()

func (c closer) Close() error {
	c()
	return nil
}

// unpackClient plans the files of a client's tarball.
func unpackClient(env plugin.Env, archive string) (part.FileSet, error) {
	dir, err := env.Store.ScratchDir()
	if err != nil {
		return nil, err
	}
	if err := plugin.UnpackArchive(dir, archive, true); err != nil {
		return nil, fmt.Errorf("unpack a package client: %w", part.Inert(err))
	}
	top, err := os.ReadDir(dir)
	if err != nil || len(top) != 1 || !top[0].IsDir() {
		return nil, cmp.Or(err, errors.New("unpack a package client: it is not one folder"))
	}
	return env.Store.ReadScratch(filepath.Join(dir, top[0].Name()))
}

// runners are the clients' second programs, each with the subcommand that it stands for.
var runners = map[string][2]string{launcher.PNPM: {"pnpx", "dlx"}, launcher.Bun: {"bunx", "x"}}

// addClient puts a client in a toolchain, with the scripts in bin that start it.
func addClient(toolchain part.FileSet, client nodeClient, source clientSource) error {
	files, err := source.files()
	if err != nil {
		return err
	}
	dir := path.Join(clientsDir, client.Name)
	toolchain.Graft(dir, files)

	var command string
	switch {
	case client.Script != "":
		command = "node " + shellQuote(path.Join(part.AppDir, client.Script))
	case !files.Has("/package.json"):
		command = part.ToolchainDir + path.Join(dir, client.Name)
	default:
		var m manifest
		if err := json.Unmarshal(files.Read("/package.json"), &m); err != nil {
			return fmt.Errorf("read the package.json of %s: %w", client.Name, part.Inert(err))
		}
		command = "node " + shellQuote(part.ToolchainDir+path.Join(dir, m.table("bin")[client.Name]))
	}
	toolchain.AddData("/bin/"+client.Name, fmt.Appendf(nil, "#!/bin/sh\nexec %s \"$@\"\n", command))
	if runner, ok := runners[client.Name]; ok {
		toolchain.AddData("/bin/"+runner[0], fmt.Appendf(nil, "#!/bin/sh\nexec %s %s \"$@\"\n", command, runner[1]))
	}
	return nil
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
