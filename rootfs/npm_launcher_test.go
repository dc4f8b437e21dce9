//go:build linux

package rootfs_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"proofcell/internal/launcher"
	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs"
)

func launchedBy(node launcher.Node) rootfs.Options {
	return rootfs.Options{Launcher: launcher.Settings{Node: node}}
}

// publishServer adds versions of a package that prints its version and that of outer.
func publishServer(t *testing.T, registry *buildtest.Registry, more files, versions ...string) {
	t.Helper()
	for _, version := range versions {
		registry.Publish(t, with(more, files{
			"package.json": `{"name":"server","version":"` + version + `","bin":{"server":"cli.js"},"dependencies":{"outer":"^1.0.0"},
				"overrides":{"inner":"1.0.0"},"resolutions":{"inner":"1.0.0"}}`,
			"cli.js": "#!/usr/bin/env node\nconsole.log('" + version + "', require('outer'))",
		}))
	}
}

// The newest release is an hour old, which is too new for the defaults of some clients.
func TestAPackageGetsWhatItsLauncherInstalls(t *testing.T) {
	for _, c := range []struct {
		realClient
		subcommand, want string
		watched          int
	}{
		{npm12, "exec --yes", "2.0.0 1.1.0/1.1.0", 0},
		{pnpm10, "dlx", "2.0.0 1.1.0/1.1.0", 0},
		{pnpm12, "dlx", "1.0.0 1.1.0/1.1.0", 0},
		{yarn4, "dlx", "1.0.0 1.1.0/1.1.0", 1},
		{bun, "x", "2.0.0 1.1.0/1.1.0", 0},
	} {
		t.Run(c.folder, func(t *testing.T) {
			b, registry := newBuilder(t), outerRegistry(t)
			asUser(t, c.realClient)
			publishServer(t, registry, files{}, "1.0.0", "2.0.0")
			registry.Amend("server", "2.0.0", time.Now().Add(-time.Hour), nil)
			script := "client " + c.subcommand + " server >all; tail -1 all >printed"
			if c.realClient == bun { // it starts itself again by its path
				script = "export PATH=$PATH:/opt/toolchain/bin; " + script
			}
			if own := c.byItself(t, b, registry, files{}, script)["printed"]; own != c.want+"\n" {
				t.Errorf("by itself the launcher gives %q, want %q", own, c.want)
			}
			image := built(t, b, "npm:server", launchedBy(launcher.Node{Client: c.name}), c.want, c.watched)
			app, err := image.Files()
			must(t, err)
			if info, err := fs.Lstat(app, image.Own); err != nil || !info.IsDir() || !strings.HasPrefix(c.want, image.Version) {
				t.Errorf("the image is of %s, and its own files are in %s (%v)", image.Version, image.Own, err)
			}
		})
	}
}

func TestAShrinkwrapCountsUntilNPM12AndOverridesNever(t *testing.T) {
	b, registry := newBuilder(t), outerRegistry(t)
	asUser(t)
	shrinkwrap := `{"lockfileVersion":3,"packages":{"":{"name":"server"},"node_modules/inner":{"version":"1.1.0"},
		"node_modules/outer":{"version":"1.0.0","dependencies":{"inner":"^1.0.0"}}}}`
	publishServer(t, registry, files{"npm-shrinkwrap.json": shrinkwrap}, "1.0.0")
	registry.Amend("server", "1.0.0", buildtest.Day(1), map[string]any{"_hasShrinkwrap": true})
	if hostNPM(t) < 12 {
		built(t, b, "npm:server", rootfs.Options{}, "1.0.0 1.0.0/1.1.0", 0)
	}
	asUser(t, npm12)
	built(t, b, "npm:server", rootfs.Options{}, "1.0.0 1.1.0/1.1.0", 0)
}

