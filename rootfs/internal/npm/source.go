package npm

import (
	"cmp"
	"context"
	"crypto"
	_ "crypto/sha1" // for packages from before npm had integrity hashes
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"proofcell/internal/ref"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/provenance"
	"proofcell/rootfs/internal/registry"
	"proofcell/rootfs/internal/sigstore"
)

// An npmPackage is a name and a version, tag or range.
type npmPackage struct{ name, wanted string }

func NewSource(r ref.Ref) (plugin.Source, error) {
	return npmPackage{r.Name, cmp.Or(r.Pin, anyVersion)}, nil
}

// parseNPMSpec reads NAME[@VERSION].
func parseNPMSpec(spec string) (npmPackage, error) {
	p := npmPackage{spec, anyVersion}
	if at := strings.LastIndex(spec, "@"); at > 0 {
		p = npmPackage{spec[:at], spec[at+1:]}
	}
	if !ref.IsNPMName(p.name) {
		return p, fault.Input("%q is not the name of an npm package; write npm:NAME or npm:@SCOPE/NAME", p.name)
	}
	if strings.TrimSpace(p.wanted) == "" || !isRange(p.wanted) && !ref.IsWord(p.wanted) {
		return p, fault.Input("%q is not a version, tag or range of an npm package", p.wanted)
	}
	return p, nil
}

// spec returns what a manifest says to get the package as a launcher would. All but npm take a bare name as a tag.
func (p npmPackage) spec(client npm.Client) string {
	if p.wanted == anyVersion && client.Name != launcher.NPM {
		return "latest"
	}
	return p.wanted
}

// A release is a registry's record of one version.
type release struct {
	version    string
	published  time.Time
	Deprecated any
	Engines    any

	Dependencies, OptionalDependencies, PeerDependencies json.RawMessage

	Dist struct {
		Tarball, Integrity, Shasum string
		Attestations               any // free-form, so that one odd version does not spoil a listing
	}
}

func (p npmPackage) Fetch(ctx context.Context, env plugin.Env) (*plugin.Code, error) {
	entry := env.Options.Launcher
	launching, err := npm.Launching(entry.Node.Client)
	if err != nil {
		return nil, fault.Input("read the launcher's settings: %w", err)
	}
	settings, err := loadNPMSettings(ctx, env, launching, npm.Config{}, entry.Node)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(settings.checkRegistry(p.name), settings.checkListedRegistry(p.name, entry.Registry)); err != nil {
		return nil, err
	}
	rule, err := loadPickRule(ctx, env, settings, p.name)
	if err != nil {
		return nil, err
	}
	pick := func(listing packument) (string, error) {
		if launching.Name != launcher.NPM && exactVersion(p.wanted) == "" {
			return askLauncher(ctx, env, launching, settings, p)
		}
		version := listing.pick(p.wanted, rule)
		if version == "" && listing.pick(p.wanted, pickRule{}) != "" {
			return "", tooNew(p.name+"@"+p.wanted, rule)
		}
		return version, nil
	}

	var client *registry.Client
	var found *release
	connect := func() (_ *registry.Client, err error) {
		if client == nil {
			client, err = settings.NewClient(env.Logins)
		}
		return client, err
	}
	resolve := func() (err error) {
		env.Log.Progress("looking up %s", p.name)
		if _, err = connect(); err == nil {
			found, err = p.resolve(ctx, settings, client, pick)
		}
		return err
	}
	defer func() {
		if client != nil {
			client.Close()
		}
	}()

	version := exactVersion(p.wanted)
	if version == "" {
		if err := resolve(); err != nil {
			return nil, err
		}
		version = found.version
	}
	label := fmt.Sprintf("npm:%s@%s", p.name, version)
	key := []string{"npm", label, settings.registryOf(p.name).String()}
	c, err := env.StoredPackage(ctx, label, key, func(dir string) (registry.Origin, error) {
		if found == nil {
			if err := resolve(); err != nil {
				return registry.Origin{}, err
			}
		}
		env.Log.Progress("downloading %s", label)
		o, err := found.download(ctx, settings, client, p.name, dir)
		if err != nil {
			return o, err
		}
		listed, _ := found.Dist.Attestations.(map[string]any)
		address, _ := listed["url"].(string)
		o.Published, o.Attested, o.AttestationURL = found.published, len(listed) > 0, plugin.OnRegistry(settings.registryOf(p.name), address)
		o.Dependent = found.hasDependencies()
		return o, env.StoreArchive(ctx, dir, plugin.Tarball, label)
	})
	if err != nil {
		return nil, err
	}
	if !rule.before.IsZero() && c.Published.After(rule.before) {
		return nil, tooNew(p.name+"@"+version, rule)
	}
	c.Name, c.Version, c.Format = p.name, version, plugin.Tarball
	c.Provenance, err = env.CheckProvenance(ctx, c.Origin, plugin.AttestationSource{Label: label, Accept: "application/json", Connect: connect,
		Verify: func(root *sigstore.Root, document []byte) (*plugin.Signer, error) {
			return provenance.NPM(root, document, p.name, version, c.SHA512)
		}})
	return c, err
}

