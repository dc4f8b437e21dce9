// Package npm is the source of npm's packages and the ecosystem of Node. It installs a target with the real npm,
// pnpm, Yarn or Bun in a cell: first with no script run, and then the scripts, watched and with no registry.
package npm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"proofcell/internal/launcher"
	"proofcell/internal/ref"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/npm/manifest"
	"proofcell/rootfs/internal/npm/toolchain"
	"proofcell/rootfs/internal/npm/upstream"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/provenance"
	"proofcell/rootfs/internal/registry"
	"proofcell/rootfs/internal/sigstore"
)

// A spec is a package's name and a version, tag or range.
type spec struct{ name, wanted string }

// NewSource returns the source of a registry's package.
func NewSource(r ref.Ref) (plugin.Source, error) { return specOf(r), nil }

func specOf(r ref.Ref) spec { return spec{r.Name, cmp.Or(r.Pin, client.AnyVersion)} }

func (s spec) String() string { return s.name + "@" + s.wanted }

// dependency returns what a manifest says to get the package as a launcher would. All but npm take a bare name as a tag.
func (s spec) dependency(clientName string) string {
	if s.wanted == client.AnyVersion && clientName != launcher.NPM {
		return "latest"
	}
	return s.wanted
}

// Fetch stores the version that the user's launcher would take. An exact one that is cached needs no registry.
func (s spec) Fetch(ctx context.Context, env plugin.Env) (*plugin.Code, error) {
	entry := env.Options.Launcher
	in, err := launcherInstaller(ctx, env, entry.Node)
	if err != nil {
		return nil, err
	}
	defer in.registries.Close()
	if err := cmp.Or(in.registries.Check(s.name), in.registries.CheckListed(s.name, entry.Registry)); err != nil {
		return nil, err
	}
	// With --package, npx does not look among the global packages. A stranger's launcher is not on this host.
	if entry.Node.Client == launcher.NPM && env.Options.Bin == "" && !env.Options.Untrusted {
		if s.wanted, err = s.orGlobalVersion(in.npm.Prefix); err != nil {
			return nil, err
		}
	}
	rule, err := pickRule(ctx, env, in, s.name)
	if err != nil {
		return nil, err
	}
	resolve := sync.OnceValues(func() (*upstream.Release, error) { return s.resolve(ctx, env, in, rule) })
	version := upstream.ExactVersion(s.wanted)
	if version == "" {
		release, err := resolve()
		if err != nil {
			return nil, err
		}
		version = release.Version
	}

	label := fmt.Sprintf("npm:%s@%s", s.name, version)
	key := []string{"npm", label, in.registries.Of(s.name).String()}
	c, err := env.StoredPackage(ctx, label, key, func(dir string) (registry.Origin, error) {
		release, err := resolve()
		if err != nil {
			return registry.Origin{}, err
		}
		env.Log.Progress("downloading %s", label)
		origin, err := in.registries.Download(ctx, release, dir)
		if err != nil {
			return origin, err
		}
		return origin, env.StoreArchive(ctx, dir, plugin.Tarball, label)
	})
	if err != nil {
		return nil, err
	}
	if !rule.Before.IsZero() && c.Published.After(rule.Before) {
		return nil, tooNew(spec{s.name, version}, rule.Before)
	}
	c.Name = s.name
	c.Version = version
	c.Format = plugin.Tarball
	c.Provenance, err = env.CheckProvenance(ctx, c.Origin, plugin.AttestationSource{
		Label: label, Accept: "application/json", Connect: in.registries.Connect,
		Verify: func(root *sigstore.Root, document []byte) (*plugin.Signer, error) {
			return provenance.NPM(root, document, s.name, version, c.SHA512)
		},
	})
	return c, err
}