func TestADependencyThatOnlyTheListingHasIsInstalled(t *testing.T) {
	b, registry := newBuilder(t), outerRegistry(t)
	registry.Publish(t, files{"package.json": `{"name":"x","version":"1.0.0"}`, "index.js": `console.log(require("outer"))`})
	registry.Amend("x", "1.0.0", buildtest.Day(1), map[string]any{"dependencies": map[string]string{"outer": "1.0.0"}})
	built(t, b, "npm:x", rootfs.Options{}, "1.0.0/1.1.0", 0)
}

func hostNPM(t *testing.T) (major int) {
	t.Helper()
	version, err := exec.CommandContext(t.Context(), "npm", "--version").Output()
	must(t, err)
	_, err = fmt.Sscanf(string(version), "%d.", &major)
	must(t, err)
	return major
}

func TestNPM12TakesAnAddressOnlyWhereAllowed(t *testing.T) {
	b := newBuilder(t)
	buildtest.NewRegistry(t)
	asUser(t, npm12)
	far, _ := countingServer(t, files{"package.json": `{"name":"far","version":"1.0.0"}`, "index.js": "module.exports='far'"}.Tarball(t, "package/"))
	far = strings.Replace(far, "127.0.0.1", "localhost", 1) // npm allows its registry's host on any port
	project := files{"package.json": `{"dependencies":{"far":"` + far + `/far.tgz"}}`, "index.js": `console.log(require("far"))`}
	allowed := rootfs.Options{AllowHosts: []string{hostOf(far), strings.Replace(hostOf(far), "localhost", "127.0.0.1", 1)}}
	if _, err := build(t, b, project.Folder(t), allowed); !strings.Contains(fmt.Sprint(err), "EALLOWREMOTE") {
		t.Errorf("got %v, want npm's refusal", err)
	}
	built(t, b, with(project, files{".npmrc": "allow-remote=all"}).Folder(t), allowed, "far", 1)
}

func TestNPMsLimitsOnAge(t *testing.T) {
	b, registry := newBuilder(t), outerRegistry(t)
	asUser(t, npm12)
	publishServer(t, registry, files{}, "1.0.0", "2.0.0")
	registry.Amend("server", "2.0.0", time.Now(), nil)
	registry.Amend("inner", "1.1.0", time.Now(), nil)

	t.Setenv("npm_config_min_release_age", "7")
	built(t, b, "npm:server@latest", rootfs.Options{}, "1.0.0 1.1.0/1.0.0", 0)
	_, err := build(t, b, "npm:server@2.0.0", rootfs.Options{})
	wantMismatch(t, err, "npm would not install server@2.0.0")
	before := launcher.Node{Client: "npm", Options: map[string]string{"before": "2025-01-01"}}
	built(t, b, "npm:server", launchedBy(before), "1.0.0 1.0.0/1.0.0", 0)
	t.Setenv("npm_config_min_release_age_exclude", "ser*")
	built(t, b, "npm:server", rootfs.Options{}, "2.0.0 1.1.0/1.0.0", 0)
}

func TestAnEntrysOtherSettings(t *testing.T) {
	b, registry := newBuilder(t), outerRegistry(t)
	asUser(t, bun)
	publishServer(t, registry, files{}, "1.0.0")
	built(t, b, "npm:server", launchedBy(launcher.Node{Client: "npm", Packages: []string{"outer@1.0.0"}}), "1.0.0 1.0.0/1.1.0", 0)

	registry.Publish(t, files{"package.json": `{"name":"rival","version":"1.0.0","bin":{"server":"a.js"}}`, "a.js": ""})
	_, err := build(t, b, "npm:server", launchedBy(launcher.Node{Client: "npm", Packages: []string{"rival"}}))
	wantMismatch(t, err, "both server and rival have a program server")

	registry.Publish(t, files{"package.json": `{"name":"runtime","version":"1.0.0","bin":"a.js"}`, "a.js": "console.log(typeof Bun)"})
	built(t, b, "npm:runtime@1.0.0", launchedBy(launcher.Node{Client: "bun", OnBun: true}), "object", 0)

	// A launcher installs a repository as a package, whose overrides do not count.
	repository := "git+file://" + newRepository(t, files{
		"package.json": `{"bin":"a.js","scripts":{"prepare":"node -p \"'console.log(require(\\\"outer\\\"), \\\"'+require('outer')+'\\\")'\" >a.js"},
			"name":"a","dependencies":{"outer":"^1.0.0"},"overrides":{"inner":"1.0.0"}}`,
	})
	built(t, b, repository, launchedBy(launcher.Node{Client: "npm"}), "1.1.0/1.1.0 1.1.0/1.0.0", 1)
}

