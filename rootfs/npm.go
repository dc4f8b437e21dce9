package rootfs

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto"
	_ "crypto/sha1" // for packages from before npm had integrity hashes
	"crypto/sha256"
	_ "crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"

	"proofcell/internal/archive"
	"proofcell/internal/fault"
)

const (
	maxTarball = 512 << 20

	// The files of a package's cache entry, beside its part.
	tarballFile = "package.tgz"
	digestFile  = "digest.json"
)

// An npmPackage is a name and a version, tag or range.
type npmPackage struct{ name, wanted string }

func parseNPM(ref string) (source, error) {
	spec, ok := strings.CutPrefix(ref, "npm:")
	if !ok {
		return nil, nil
	}
	p := npmPackage{spec, "latest"}
	if at := strings.LastIndex(spec, "@"); at > 0 {
		p = npmPackage{spec[:at], spec[at+1:]}
	}
	if !validPackageName(p.name) {
		return nil, fault.Input("%q is not the name of an npm package; write npm:NAME or npm:@SCOPE/NAME", p.name)
	}
	if _, err := semver.NewConstraint(p.wanted); p.wanted == "" || err != nil && !isWord(p.wanted) {
		return nil, fault.Input("%q is not a version, tag or range of an npm package", p.wanted)
	}
	return p, nil
}

func validPackageName(name string) bool {
	const maxLength = 214
	if scoped, ok := strings.CutPrefix(name, "@"); ok {
		scope, rest, _ := strings.Cut(scoped, "/")
		return isWord(scope) && isWord(rest) && len(name) <= maxLength
	}
	return isWord(name) && name[0] != '-' && name[0] != '_' && name != "node_modules" && len(name) <= maxLength
}

// isWord reports whether s is one plain element of a path or URL.
func isWord(s string) bool {
	return s != "" && s[0] != '.' && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-+~", r)
	})
}

// A release is a registry's record of one version.
type release struct {
	version string
	Dist    struct{ Tarball, Integrity, Shasum string }
}

func (p npmPackage) fetch(ctx context.Context, j *job) (*code, error) {
	settings, err := j.npmSettings(ctx)
	if err != nil {
		return nil, err
	}
	var client *registryClient
	var found *release
	resolve := func() (err error) {
		j.progress("looking up %s", p.name)
		if client, err = settings.client(); err == nil {
			found, err = p.resolve(ctx, settings, client)
		}
		return err
	}
	defer func() {
		if client != nil {
			client.close()
		}
	}()

	c := &code{name: p.name, version: p.wanted}
	if _, err := semver.StrictNewVersion(p.wanted); err != nil {
		if err := resolve(); err != nil {
			return nil, err
		}
		c.version = found.version
	}
	label := fmt.Sprintf("npm:%s@%s", c.name, c.version)
	dir, err := j.image.entry(ctx, j.Cache, "package", label, []string{label, settings.registryOf(p.name).String()}, func(dir string) error {
		if found == nil {
			if err := resolve(); err != nil {
				return err
			}
		}
		j.progress("downloading %s", label)
		if err := download(ctx, client, settings, p.name, found, dir); err != nil {
			return fmt.Errorf("download %s: %w", label, err)
		}
		return j.storeTarball(ctx, dir)
	})
	if err != nil {
		return nil, err
	}
	c.tarball = filepath.Join(dir, tarballFile)
	if c.part, err = readPart(dir); err != nil {
		return nil, err
	}
	return c, readJSON(filepath.Join(dir, digestFile), &c.digest)
}

