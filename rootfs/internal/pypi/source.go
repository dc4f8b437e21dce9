// Package pypi fetches Python packages, and installs Python projects as the user's launcher would.
package pypi

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/ref"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/provenance"
	"proofcell/rootfs/internal/pypi/dist"
	"proofcell/rootfs/internal/registry"
	"proofcell/rootfs/internal/sigstore"
)

// A pypiPackage is a name with its extras, and a version or range.
type pypiPackage struct {
	name, extras, wanted string
	specifier            dist.Specifier
}

func NewSource(r ref.Ref) (plugin.Source, error) {
	p := pypiPackage{name: r.Name, extras: r.Extras, wanted: cmp.Or(r.Pin, "latest")}
	var ok bool
	if p.specifier, ok = dist.ParseSpecifier(p.wanted); !ok && p.wanted != "latest" {
		return nil, fault.Input("%q is not a version or range of a PyPI package", p.wanted)
	}
	return p, nil
}

func (p pypiPackage) Fetch(ctx context.Context, env plugin.Env) (*plugin.Code, error) {
	var client *registry.Client
	var found *dist.File
	connect := func() (*registry.Client, error) {
		settings, err := loadPythonSettings(ctx, env)
		if err == nil && client == nil {
			client, err = settings.NewClient(env.Logins)
		}
		return client, err
	}
	resolve := func() (err error) {
		env.Log.Progress("looking up %s", p.name)
		if _, err = connect(); err == nil {
			found, err = p.resolve(ctx, env, registry.NewProxy(env.Store.Cache, client, nil))
		}
		return err
	}
	defer func() {
		if client != nil {
			client.Close()
		}
	}()

	asked := env.Cells.Needs.Runtimes[hostbase.Python].Chosen() // before resolve settles it
	version := strings.TrimLeft(p.wanted, "= ")
	if !p.specifier.IsPinned() {
		if err := resolve(); err != nil {
			return nil, err
		}
		version = found.Version()
	}
	label := fmt.Sprintf("pypi:%s@%s", p.name, version)
	key, err := pypiKey(ctx, env, asked)
	if err != nil {
		return nil, err
	}
	c, err := env.StoredPackage(ctx, label, append(key, label), func(dir string) (registry.Origin, error) {
		if found == nil {
			if err := resolve(); err != nil {
				return registry.Origin{}, err
			}
		}
		env.Log.Progress("downloading %s", label)
		o, err := registry.FetchPackage(ctx, client, found.URL, listedChecksum(*found), dir)
		if err != nil {
			return o, fmt.Errorf("download %s: %w", label, err)
		}
		o.File, o.Pythons, o.Published = found.Name, found.Pythons(), found.Uploaded
		// An index keeps provenance elsewhere on its host, as it does files.
		o.Attested, o.AttestationURL = found.Provenance != "", plugin.OnRegistry(found.Index.ResolveReference(&url.URL{Path: "/"}), found.Provenance)
		return o, env.StoreArchive(ctx, dir, pythonFormat(*found), found.Name)
	})
	if err != nil {
		return nil, err
	}
	listed := dist.File{Name: c.File}
	c.Name, c.Version, c.Extras, c.Format = p.name, listed.Version(), p.extras, pythonFormat(listed)
	c.Provenance, err = env.CheckProvenance(ctx, c.Origin, plugin.AttestationSource{Label: label, Accept: dist.AcceptProvenance, Connect: connect,
		Verify: func(root *sigstore.Root, document []byte) (*plugin.Signer, error) {
			return provenance.PyPI(root, document, c.File, strings.TrimPrefix(c.Digest, "sha256:"))
		}})
	return c, err
}

// pypiKey returns what decides which of a version's files is taken. asked is what --with says about Python.
func pypiKey(ctx context.Context, env plugin.Env, asked string) ([]string, error) {
	settings, err := pythonKey(ctx, env)
	o := env.Options
	key := []string{settings, o.Launcher.Registry, o.Launcher.SHA256, commandPython(env), requestedPython(env)}
	key = append(key, fmt.Sprint(pythonCandidates(env)), asked)
	if env.Cells.Given != nil {
		key = append(key, env.Cells.Given.Part.Digest)
	}
	return key, err
}

func listedChecksum(f dist.File) registry.Checksum {
	listed := asListed("", f.SHA256)
	return registry.Checksum{Algorithm: listed.Algorithm, Sum: listed.Sum}
}

func pythonFormat(f dist.File) plugin.Format {
	if f.IsWheel() {
		return plugin.Wheel
	}
	return plugin.SourcePackage
}