func (r *release) hasDependencies() bool {
	listed := slices.Concat(r.Dependencies, r.OptionalDependencies, r.PeerDependencies)
	return slices.Contains(listed, ':')
}

// download stores a release's tarball as the archive in dir, if it has the hash that the registry lists.
func (r *release) download(ctx context.Context, settings *npmSettings, client *registry.Client, name, dir string) (registry.Origin, error) {
	label := fmt.Sprintf("npm:%s@%s", name, r.version)
	want, err := strongestHash(r.Dist.Integrity, r.Dist.Shasum)
	if err != nil {
		return registry.Origin{}, fmt.Errorf("read the registry's integrity hash of %s: %w", label, err)
	}
	o, err := registry.FetchPackage(ctx, client, settings.tarballURL(name, r.version, r.Dist.Tarball), want, dir)
	if err != nil {
		return o, fmt.Errorf("download %s: %w", label, err)
	}
	return o, nil
}

// A picker returns the version of a listing that is wanted, or "" if there is none.
type picker func(packument) (string, error)

// resolve returns the wanted release.
func (p npmPackage) resolve(ctx context.Context, settings *npmSettings, client *registry.Client, pick picker) (*release, error) {
	body, err := client.Read(ctx, settings.listingURL(p.name), acceptFullPackument, registry.MaxListing)
	if refused, ok := errors.AsType[registry.Refusal](err); ok {
		if refused.Status == http.StatusNotFound {
			return nil, fault.Input("the registry at %s has no package %s", refused.Host, p.name)
		}
		return nil, fault.Input("look up %s: %w; check the name, and the credentials in your .npmrc", p.name, err)
	}
	if err != nil {
		return nil, err
	}
	var listing packument
	if err := json.Unmarshal(body, &listing); err != nil {
		return nil, fmt.Errorf("read the registry's listing of %s: %w", p.name, part.Inert(err))
	}

	version, err := pick(listing)
	if err != nil {
		return nil, err
	}
	found := listing.Versions[version]
	if found == nil || !ref.IsWord(version) {
		if latest := listing.Tags["latest"]; ref.IsWord(latest) && listing.Versions[latest] != nil {
			return nil, fault.Input("%s has no version %q; its latest is %.64s", p.name, p.wanted, latest)
		}
		return nil, fault.Input("%s has no version %q", p.name, p.wanted)
	}
	found.version = version
	found.published = npm.Published(listing.Time, version)
	return found, nil
}

// strongestHash returns the best of the hashes that a registry gives for a tarball.
func strongestHash(integrity, shasum string) (registry.Checksum, error) {
	for _, algorithm := range []struct {
		prefix string
		hash   crypto.Hash
	}{{"sha512-", crypto.SHA512}, {"sha384-", crypto.SHA384}, {"sha256-", crypto.SHA256}, {"sha1-", crypto.SHA1}} {
		for entry := range strings.FieldsSeq(integrity) {
			if encoded, ok := strings.CutPrefix(entry, algorithm.prefix); ok {
				encoded, _, _ = strings.Cut(encoded, "?") // options may follow
				sum, err := base64.StdEncoding.DecodeString(encoded)
				return registry.Checksum{Algorithm: algorithm.hash, Sum: sum}, err
			}
		}
	}
	if shasum == "" {
		return registry.Checksum{}, errors.New("there is none")
	}
	sum, err := hex.DecodeString(shasum)
	return registry.Checksum{Algorithm: crypto.SHA1, Sum: sum}, err
}
