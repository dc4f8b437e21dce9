// Package toolchain finds npm, pnpm, Yarn and Bun, on the host or in the user's registry, and makes a part of them.
package toolchain

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/npm/manifest"
	"proofcell/rootfs/internal/npm/upstream"
	"proofcell/rootfs/internal/npm/userconfig"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// ClientsDir holds, in the toolchain, a folder for each client.
const ClientsDir = "clients"

// Tools returns what a build step needs to run the host's npm and some more clients.
func Tools(ctx context.Context, env plugin.Env, npm userconfig.NPM, clients ...Client) (hostbase.Tools, error) {
	tools := hostbase.Tools{Language: hostbase.Node}
	clients = slices.DeleteFunc(slices.Clone(clients), func(c Client) bool { return c.bundled })
	if len(clients) == 0 {
		return tools, nil
	}
	node, err := env.Cells.Runtime(ctx, hostbase.Node)
	if err != nil {
		return tools, err
	}
	hostNode, err := env.Cells.ClientOf(ctx, hostbase.Node, node)
	if err != nil {
		return tools, err
	}
	plain, err := env.Cells.ClientToolchain(ctx, hostbase.Node, hostNode)
	if err != nil {
		return tools, err
	}
	// Neither the target nor its entry has a say in where a client comes from.
	registries, err := upstream.New(npm.Values, env.Logins)
	if err != nil {
		return tools, err
	}
	defer registries.Close()
	downloads := downloader{env: env, registries: registries, node: node.Version}

	key := []string{plain.Digest}
	var names []string
	var sources []source
	for _, c := range clients {
		s, err := sourceOf(ctx, c, downloads)
		if err != nil {
			return tools, err
		}
		key = append(key, s.key)
		names = append(names, c.Name)
		sources = append(sources, s)
	}
	label := fmt.Sprintf("%s for node %s", strings.Join(names, " and "), node.Version)
	whole, err := env.Store.Part(ctx, part.ToolchainRole, label, key, func() (part.FileSet, error) {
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
	tools.Toolchain = &whole
	return tools, err
}

// A source plans the files of a client: its package, or one executable by the client's name.
type source struct {
	key   string
	files func() (part.FileSet, error)
}

func sourceOf(ctx context.Context, c Client, downloads downloader) (source, error) {
	switch {
	case c.Script != "":
		return source{c.Script, func() (part.FileSet, error) { return part.NewFileSet(), nil }}, nil
	case c.host != "":
		return source{c.Key(), func() (part.FileSet, error) { return copyFromHost(c) }}, nil
	}
	version := upstream.ExactVersion(c.Versions)
	if version == "" {
		release, err := downloads.pick(ctx, c.Package(), c.Versions)
		if fault.IsInput(err) {
			problem := fmt.Errorf("it is installed by %s %s, which the host lacks, and %w", c.Name, c.Versions, err)
			remedy := "install that version of " + c.Name + " and put it on PATH"
			return source{}, &part.MismatchError{Problem: part.Inert(problem).Error(), Remedy: remedy}
		} else if err != nil {
			return source{}, err
		}
		version = release.Version
	}
	native, executable := c.NativePackage(version, runtime.GOARCH, cpu.X86.HasAVX2)
	name := cmp.Or(native, c.Package())
	key := fmt.Sprintf("{%s %s} %s", name, version, downloads.registries.Of(name))
	return source{key, func() (part.FileSet, error) {
		files, err := downloads.unpack(ctx, c.Name, name, version)
		if err != nil || native == "" {
			return files, err
		}
		if files["/"+executable].Open == nil {
			return nil, fmt.Errorf("%s@%s has no file %s", name, version, executable)
		}
		alone := part.NewFileSet()
		alone.Add(c.Name, files["/"+executable])
		return alone, nil
	}}, nil
}

func copyFromHost(c Client) (part.FileSet, error) {
	a := hostbase.NewAssembly(part.NewFileSet())
	if info, err := os.Stat(c.host); err == nil && info.IsDir() {
		return a.Files, a.AddTree(c.host, "/", hostbase.Relocation{}, nil)
	}
	executable, err := part.HostFile(c.host)
	a.Files.Add(c.Name, executable)
	return a.Files, err
}

// A downloader gets the clients that the host lacks from the user's registry.
type downloader struct {
	env        plugin.Env
	registries *upstream.Registries
	node       string // the version that they are to run on
}

func (d downloader) pick(ctx context.Context, name, versions string) (*upstream.Release, error) {
	listing, err := d.registries.List(ctx, name)
	if err != nil {
		return nil, err
	}
	rule := upstream.Rule{Engines: map[string]string{"node": d.node}}
	return listing.Release(listing.Pick(versions, rule), versions)
}

// unpack plans the files of the package that holds a client.
func (d downloader) unpack(ctx context.Context, clientName, name, version string) (part.FileSet, error) {
	release, err := d.pick(ctx, name, version)
	if err != nil {
		return nil, err
	}
	if clientName == launcher.PNPM && !release.RunsOn(map[string]string{"node": d.node}) {
		return nil, &part.MismatchError{
			Problem: fmt.Sprintf("it is installed by pnpm %s, which does not run on node %s", version, d.node),
			Remedy:  "put a newer Node first on PATH",
		}
	}
	dir, err := d.env.Store.ScratchDir()
	if err != nil {
		return nil, err
	}
	d.env.Log.Progress("downloading %s %s", clientName, version)
	if _, err := d.registries.Download(ctx, release, dir); err != nil {
		// It is not the target, and so no finding about it.
		return nil, fault.Host(errors.New(err.Error()))
	}
	return d.env.Unpack(dir, plugin.Tarball, name)
}

// runners are the clients' second programs, each with the subcommand that it stands for.
var runners = map[string]struct{ name, subcommand string }{launcher.PNPM: {"pnpx", "dlx"}, launcher.Bun: {"bunx", "x"}}

// addClient puts a client in a toolchain, with the scripts in bin that start it.
func addClient(toolchain part.FileSet, c Client, s source) error {
	files, err := s.files()
	if err != nil {
		return err
	}
	dir := path.Join("/", ClientsDir, c.Name)
	toolchain.Graft(dir, files)

	var command string
	switch {
	case c.Script != "":
		command = "node " + shellQuote(path.Join(part.AppDir, c.Script))
	case !files.Has("/package.json"):
		command = part.ToolchainDir + path.Join(dir, c.Name)
	default:
		var m manifest.Manifest
		if err := json.Unmarshal(files.Read("/package.json"), &m); err != nil {
			return fmt.Errorf("read the package.json of %s: %w", c.Name, part.Inert(err))
		}
		command = "node " + shellQuote(part.ToolchainDir+path.Join(dir, m.Table("bin")[c.Name]))
	}
	const script = "#!/bin/sh\nexec %s \"$@\"\n"
	toolchain.AddData("/bin/"+c.Name, fmt.Appendf(nil, script, command))
	if runner, ok := runners[c.Name]; ok {
		toolchain.AddData("/bin/"+runner.name, fmt.Appendf(nil, script, command+" "+runner.subcommand))
	}
	return nil
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
