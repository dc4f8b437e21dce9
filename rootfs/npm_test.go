//go:build linux

package rootfs_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs"
)

type files = buildtest.Files

func wantNote(t *testing.T, image *rootfs.Image, text string) {
	t.Helper()
	if !strings.Contains(strings.Join(image.Notes, "\n"), text) {
		t.Errorf("the notes are %q, want one with %q", image.Notes, text)
	}
}

// sameAgain builds a target anew, and compares the apps.
func sameAgain(t *testing.T, b *rootfs.Builder, first *rootfs.Image) {
	t.Helper()
	// A host that nothing asks for changes only the cache's key.
	second, err := build(t, b, first.Ref, rootfs.Options{AllowHosts: []string{"unused.test"}})
	must(t, err)
	if a, b := first.Parts[1], second.Parts[1]; a.File == b.File || a.Digest != b.Digest {
		t.Errorf("the same inputs gave %+v and %+v, want two builds with one digest", a, b)
	}
}

func TestInstallScripts(t *testing.T) {
	b, registry := newBuilder(t), buildtest.NewRegistry(t)
	registry.Publish(t, files{"package.json": `{"name":"z","version":"1.0.0","scripts":{"postinstall":"echo 'module.exports=6' >index.js"}}`})
	registry.Publish(t, files{"package.json": `{"name":"a","version":"1.0.0","dependencies":{"z":"1"},
		"scripts":{"install":"node -p '\"module.exports=\"+(require(\"z\")+1)' >index.js"}}`})
	registry.Publish(t, files{"package.json": `{"name":"browser","version":"1.0.0","scripts":{"preinstall":"echo Error: no download; exit 1"}}`})
	registry.Publish(t, files{
		"package.json": `{"name":"x","version":"1.0.0","bin":{"x":"x.js","x-setup":"setup.js"},"engines":{"node":">=999"},"dependencies":{"a":"1","browser":"1"}}`,
		"x.js":         `console.log(require("a"))`, "setup.js": `console.log("setup")`, "README.md": "# x",
	})
	image := built(t, b, "npm:x@1.0.0", rootfs.Options{}, "7", 1)
	sameAgain(t, b, image)

	b.Runner, b.Watcher = nil, nil
	warm := built(t, b, "npm:x@1.0.0", rootfs.Options{Bin: "x-setup"}, "setup", 1)
	wantNote(t, warm, "the install script of browser failed: Error: no download")
	wantNote(t, warm, "asks for node >=999")
	app, err := warm.Files()
	must(t, err)
	if _, err := fs.Stat(app, warm.Own+"/x.js"); err != nil || warm.Readme() != "# x" || len(warm.Alternatives) != 1 ||
		!warm.Published.Equal(buildtest.Day(1)) || warm.Integrity != "verified" || warm.Provenance.State != "absent" || warm.Ecosystem != "npm" {
		t.Errorf("the image is %+v (%v)", warm, err)
	}
	_, err = build(t, b, "npm:x@1.0.0", rootfs.Options{Bin: "y"})
	buildtest.WantInputFault(t, err, "only x, x-setup")
	_, err = build(t, b, "npm:x@1.0.0", rootfs.Options{Runtime: ">=999"})
	buildtest.WantInputFault(t, err, "needs node >=999")
}

func TestScriptsThatCouldHide(t *testing.T) {
	b, registry := newBuilder(t), buildtest.NewRegistry(t)
	registry.Publish(t, files{
		"package.json": `{"name":"shy","version":"1.0.0","scripts":{"postinstall":"echo 'module.exports=1' >index.js"}}`,
		".npmrc":       "script-shell=true",
	})
	built(t, b, files{
		"package.json":     `{"name":"x","dependencies":{"shy":"1","lib":"file:lib"}}`,
		"lib/package.json": `{"name":"lib","scripts":{"install":"echo 'module.exports=2' >index.js"}}`,
		"index.js":         `console.log(require("shy"), require("lib"), require("fs").existsSync("node_modules/shy/.npmrc"))`,
	}.Folder(t), rootfs.Options{}, "1 2 true", 1)
}

