package rootfs

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/lazy"
	"proofcell/rootfs/internal/provenance"
	"proofcell/rootfs/internal/pypi"
	"proofcell/rootfs/internal/sigstore"
)

// A pypiPackage is a name with its extras, and a version or range.
type pypiPackage struct {
	name, extras, wanted string
	specifier            pypi.Specifier
}

// pypiSpec has the groups name, extras, version after "@", and range.
var pypiSpec = lazy.Regexp(`^([A-Za-z0-9](?:[\w.-]{0,200}[A-Za-z0-9])?)(\[[\w.-]+(?:, ?[\w.-]+)*\])?(?:@(.+)|([<>=!~].+))?$`)

func parsePyPI(ref string) (source, error) {
	spec, ok := strings.CutPrefix(ref, "pypi:")
	if !ok {
		return nil, nil
	}
	m := pypiSpec().FindStringSubmatch(spec)
	if m == nil {
		return nil, fault.Input("%q is not the name of a PyPI package; write pypi:NAME[[EXTRAS]][@VERSION]", spec)
	}
	p := pypiPackage{name: pypi.Normalize(m[1]), extras: strings.ReplaceAll(m[2], " ", ""), wanted: cmp.Or(m[3], m[4], "latest")}
	if p.specifier, ok = pypi.ParseSpecifier(p.wanted); !ok && p.wanted != "latest" {
		return nil, fault.Input("%q is not a version or range of a PyPI package", p.wanted)
	}
	return fetcher(p.fetch), nil
}

func (p pypiPackage) fetch(ctx context.Context, j *job) (*code, error) {
	var client *registryClient
	var found *pypi.File
	connect := func() (*registryClient, error) {
		settings, err := j.pythonSettings(ctx)
		if err == nil && client == nil {
			client, err = settings.clientFor(j.logins)
		}
		return client, err
	}
	resolve := func() (err error) {
		j.progress("looking up %s", p.name)
		if _, err = connect(); err == nil {
			found, err = p.resolve(ctx, j, newProxy(j.Cache, client, nil))
		}
		return err
	}
	defer func() {
		if client != nil {
			client.close()
		}
	}()

	asked := j.needs.runtimes[python].chosen() // before resolve settles it
	version := strings.TrimLeft(p.wanted, "= ")
	if !p.specifier.IsPinned() {
		if err := resolve(); err != nil {
			return nil, err
		}
		version = found.Version()
	}
	label := fmt.Sprintf("pypi:%s@%s", p.name, version)
	key, err := j.pypiKey(ctx, asked)
	if err != nil {
		return nil, err
	}
	c, err := j.storedPackage(ctx, label, append(key, label), func(dir string) (origin, error) {
		if found == nil {
			if err := resolve(); err != nil {
				return origin{}, err
			}
		}
		j.progress("downloading %s", label)
		o, err := fetchPackage(ctx, client, found.URL, listedChecksum(*found), dir)
		if err != nil {
			return o, fmt.Errorf("download %s: %w", label, err)
		}
		o.File, o.Pythons, o.Published = found.Name, found.Pythons(), found.Uploaded
		// An index keeps provenance elsewhere on its host, as it does files.
		o.Attested, o.AttestationURL = found.Provenance != "", onRegistry(found.Index.ResolveReference(&url.URL{Path: "/"}), found.Provenance)
		return o, j.storeArchive(ctx, dir, pythonFormat(*found), found.Name)
	})
	if err != nil {
		return nil, err
	}
	listed := pypi.File{Name: c.File}
	c.name, c.version, c.extras, c.format = p.name, listed.Version(), p.extras, pythonFormat(listed)
	c.provenance, err = j.checkProvenance(ctx, c.origin, attestationSource{label, pypi.AcceptProvenance, connect,
		func(root *sigstore.Root, document []byte) (*Signer, error) {
			return provenance.PyPI(root, document, c.File, strings.TrimPrefix(c.Digest, "sha256:"))
		}})
	return c, err
}

// pypiKey returns what decides which of a version's files is taken. asked is what --with says about Python.
func (j *job) pypiKey(ctx context.Context, asked string) ([]string, error) {
	settings, err := j.pythonKey(ctx)
	o := j.options
	key := []string{settings, o.Launcher.Registry, o.Launcher.SHA256, j.commandPython(), j.requestedPython()}
	key = append(key, fmt.Sprint(j.pythonCandidates()), asked)
	if j.given != nil {
		key = append(key, j.given.part.Digest)
	}
	return key, err
}

func listedChecksum(f pypi.File) checksum {
	listed := asListed("", f.SHA256)
	return checksum{listed.Algorithm, listed.Sum}
}

func pythonFormat(f pypi.File) format {
	if f.IsWheel() {
		return wheel
	}
	return sourcePackage
}
