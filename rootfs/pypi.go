package rootfs

import (
	"cmp"
	"context"
	"crypto"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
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
		settings, err := j.pipSettings(ctx)
		if err == nil && client == nil {
			client, err = settings.clientFor(j.logins)
		}
		return client, err
	}
	resolve := func() (err error) {
		j.progress("looking up %s", p.name)
		if _, err = connect(); err == nil {
			found, err = p.resolve(ctx, j, j.pip, client)
		}
		return err
	}
	defer func() {
		if client != nil {
			client.close()
		}
	}()

	version := strings.TrimLeft(p.wanted, "= ")
	if !p.specifier.IsPinned() {
		if err := resolve(); err != nil {
			return nil, err
		}
		version = found.Version()
	}
	label := fmt.Sprintf("pypi:%s@%s", p.name, version)
	// Which of a version's files fits depends on the Pythons that there are.
	key := []string{label, pipFingerprint(), j.options.Runtime, fmt.Sprint(python.candidates(), j.needs.runtimes[python].chosen())}
	if j.given != nil {
		key = append(key, j.given.part.Digest)
	}
	c, err := j.storedPackage(ctx, label, key, func(dir string) (origin, error) {
		if found == nil {
			if err := resolve(); err != nil {
				return origin{}, err
			}
		}
		j.progress("downloading %s", label)
		var want checksum
		if found.SHA256 != "" {
			want.algorithm = crypto.SHA256
			want.sum, _ = hex.DecodeString(found.SHA256) // what is no hash matches no file
		}
		o, err := fetchPackage(ctx, client, found.URL, want, dir)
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

func pythonFormat(f pypi.File) format {
	if f.IsWheel() {
		return wheel
	}
	return sourcePackage
}

// resolve picks a version, and the file of it that one of the host's Pythons can install.
func (p pypiPackage) resolve(ctx context.Context, j *job, settings *pipSettings, client *registryClient) (*pypi.File, error) {
	listed, err := settings.files(ctx, newProxy(j.Cache, client, nil), p.name)
	if refused, ok := errors.AsType[refusal](err); ok {
		if refused.status == http.StatusNotFound {
			return nil, fault.Input("the index at %s has no package %s", refused.host, p.name)
		}
		return nil, fault.Input("look up %s: %w; check the name, and the credentials in pip's settings", p.name, err)
	}
	if err != nil {
		return nil, err
	}
	musl := j.usesMusl()
	listed = slices.DeleteFunc(listed, func(f pypi.File) bool {
		return f.NeedsMusl() && !musl || musl && strings.Contains(f.Name, "manylinux") && !strings.Contains(f.Name, "musllinux")
	})
	files := pypi.Release(listed, p.specifier)
	if len(files) == 0 {
		if latest := pypi.Release(listed, pypi.Specifier{}); len(latest) > 0 {
			return nil, fault.Input("%s has no version %q for this system; its latest is %.64s", p.name, p.wanted, latest[0].Version())
		}
		return nil, fault.Input("%s has no version for this system", p.name)
	}
	i := slices.IndexFunc(files, func(f pypi.File) bool {
		return j.hasRuntime(ctx, python, strings.TrimSuffix(pythonRange(f.Pythons())+", "+j.options.Runtime, ", "))
	})
	return &files[max(i, 0)], ctx.Err()
}