func TestNativeAddon(t *testing.T) {
	buildtest.NeedProgram(t, "g++")
	buildtest.NewRegistry(t)
	tarball := files{
		"package.json": `{"name":"addon","version":"1.0.0","main":"index.js"}`,
		"index.js":     `console.log(require("./build/Release/addon"))`,
		"binding.gyp":  `{"targets":[{"target_name":"addon","sources":["addon.cc"]}]}`,
		"addon.cc": `#include <node_api.h>
			#include <string>
			NAPI_MODULE_INIT() { napi_create_string_utf8(env, std::to_string(42).c_str(), 2, &exports); return exports; }`,
	}.Tarball(t, "package/")
	built(t, newBuilder(t), buildtest.Saved(t, "addon.tgz", tarball), rootfs.Options{}, "42", 1)
}

func TestBuildFailure(t *testing.T) {
	buildtest.NewRegistry(t)
	_, err := build(t, newBuilder(t), files{"package.json": `{"name":"x","bin":"dist/x.js","scripts":{"build":"echo no compiler; exit 2"}}`}.Folder(t), rootfs.Options{})
	failed, ok := errors.AsType[*rootfs.BuildError](err)
	if !ok || failed.Name != "x" || len(failed.Records) != 1 || !strings.Contains(err.Error(), "no compiler") {
		t.Errorf("got %v, want a failed build with its record and its log", err)
	}
}

func TestBundle(t *testing.T) {
	buildtest.NeedProgram(t, "node")
	bundle := files{
		"manifest.json": `{"name":"b","version":"2","server":{"type":"node","entry_point":"server/i.js","mcp_config":{"command":"node",
			"args":["${__dirname}/server/i.js","--mode","${user_config.mode}","${user_config.root}"],"env":{"KEY":"${user_config.key}","N":"${user_config.n}"}}},
			"user_config":{"root":{"type":"directory"},"key":{"type":"string","sensitive":true},"mode":{"type":"string"},"n":{"type":"number","default":5}}}`,
		"package.json":              `{"dependencies":{"dep":"1"}}`,
		"node_modules/dep/index.js": `module.exports="bundled"`,
		"server/i.js":               `console.log(require("dep"), ...process.argv.slice(2), process.env.KEY, process.env.N)`,
	}
	b := newBuilder(t)
	built(t, b, buildtest.Saved(t, "b.mcpb", bundle.Zip(t)), rootfs.Options{}, "bundled {dir} {secret} 5", 0)
	for text, content := range map[string][]byte{
		"manifest.json": files{"a": ""}.Zip(t), "leads out": files{"../a": ""}.Zip(t), "not a valid zip": []byte("text"),
	} {
		_, err := build(t, b, buildtest.Saved(t, "b.mcpb", content), rootfs.Options{})
		buildtest.WantInputFault(t, err, text)
	}
}

// patcherRegistry has a package, and a tool that changes the installed copy of it.
func patcherRegistry(t *testing.T) {
	t.Helper()
	registry := buildtest.NewRegistry(t)
	publish(t, registry, "outer", "", "1.0.0")
	registry.Publish(t, files{
		"package.json": `{"name":"patcher","version":"1.0.0","bin":"patch.sh"}`,
		"patch.sh":     "#!/bin/sh\necho 'module.exports=\"patched\"' >node_modules/outer/index.js",
	})
}

func TestAProjectsInstallScriptHasItsDevelopmentTools(t *testing.T) {
	patcherRegistry(t)
	built(t, newBuilder(t), files{
		"package.json": `{"dependencies":{"outer":"1"},"devDependencies":{"patcher":"1"},"scripts":{"postinstall":"patcher"}}`,
		"index.js":     `console.log(require("outer"))`,
	}.Folder(t), rootfs.Options{}, "patched", 1)
}

func TestAMonoreposInstallScriptRunsForItsWorkspace(t *testing.T) {
	patcherRegistry(t)
	monorepo := files{
		"package.json":        `{"workspaces":["server"],"devDependencies":{"patcher":"1"},"scripts":{"postinstall":"patcher"}}`,
		"server/package.json": `{"name":"server","dependencies":{"outer":"1"}}`,
		"server/index.js":     `console.log(require("outer"))`,
	}
	built(t, newBuilder(t), monorepo.Folder(t)+"/server", rootfs.Options{}, "patched", 1)
}