func TestARegistryCountsOnlyIfTheUserNamesIt(t *testing.T) {
	b, registry := newBuilder(t), buildtest.NewRegistry(t)
	registry.Publish(t, files{"package.json": `{"name":"x","version":"1.0.0"}`, "index.js": ""})
	other, requests := countingServer(t, nil)
	ask := exec.CommandContext(t.Context(), "npm", "config", "get", "registry", "--global", "--globalconfig="+os.DevNull)
	ask.Env = append(os.Environ(), "npm_config_registry=")
	public, err := ask.Output()
	must(t, err)

	for address, counts := range map[string]bool{
		other: false, registry.URL + "/other": false, registry.URL + "/npm": true, strings.TrimRight(string(public), "/\n"): true,
	} {
		for _, settings := range []launcher.Settings{
			{Registry: address},
			{Node: launcher.Node{Client: "npm", Registries: map[string]string{"": address}}},
		} {
			_, err := build(t, b, "npm:x@1.0.0", rootfs.Options{Launcher: settings})
			if counts {
				must(t, err)
			} else {
				wantMismatch(t, err, "x is to come from the registry at "+hostOf(address))
			}
		}
	}
	if requests.Load() > 0 {
		t.Error("a registry that the user does not name had a request")
	}

	// The user may ask for their registry of a scope, and a stranger may not.
	t.Setenv("npm_config_@corp:registry", registry.URL+"/npm")
	t.Setenv("npm_config_registry", other)
	options := launchedBy(launcher.Node{Client: "npm", Registries: map[string]string{"": registry.URL + "/npm"}})
	_, err = build(t, b, "npm:x", options)
	must(t, err)
	options.Untrusted = true
	_, err = build(t, b, "npm:x", options)
	wantMismatch(t, err, "x is to come from the registry at "+hostOf(registry.URL))
}

func TestALauncherRunsARepositorysPrepareScript(t *testing.T) {
	buildtest.NewRegistry(t)
	repository := "git+file://" + newRepository(t, files{
		"package.json": `{"name":"a","bin":"a.js","scripts":{"build":"exit 1","prepare":"cp new.txt a.js"}}`,
		"a.js":         `console.log("committed")`,
		"new.txt":      `console.log("prepared")`,
	})
	built(t, newBuilder(t), repository, launchedBy(launcher.Node{Client: "npm"}), "prepared", 1)
}

func TestNPXStartsAGlobalCopyThatFits(t *testing.T) {
	b, registry := newBuilder(t), buildtest.NewRegistry(t)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		registry.Publish(t, files{"package.json": `{"name":"x","version":"` + version + `"}`, "index.js": ""})
	}
	t.Setenv("npm_config_prefix", files{
		"lib/node_modules/x/package.json": `{"version":"1.0.0"}`, "lib/node_modules/linked": "-> x",
	}.Folder(t))
	npx := launchedBy(launcher.Node{Client: "npm"})
	for _, c := range []struct {
		ref     string
		options rootfs.Options
		want    string
	}{
		{"npm:x", npx, "1.0.0"}, {"npm:x@>=1", npx, "1.0.0"},
		{"npm:x@2", npx, "2.0.0"}, {"npm:x@latest", npx, "2.0.0"}, {"npm:x", rootfs.Options{}, "2.0.0"},
	} {
		image, err := build(t, b, c.ref, c.options)
		must(t, err)
		if image.Version != c.want {
			t.Errorf("%s by %+v is %s, want %s", c.ref, c.options.Launcher.Node, image.Version, c.want)
		}
	}
	_, err := build(t, b, "npm:linked", npx)
	wantMismatch(t, err, "linked as the global linked")
}
