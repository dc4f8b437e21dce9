// Package pypi fetches Python packages, and installs Python projects as the user's launcher would.
package pypi

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"proofcell/internal/fault"
	"proofcell/internal/ref"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/provenance"
	"proofcell/rootfs/internal/pypi/dist"
	"proofcell/rootfs/internal/pypi/installer"
	"proofcell/rootfs/internal/registry"
	"proofcell/rootfs/internal/sigstore"
)

// A source is a package's name with its extras, and a version or range.
type source struct {
	name, extras string
	wanted       string // as it was written
	specifier    dist.Specifier
}

// NewSource returns the source of a pypi: reference.
func NewSource(r ref.Ref) (plugin.Source, error) {
	wanted := cmp.Or(r.Pin, "latest")
	specifier, ok := dist.ParseSpecifier(wanted)
	if !ok && wanted != "latest" {
		return nil, fault.Input("%q is not a version or range of a PyPI package", wanted)
	}
	return source{r.Name, r.Extras, wanted, specifier}, nil
}

// Fetch asks no index about a pinned version that is in the cache.
func (s source) Fetch(ctx context.Context, env plugin.Env) (*plugin.Code, error) {
	key, err := fileKey(ctx, env) // before resolve settles the Python
	if err != nil {
		return nil, err
	}
	resolve := sync.OnceValues(func() (dist.File, error) { return s.resolve(ctx, env) })
	version := strings.TrimLeft(s.wanted, "= ")
	if !s.specifier.IsPinned() {
		found, err := resolve()
		if err != nil {
			return nil, err
		}
		version = found.Version()
	}
	label := fmt.Sprintf("pypi:%s@%s", s.name, version)
	c, err := env.StoredPackage(ctx, label, append(key, label), func(dir string) (registry.Origin, error) {
		found, err := resolve()
		if err != nil {
			return registry.Origin{}, err
		}
		return download(ctx, env, label, found, dir)
	})
	if err != nil {
		return nil, err
	}
	stored := dist.File{Name: c.File}
	c.Name = s.name
	c.Version = stored.Version()
	c.Extras = s.extras
	c.Format = formatOf(stored)
	c.Provenance, err = env.CheckProvenance(ctx, c.Origin, plugin.AttestationSource{
		Label:   label,
		Accept:  dist.AcceptProvenance,
		Connect: func() (*registry.Client, error) { return installer.Connect(ctx, env) },
		Verify: func(root *sigstore.Root, document []byte) (*plugin.Signer, error) {
			return provenance.PyPI(root, document, c.File, strings.TrimPrefix(c.Digest, "sha256:"))
		},
	})
	return c, err
}

// fileKey returns what decides which of a version's files is taken.
func fileKey(ctx context.Context, env plugin.Env) ([]string, error) {
	settings, err := installer.Key(ctx, env)
	o := env.Options
	key := []string{
		settings, o.Launcher.Registry, o.Launcher.SHA256, commandPython(o), requestedPython(o.Launcher.Python),
		fmt.Sprint(hostPythons(o.Launcher.Python)), env.Cells.Needs.Runtimes[hostbase.Python].Chosen(),
	}
	if env.Cells.Given != nil {
		key = append(key, env.Cells.Given.Part.Digest)
	}
	return key, err
}

// download stores a file of an index, and its content as a part, in dir.
func download(ctx context.Context, env plugin.Env, label string, f dist.File, dir string) (registry.Origin, error) {
	client, err := installer.Connect(ctx, env)
	if err != nil {
		return registry.Origin{}, err
	}
	env.Log.Progress("downloading %s", label)
	o, err := registry.FetchPackage(ctx, client, f.URL, installer.Checksum(f), dir)
	if err != nil {
		return o, fmt.Errorf("download %s: %w", label, err)
	}
	o.File = f.Name
	o.Pythons = f.Pythons()
	o.Published = f.Uploaded
	o.Attested = f.Provenance != ""
	// An index keeps provenance elsewhere on its host, as it does files.
	o.AttestationURL = plugin.OnRegistry(f.Index.ResolveReference(&url.URL{Path: "/"}), f.Provenance)
	return o, env.StoreArchive(ctx, dir, formatOf(f), f.Name)
}

func formatOf(f dist.File) plugin.Format {
	if f.IsWheel() {
		return plugin.Wheel
	}
	return plugin.SourcePackage
}
