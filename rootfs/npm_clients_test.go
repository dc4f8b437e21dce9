//go:build linux

package rootfs_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"proofcell/internal/launcher"
	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs"
)

const patchOfFixed = `diff --git a/index.js b/index.js
--- a/index.js
+++ b/index.js
@@ -1 +1 @@
-module.exports = "1.0.0"
+module.exports = "patched"
`

// Each project has a lock file that is behind the registry, an override, and what else its client knows.
func TestALockedProjectGetsWhatItsClientInstalls(t *testing.T) {
	manifest := func(fixed, more string) string {
		return `{"name":"server","dependencies":{"@s/outer":"^1.0.0","fixed":"` + fixed + `"},"devDependencies":{"tool":"1"},` + more + `}`
	}
	const pnpmSettings = "overrides:\n  inner: 1.0.0\ncatalog:\n  fixed: ^1.0.0\npatchedDependencies:\n  fixed@1.0.0: fixed.patch\n"
	for _, c := range []struct {
		realClient
		onHost  bool
		project files
		want    string
	}{
		{npm12, false, files{
			"package.json": manifest("^1.0.0", `"packageManager":"npm@12.2.3","overrides":{"inner":"1.0.0"}`),
		}, "1.0.0/1.0.0 1.0.0"},
		{pnpm10, true, files{
			"package.json": manifest("^1.0.0", `"pnpm":{"overrides":{"inner":"1.0.0"},"patchedDependencies":{"fixed@1.0.0":"fixed.patch"}}`),
		}, "1.0.0/1.0.0 patched"},
		{pnpm12, false, files{
			"package.json": manifest("catalog:", `"private":true`), "pnpm-workspace.yaml": pnpmSettings,
		}, "1.0.0/1.0.0 patched"},
		{yarn1, false, files{
			"package.json": manifest("^1.0.0", `"packageManager":"yarn@1.22.22+sha512.00","resolutions":{"inner":"1.0.0"}`),
		}, "1.0.0/1.0.0 1.0.0"},
		{yarn4, false, files{
			"package.json": manifest("patch:fixed@npm%3A1.0.0#./fixed.patch", `"resolutions":{"inner":"1.0.0"}`),
		}, "1.0.0/1.0.0 patched"},
		{bun, true, files{
			"package.json": manifest("^1.0.0", `"overrides":{"inner":"1.0.0"},"patchedDependencies":{"fixed@1.0.0":"fixed.patch"}`),
		}, "1.0.0/1.0.0 patched"},
	} {
		t.Run(c.folder, func(t *testing.T) {
			b, registry := newBuilder(t), buildtest.NewRegistry(t)
			if c.onHost {
				asUser(t, c.realClient)
			} else {
				asUser(t)
				registry.PublishClient(t, c.folder)
			}
			if c.realClient == pnpm12 {
				registry.Publish(t, files{"package.json": `{"name":"pnpm","version":"12.31.0"}`})
			}
			publish(t, registry, "inner", "", "1.0.0", "1.1.0")
			publish(t, registry, "@s/outer", "inner", "1.0.0")
			publish(t, registry, "fixed", "", "1.0.0")
			publish(t, registry, "tool", "", "1.0.0")
			project := with(c.project, files{
				"index.js": `console.log(require("@s/outer"), require("fixed"))`, "fixed.patch": patchOfFixed,
			})
			project[c.lock] = c.byItself(t, b, registry, project, "client install")[c.lock]
			publish(t, registry, "@s/outer", "inner", "1.5.0")
			publish(t, registry, "fixed", "", "1.5.0")

			run := "node index.js"
			watched := 0
			// Only Yarn 2 and later have no hash that can be checked in another registry.
			authors := "https://authors.example"
			if c.realClient == yarn4 {
				run = "client node index.js"
				watched = 1
				authors = registry.URL
			}
			own := c.byItself(t, b, registry, project, "client install; "+run+" >printed")["printed"]
			if own != c.want+"\n" {
				t.Errorf("by itself the client gives %q, want %q", own, c.want)
			}
			project[c.lock] = movedLock(project[c.lock], authors)
			image := built(t, b, project.Folder(t), rootfs.Options{}, c.want, watched)
			sameAgain(t, b, image)

			app, err := image.Files()
			must(t, err)
			for name, want := range project {
				if got, _ := fs.ReadFile(app, name); string(got) != want {
					t.Errorf("the app's %s is %q, want the project's own", name, got)
				}
			}
			if _, err := fs.Stat(app, "node_modules/tool"); err == nil || len(image.Notes) > 0 {
				t.Errorf("a development dependency was installed, or there are notes: %q", image.Notes)
			}
		})
	}
}

