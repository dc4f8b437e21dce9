//go:build linux

package rootfs_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs"
)

// builtProject is a package whose output says "old", and whose source says "new".
func builtProject(more files) files {
	project := files{
		"package.json":  `{"main":"dist/index.js","scripts":{"build":"mkdir -p dist && cp src/index.ts dist/index.js"}}`,
		".gitignore":    "\ufeffnode_modules\r\n/dist/\r\n",
		"src/index.ts":  `console.log("new")`,
		"dist/index.js": `console.log("old")`,
	}
	maps.Copy(project, more)
	return project
}

// aged makes files older than all others, and returns their folder.
func aged(t *testing.T, dir string, names ...string) string {
	t.Helper()
	for _, name := range names {
		must(t, os.Chtimes(filepath.Join(dir, name), buildtest.Day(1), buildtest.Day(1)))
	}
	return dir
}

func TestStaleOutputIsBuiltAnew(t *testing.T) {
	b := newBuilder(t)
	dir := aged(t, builtProject(nil).Folder(t), "dist/index.js")
	image := built(t, b, dir, rootfs.Options{}, "new", 1)
	if !slices.Contains(image.LeftOut, "dist") {
		t.Errorf("it left out %q", image.LeftOut)
	}
	expectRefusal(t, compare(t, b, dir, rootfs.Certified{Digest: image.Digest}), "dist is not what was audited")

	_, err := build(t, b, dir, rootfs.Options{Command: []string{"node", "dist/index.js"}})
	wantMismatch(t, err, "dist is older than src/index.ts")
	_, err = build(t, b, aged(t, builtProject(files{"package.json": `{"main":"dist/index.js"}`}).Folder(t), "dist/index.js"), rootfs.Options{})
	wantMismatch(t, err, "build it anew")

	launcher := builtProject(files{"cli.js": `require("./dist")`, ".gitignore": "dist/*\n!.gitkeep", "dist/.gitkeep": ""})
	launcher["package.json"] = `{"main":"cli.js",` + launcher["package.json"][len(`{"main":"dist/index.js",`):]
	built(t, b, aged(t, launcher.Folder(t), "dist/index.js"), rootfs.Options{}, "new", 1)

	// The ignore file of a repository holds for the packages in it.
	repository := files{".gitignore": "dist"}
	for name, content := range builtProject(files{".gitignore": ""}) {
		repository["server/"+name] = content
	}
	built(t, b, aged(t, newRepository(t, repository)+"/server", "dist/index.js"), rootfs.Options{}, "new", 1)
}

func TestOtherOutputIsAuditedAsItIs(t *testing.T) {
	b := newBuilder(t)
	committed := newRepository(t, builtProject(nil))
	git(t, committed, "add", "--force", "dist")
	for name, dir := range map[string]string{
		"fresh":       aged(t, builtProject(nil).Folder(t), "src/index.ts"),
		"not ignored": aged(t, builtProject(files{".gitignore": "dist\n!dist"}).Folder(t), "dist/index.js"),
		"committed":   aged(t, committed, "dist/index.js"),
		"incremental": aged(t, builtProject(files{"dist/other.js": ""}).Folder(t), "dist/index.js"),
		"newer tests": aged(t, builtProject(files{"src/a.test.ts": "", "README.md": ""}).Folder(t), "dist/index.js", "src/index.ts"),
		"not loaded": aged(t, builtProject(files{
			"package.json": `{"main":"server.js"}`, "server.js": `console.log("old")`,
		}).Folder(t), "dist/index.js"),
	} {
		t.Run(name, func(t *testing.T) { built(t, b, dir, rootfs.Options{}, "old", 0) })
	}
}