// orGlobalVersion returns the version of the global copy that npx would start, or else what is wanted.
func (s spec) orGlobalVersion(prefix string) (string, error) {
	dir := filepath.Join(prefix, "lib/node_modules", s.name)
	m, _ := manifest.Read(os.DirFS(dir), ".") // most packages are not there
	version := upstream.ExactVersion(m.Text("version"))
	fits := s.wanted == client.AnyVersion || client.Client{Versions: s.wanted}.Accepts(version)
	if version == "" || !fits {
		return s.wanted, nil
	}
	if _, err := os.Readlink(dir); err == nil {
		return "", &part.MismatchError{
			Problem: "npx would start the folder that is linked as the global " + s.name + ", and no registry's package",
			Remedy:  "audit that folder by name",
		}
	}
	return version, nil
}

// pickRule returns what npm would go by to choose a version of a package.
func pickRule(ctx context.Context, env plugin.Env, in installer, name string) (rule upstream.Rule, err error) {
	rule.Tag = in.config.Setting("tag")
	// Without a launcher there is no Node yet: the runtime is chosen to suit the package.
	if env.Options.Launcher.Node.Client == launcher.NPM {
		node, err := hostbase.Node.Choose(ctx, env.Store.Cache, hostbase.Node.Candidates(), "")
		if err != nil {
			return rule, err
		}
		rule.Engines = map[string]string{"node": node.Version, "npm": in.npm.Defaults.Version}
	}
	knowsExclusions := in.npm.Defaults.MinReleaseAgeExclude != nil
	if !knowsExclusions || !part.MatchesAny(in.config.List("min-release-age-exclude"), name) {
		rule.Before, err = in.cutoff(time.Now())
	}
	return rule, err
}

// resolve returns the release that the launcher would take.
func (s spec) resolve(ctx context.Context, env plugin.Env, in installer, rule upstream.Rule) (*upstream.Release, error) {
	env.Log.Progress("looking up %s", s.name)
	listing, err := in.registries.List(ctx, s.name)
	if err != nil {
		return nil, err
	}
	version := listing.Pick(s.wanted, rule)
	switch {
	case in.Name != launcher.NPM && upstream.ExactVersion(s.wanted) == "":
		if version, err = s.askLauncher(ctx, env, in); err != nil {
			return nil, err
		}
	case version == "" && listing.Pick(s.wanted, upstream.Rule{}) != "":
		return nil, tooNew(s, rule.Before)
	}
	return listing.Release(version, s.wanted)
}

func tooNew(s spec, before time.Time) error {
	return &part.MismatchError{
		Problem: fmt.Sprintf("npm would not install %s, since it is set to take nothing published after %s",
			s, before.UTC().Format(time.DateTime)),
		Remedy: "audit an older version, or lift before or min-release-age, as npm_config_min_release_age=0 does",
	}
}

// askLauncher returns the version that pnpm, Yarn or Bun takes of a package. Each has rules of its own, which change
// between its releases. So it is asked to install the package, and stopped as it reaches for the tarball.
func (s spec) askLauncher(ctx context.Context, env plugin.Env, in installer) (string, error) {
	env.Cells = env.Cells.For(hostbase.Node)
	tools, err := toolchain.Tools(ctx, env, in.npm, in.Client)
	if err != nil {
		return "", err
	}
	task, err := in.task(tools, dependentProject(map[string]string{s.name: s.dependency(in.Name)}), false, "")
	if err != nil {
		return "", err
	}
	task.Watched = false // it gets no package's code
	connection, err := in.registries.Connect()
	if err != nil {
		return "", err
	}
	var chosen atomic.Pointer[string]
	route := in.registries.ChoiceRoute(s.name, func(version string) { chosen.Store(&version) })
	_, err = env.RunWith(ctx, task, registry.NewProxy(env.Store.Cache, connection, route))
	step, failed := errors.AsType[*part.StepError](err)
	switch {
	case err != nil && !failed:
		return "", err
	case chosen.Load() != nil:
		return *chosen.Load(), nil
	}
	problem := fmt.Sprintf("%s takes no version of %s", in.Name, s)
	if failed {
		problem = part.Inert(fmt.Errorf("%s: %s", problem, failureLine(step.Log))).Error()
	}
	return "", &part.MismatchError{Problem: problem, Remedy: "name a version that it can install"}
}