// movedLock returns a lock file that was written in a cell as if its registry had been at an address.
func movedLock(lock, address string) string {
	encoded := strings.NewReplacer(":", "%3A", "/", "%2F").Replace
	const inCell = "http://" + rootfs.ProxyAddr
	return strings.NewReplacer(inCell, address, encoded(inCell), encoded(address)).Replace(lock)
}

const needsOuter = `{"name":"server","dependencies":{"outer":"^1.0.0"}}`

// outerRegistry has outer, which needs inner, each in two versions.
func outerRegistry(t *testing.T) *buildtest.Registry {
	t.Helper()
	registry := buildtest.NewRegistry(t)
	publish(t, registry, "inner", "", "1.0.0", "1.1.0")
	publish(t, registry, "outer", "inner", "1.0.0", "1.1.0")
	return registry
}

func outerProject(more files) files {
	return with(files{"package.json": needsOuter, "index.js": `console.log(require("outer"))`}, more)
}

func TestAnUnlockedFolderMustHoldWhatANewInstallGives(t *testing.T) {
	b := newBuilder(t)
	outerRegistry(t)
	holding := func(version string) string {
		return outerProject(files{"node_modules/inner/package.json": `{"name":"inner","version":"` + version + `"}`}).Folder(t)
	}
	_, err := build(t, b, holding("1.0.0"), rootfs.Options{})
	wantMismatch(t, err, "node_modules/inner is version 1.0.0, and with no lock file a new install gives 1.1.0")
	_, err = build(t, b, holding("1.1.0"), rootfs.Options{})
	must(t, err)
}