// resolve picks a version as npm does: by tag, or else the latest if that is in
// range, or else the highest that is.
func (p npmPackage) resolve(ctx context.Context, settings *npmSettings, client *registryClient) (*release, error) {
	body, _, err := client.listing(ctx, settings.listingURL(p.name), acceptPackument)
	if refused, ok := errors.AsType[refusal](err); ok {
		if refused.status == http.StatusNotFound {
			return nil, fault.Input("the registry at %s has no package %s", refused.host, p.name)
		}
		return nil, fault.Input("look up %s: %w; check the name, and the credentials in your .npmrc", p.name, err)
	}
	if err != nil {
		return nil, err
	}
	var listing struct {
		Tags     map[string]string `json:"dist-tags"`
		Versions map[string]*release
	}
	if err := json.Unmarshal(body, &listing); err != nil {
		return nil, fmt.Errorf("read the registry's listing of %s: %w", p.name, inertError{err})
	}

	version := cmp.Or(listing.Tags[p.wanted], p.wanted)
	if _, err := semver.StrictNewVersion(p.wanted); err == nil {
		version = p.wanted
	} else if wanted, err := semver.NewConstraint(p.wanted); err == nil && listing.Versions[version] == nil {
		var best *semver.Version
		for name := range listing.Versions {
			v, err := semver.NewVersion(name)
			if err != nil || !wanted.Check(v) {
				continue
			}
			if name == listing.Tags["latest"] {
				version = name
				break
			}
			if best == nil || v.GreaterThan(best) {
				best, version = v, name
			}
		}
	}
	found := listing.Versions[version]
	if found == nil || !isWord(version) {
		if latest := listing.Tags["latest"]; isWord(latest) && listing.Versions[latest] != nil {
			return nil, fault.Input("%s has no version %q; its latest is %.64s", p.name, p.wanted, latest)
		}
		return nil, fault.Input("%s has no version %q", p.name, p.wanted)
	}
	found.version = version
	return found, nil
}

// strongestHash returns the best of the hashes that a registry gives for a tarball.
func (r *release) strongestHash() (crypto.Hash, []byte, error) {
	for _, algorithm := range []struct {
		prefix string
		hash   crypto.Hash
	}{{"sha512-", crypto.SHA512}, {"sha384-", crypto.SHA384}, {"sha256-", crypto.SHA256}, {"sha1-", crypto.SHA1}} {
		for entry := range strings.FieldsSeq(r.Dist.Integrity) {
			if encoded, ok := strings.CutPrefix(entry, algorithm.prefix); ok {
				sum, err := base64.StdEncoding.DecodeString(encoded)
				return algorithm.hash, sum, err
			}
		}
	}
	if r.Dist.Shasum == "" {
		return 0, nil, errors.New("there is none")
	}
	sum, err := hex.DecodeString(r.Dist.Shasum)
	return crypto.SHA1, sum, err
}

// download stores a release's tarball and its digest in dir.
func download(ctx context.Context, client *registryClient, settings *npmSettings, name string, r *release, dir string) error {
	algorithm, want, err := r.strongestHash()
	if err != nil {
		return fmt.Errorf("read the registry's integrity hash: %w", err)
	}
	response, err := client.get(ctx, settings.tarballURL(name, r.version, r.Dist.Tarball), acceptFile)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	out, err := os.Create(filepath.Join(dir, tarballFile))
	if err != nil {
		return err
	}
	integrity, digest := algorithm.New(), sha256.New()
	size, err := io.Copy(io.MultiWriter(out, integrity, digest), io.LimitReader(response.Body, maxTarball+1))
	switch err := errors.Join(err, out.Close()); {
	case err != nil:
		return err
	case size > maxTarball:
		return fault.Input("it is over the limit of %d bytes", maxTarball)
	case !bytes.Equal(integrity.Sum(nil), want):
		return fmt.Errorf("it does not have the %v hash that the registry lists", algorithm)
	}
	return writeJSON(filepath.Join(dir, digestFile), fmt.Sprintf("sha256:%x", digest.Sum(nil)))
}

// storeTarball writes the content of the tarball in dir as a part beside it.
func (j *job) storeTarball(ctx context.Context, dir string) error {
	scratch, err := j.Cache.Scratch()
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }()
	tarball, err := os.Open(filepath.Join(dir, tarballFile))
	if err != nil {
		return err
	}
	defer func() { _ = tarball.Close() }()
	plain, err := gzip.NewReader(tarball)
	if err == nil {
		err = archive.Untar(scratch.Dir, plain, appLimits)
	}
	if err != nil {
		return fault.Input("unpack the package: %w", err)
	}

	// The one folder at the top is nearly always named "package".
	top, err := os.ReadDir(scratch.Dir)
	if err != nil {
		return err
	}
	if len(top) != 1 || top[0].Type() != fs.ModeDir {
		return fault.Input("unpack the package: it does not have one folder at its top")
	}
	root, err := os.OpenRoot(filepath.Join(scratch.Dir, top[0].Name()))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	files, err := readFileSet(root.FS(), nil)
	if err != nil {
		return fault.Input("unpack the package: %w", inertError{err})
	}
	return writePart(ctx, dir, appRole, files)
}