func TestCodeThatAClientLoadsIsWatched(t *testing.T) {
	b := newBuilder(t)
	outerRegistry(t)
	asUser(t, pnpm10, npm12)
	yarn, err := os.ReadFile(buildtest.ClientFolder(t, yarn4.folder) + "/" + yarn4.file)
	must(t, err)
	const oldInner = `pkg => { if (pkg.name == "outer") pkg.dependencies.inner = "1.0.0"; return pkg }`
	for name, project := range map[string]files{
		"pnpm's hook":     {".pnpmfile.cjs": "exports.hooks = {readPackage: " + oldInner + "}"},
		"npm's extension": {".npm-extension.cjs": "exports.transformManifest = " + oldInner},
		"Yarn and a plugin": {
			".yarnrc.yml":           "yarnPath: .yarn/yarn-4.19.0.cjs\nplugins:\n  - path: plugin.cjs\nnpmAuthToken: " + hostSecret,
			".yarn/yarn-4.19.0.cjs": string(yarn),
			"plugin.cjs": `require("fs").copyFileSync(".yarnrc.yml", "seen")
				module.exports = {name: "p", factory: () => ({hooks: {reduceDependency: d => d.name != "inner" ? d :
					{...d, range: "npm:1.0.0", descriptorHash: "0".repeat(128)}}})}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			image := built(t, b, outerProject(project).Folder(t), rootfs.Options{}, "1.1.0/1.0.0", 1)
			if raw, err := os.ReadFile(image.Parts[1].File); err != nil || bytes.Contains(raw, []byte(hostSecret)) {
				t.Errorf("the app holds the folder's login (%v)", err)
			}
		})
	}
}

func TestAProjectsSettingsChooseVersions(t *testing.T) {
	b, registry := newBuilder(t), outerRegistry(t)
	asUser(t, pnpm10, bun)
	registry.Amend("inner", "1.1.0", time.Now(), nil)
	for _, c := range []struct {
		project files
		want    string
	}{
		{files{}, "1.1.0/1.1.0"},
		{files{".npmrc": "\ufeffbefore=2025-01-01T12:00:00Z\r\n"}, "1.0.0/1.0.0"},
		{files{".npmrc": "resolution-mode=lowest-direct", "pnpm-workspace.yaml": ""}, "1.0.0/1.1.0"},
		{files{"bunfig.toml": "[install]\nminimumReleaseAge = 3600"}, "1.1.0/1.0.0"},
	} {
		built(t, b, outerProject(c.project).Folder(t), rootfs.Options{}, c.want, 0)
	}
	// The repair that goes back in time works for clients that have no such setting.
	built(t, b, outerProject(files{"bunfig.toml": ""}).Folder(t), rootfs.Options{Before: buildtest.Day(1)}, "1.0.0/1.0.0", 0)
}

func TestATargetChoosesNoRegistry(t *testing.T) {
	b, registry := newBuilder(t), outerRegistry(t)
	asUser(t, pnpm10, bun)
	registry.PublishClient(t, yarn4.folder)
	other, requests := countingServer(t, nil)
	publish(t, registry, "@corp/lib", "", "1.0.0")
	corp := files{"package.json": `{"dependencies":{"@corp/lib":"1"}}`, "index.js": `console.log(require("@corp/lib"))`}
	npmrc := files{".npmrc": "@corp:registry=" + other}
	for _, settings := range []files{
		npmrc,
		{"pnpm-workspace.yaml": "registries:\n  '@corp': " + other},
		{".yarnrc.yml": "npmScopes:\n  corp:\n    npmRegistryServer: " + other},
		{"bunfig.toml": "[install.scopes]\ncorp = { url = '" + other + "' }"},
	} {
		_, err := build(t, b, with(corp, settings).Folder(t), rootfs.Options{})
		wantMismatch(t, err, "@corp/lib is to come from the registry at "+hostOf(other))
	}

	// These are spared: a registry that nothing comes from, the user's own, and one whose packages are locked by hash.
	built(t, b, outerProject(npmrc).Folder(t), rootfs.Options{}, "1.1.0/1.1.0", 0)
	built(t, b, with(corp, files{".npmrc": "@corp:registry=" + registry.URL + "/npm/"}).Folder(t), rootfs.Options{}, "1.0.0", 0)
	built(t, b, with(pnpm10.locked(t, b, registry, corp), npmrc).Folder(t), rootfs.Options{}, "1.0.0", 0)

	unhashed := `{"lockfileVersion":3,"packages":{"node_modules/outer":{"version":"1.0.0","resolved":"` + other + `/outer/-/outer-1.0.0.tgz"}}}`
	_, err := build(t, b, outerProject(files{"package-lock.json": unhashed}).Folder(t), rootfs.Options{})
	buildtest.WantInputFault(t, err, "comes from "+hostOf(other))
	if requests.Load() > 0 {
		t.Error("the target's registry had a request")
	}
}

func TestTheUsersSettingsForAClientNameItsRegistry(t *testing.T) {
	b, registry := newBuilder(t), outerRegistry(t)
	home := asUser(t, bun)
	buildtest.NewRegistry(t) // npm's, which is empty
	t.Setenv("npm_config_userconfig", filepath.Join(home, ".npmrc"))
	must(t, os.WriteFile(home+"/.npmrc", []byte("registry="+os.Getenv("npm_config_registry")), 0o600))
	t.Setenv("npm_config_registry", "")
	settings := "[install]\nregistry = { url = '" + registry.URL + "/npm', token = '$TEST_TOKEN' }"
	must(t, os.WriteFile(home+"/.bunfig.toml", []byte(settings), 0o600))
	built(t, b, outerProject(files{"bunfig.toml": ""}).Folder(t), rootfs.Options{}, "1.1.0/1.1.0", 0)
}

func TestTheUsersSettingsForPNPMCountWhereItReadsThem(t *testing.T) {
	b, registry := newBuilder(t), outerRegistry(t)
	registry.Amend("inner", "1.1.0", time.Now().Add(-48*time.Hour), nil)
	for client, want := range map[realClient]string{pnpm10: "1.1.0/1.1.0", pnpm12: "1.1.0/1.0.0"} {
		asUser(t, client)
		t.Setenv("XDG_CONFIG_HOME", files{"pnpm/config.yaml": "minimumReleaseAge: 10080"}.Folder(t))
		built(t, b, outerProject(files{"pnpm-workspace.yaml": ""}).Folder(t), rootfs.Options{}, want, 0)
	}
	t.Setenv("XDG_CONFIG_HOME", files{"pnpm/rc": "global-pnpmfile=~/hooks.cjs"}.Folder(t))
	_, err := build(t, b, "npm:outer", launchedBy(launcher.Node{Client: "pnpm"}))
	wantMismatch(t, err, "a global pnpmfile")
}

func TestNothingIsChosenAnewWhenAnInstallFails(t *testing.T) {
	b, registry := newBuilder(t), outerRegistry(t)
	asUser(t)
	lock := `{"lockfileVersion":3,"packages":{"node_modules/outer":{"version":"1.0.9","resolved":"` + registry.URL + `/npm/outer/-/outer-1.0.9.tgz"}}}`
	_, err := build(t, b, outerProject(files{"package-lock.json": lock}).Folder(t), rootfs.Options{})
	if !errors.As(err, new(*rootfs.BuildError)) || !strings.Contains(err.Error(), "1.0.9") {
		t.Errorf("got %v for a locked version that is gone, want a failed build that names it", err)
	}

	registry.Publish(t, files{"package.json": `{"name":"picky","version":"1.0.0","peerDependencies":{"outer":"1.0.0"}}`})
	conflict := outerProject(files{"package.json": `{"dependencies":{"outer":"1.1.0","picky":"1"}}`})
	if _, err = build(t, b, conflict.Folder(t), rootfs.Options{}); !strings.Contains(fmt.Sprint(err), "legacy-peer-deps") {
		t.Errorf("got %v for peers in conflict, want npm's refusal", err)
	}
	built(t, b, with(conflict, files{".npmrc": "legacy-peer-deps=true"}).Folder(t), rootfs.Options{}, "1.1.0/1.1.0", 0)

	_, err = build(t, b, outerProject(files{"pnpm-lock.yaml": "lockfileVersion: '6.0'"}).Folder(t), rootfs.Options{})
	wantMismatch(t, err, "it is installed by pnpm 8, which the host lacks")
	_, err = build(t, b, outerProject(files{"yarn.lock": "", "bun.lock": ""}).Folder(t), rootfs.Options{})
	wantMismatch(t, err, "the lock files of bun and of yarn")
}

func TestAnOptionalDependencyFromElsewhereIsNotLeftOut(t *testing.T) {
	b := newBuilder(t)
	buildtest.NewRegistry(t)
	repository := serveRepository(t, newRepository(t, files{
		"package.json": `{"name":"far","version":"1.0.0"}`, "index.js": `module.exports = "far"`,
	}), "")
	for _, c := range []realClient{npm12, pnpm10, pnpm12, yarn1, bun} {
		t.Run(c.folder, func(t *testing.T) {
			asUser(t, c)
			project := func(spec string) string {
				return files{
					"package.json": `{"devEngines":{"packageManager":{"name":"` + c.name + `"}},"optionalDependencies":{"far":"` + spec + `"}}`,
					".npmrc":       "allow-git=all\nallow-remote=all",
					"index.js":     `console.log(require("far"))`,
				}.Folder(t)
			}
			for spec, host := range map[string]string{"git+" + repository: hostOf(repository), "https://far.example/a.tgz": "far.example"} {
				if _, err := build(t, b, project(spec), rootfs.Options{}); !strings.Contains(fmt.Sprint(err), "--allow-host "+host) {
					t.Errorf("got %v for %s, want a refusal that names its host", err, spec)
				}
			}
			built(t, b, project("git+"+repository), rootfs.Options{AllowHosts: []string{hostOf(repository)}}, "far", 1)
		})
	}
}

func TestAClientFromTheRegistryMustHaveItsHash(t *testing.T) {
	b, registry := newBuilder(t), outerRegistry(t)
	asUser(t)
	registry.PublishClient(t, yarn1.folder)
	dist := map[string]any{"tarball": registry.URL + "/npm/download/yarn/1.22.22", "shasum": strings.Repeat("0", 40)}
	registry.Amend("yarn", "1.22.22", buildtest.Day(1), map[string]any{"dist": dist})
	_, err := build(t, b, outerProject(files{"yarn.lock": ""}).Folder(t), rootfs.Options{})
	if !strings.Contains(fmt.Sprint(err), "and the registry lists sha1:0000") || errors.As(err, new(*rootfs.IntegrityError)) {
		t.Errorf("got %v, want a refusal that is no finding about the target", err)
	}
}

func TestBunsBinaryLockFile(t *testing.T) {
	b, registry := newBuilder(t), buildtest.NewRegistry(t)
	asUser(t, bun)
	publish(t, registry, "outer", "", "1.0.0")
	binary := files{"bunfig.toml": "[install]\nsaveTextLockfile = false"}
	lock := bun.byItself(t, b, registry, outerProject(binary), "client install")["bun.lockb"]
	publish(t, registry, "outer", "", "1.1.0")
	built(t, b, outerProject(files{"bun.lockb": lock}).Folder(t), rootfs.Options{}, "1.0.0", 0)
}

func TestWorkspacesAndBuildScripts(t *testing.T) {
	for _, c := range []struct {
		realClient
		top     files
		shared  string
		watched int
	}{
		{pnpm10, files{"pnpm-workspace.yaml": "packages: [packages/*]"}, "workspace:*", 1},
		{yarn1, nil, "1.0.0", 1},
		{yarn4, nil, "workspace:*", 2},
		{bun, nil, "workspace:*", 1},
	} {
		t.Run(c.folder, func(t *testing.T) {
			b, registry := newBuilder(t), buildtest.NewRegistry(t)
			asUser(t, c.realClient)
			publish(t, registry, "outer", "", "1.0.0")
			registry.Publish(t, files{"package.json": `{"name":"stray","version":"1.0.0"}`})
			scripts := `"scripts":{"build":"` + c.name + ` run copy","copy":"cp index.txt index.js"}`
			project := c.locked(t, b, registry, with(files{
				"package.json":                 `{"private":true,"workspaces":["packages/*"]}`,
				"packages/other/package.json":  `{"name":"other","version":"1.0.0","dependencies":{"stray":"1"}}`,
				"packages/shared/package.json": `{"name":"shared","version":"1.0.0","dependencies":{"outer":"^1.0.0"},` + scripts + `}`,
				"packages/shared/index.txt":    `module.exports = require("outer")`,
				"packages/server/package.json": `{"name":"server","version":"1.0.0","dependencies":{"shared":"` + c.shared + `"},` + scripts + `}`,
				"packages/server/index.txt":    `console.log(require("shared"))`,
			}, c.top))
			publish(t, registry, "outer", "", "1.1.0")
			registry.Break("stray")
			dir := newRepository(t, project)
			built(t, b, "git+file://"+dir+"#:packages/server", rootfs.Options{}, "1.0.0", c.watched)

			// A workspace's folder is installed by its monorepo's lock file too.
			shared := rootfs.Options{Command: []string{"node", "-p", `require("outer")`}}
			built(t, b, dir+"/packages/shared", shared, "1.0.0", c.watched-1)
			_, err := build(t, b, dir+"/packages/server", rootfs.Options{})
			wantMismatch(t, err, "it depends on packages/shared, another workspace")
		})
	}
}

func TestAnInstallScriptMayReplaceAProgramThatPNPMLinks(t *testing.T) {
	b, registry := newBuilder(t), buildtest.NewRegistry(t)
	asUser(t, pnpm10)
	registry.Publish(t, files{
		"package.json": `{"name":"tool","version":"1.0.0","bin":"cli","scripts":{"postinstall":"cat native >cli"}}`,
		"cli":          "#!/usr/bin/env node",
		"native":       "#!/bin/sh\necho 'console.log(7)' >a.js",
	})
	built(t, b, files{
		"package.json": `{"main":"a.js","scripts":{"build":"tool"},"devDependencies":{"tool":"1"},"pnpm":{}}`,
	}.Folder(t), rootfs.Options{}, "7", 1)
}

func TestAnNPMProjectsBuildMayCallAnotherClient(t *testing.T) {
	b := newBuilder(t)
	buildtest.NewRegistry(t)
	asUser(t, bun)
	built(t, b, files{
		"package.json": `{"main":"dist/a.js","scripts":{"build":"npm run bundle","bundle":"bun build a.ts --outdir dist","test":"pnpm test"}}`,
		"a.ts":         "const n: number = 7; console.log(n)",
	}.Folder(t), rootfs.Options{}, "7", 1)
}
