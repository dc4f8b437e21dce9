package npm

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/npm/manifest"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// installFiles are what a monorepo's client reads, loads or applies, beside its lock file and its hooks.
var installFiles = []string{
	"package.json", client.PNPMWorkspace, "patches", ".yarn/patches", ".yarn/plugins", ".yarn/releases",
}

// withMonorepo returns the target for a folder that is a workspace of a monorepo above it on the host, since that
// has its lock file and overrides. Of the monorepo it takes only the files that steer an install.
func withMonorepo(ctx context.Context, store *part.Store, t target) (target, error) {
	if t.code.HostDir == "" || t.manifest == nil || t.asPackage {
		return t, nil
	}
	top, dir, repo, err := monorepoAbove(t.code.HostDir)
	if err != nil || top == "" {
		return t, err
	}
	needed := repo.Needed(dir, t.dev)
	if len(needed) > 1 {
		return t, &part.MismatchError{
			Problem: part.Inert(fmt.Errorf("it depends on %s, another workspace of its monorepo", needed[0])).Error(),
			Remedy:  "audit the monorepo's folder with --command, or its repository as git+file://PATH#:SUBDIR",
		}
	}

	root, err := os.OpenRoot(top)
	if err != nil {
		return t, plugin.Unreadable(top, err)
	}
	store.Keep(root)
	wanted := slices.Concat(installFiles, client.LockFiles(), client.Hooks())
	for member := range repo.Members {
		wanted = append(wanted, member+"/package.json")
	}
	var used part.Usage
	key := []string{"monorepo", t.code.Part.Digest, top, dir}
	files, err := part.ReadFileSet(root.FS(), func(name string, info fs.FileInfo) (bool, error) {
		related := func(other string) bool {
			return strings.HasPrefix(name+"/", other+"/") || strings.HasPrefix(other, name+"/")
		}
		if !slices.ContainsFunc(wanted, related) || plugin.LeaveOut(root.FS(), name, info, manifest.HasDependencies) {
			return false, nil
		}
		if !info.IsDir() {
			key = append(key, name, part.StampOf(info))
		}
		return true, used.Add(info)
	})
	if err != nil {
		return t, plugin.Unreadable(top, err)
	}

	whole := *t.code
	whole.HostDir = top
	whole.Part, err = store.Part(ctx, part.AppRole, t.code.HostDir+" in its monorepo", key, func() (part.FileSet, error) {
		own, err := part.ReadFileSet(t.code.Files, nil)
		files.Graft("/"+dir, own)
		return files, err
	})
	if err != nil {
		return t, err
	}
	if whole.Files, err = store.Open(whole.Part); err != nil {
		return t, err
	}
	t.code = &whole
	t.dir = dir
	t.repo = repo
	return t, nil
}

// monorepoAbove returns the nearest folder that has hostDir as a workspace, and hostDir's name in it.
// top is "" if there is none.
func monorepoAbove(hostDir string) (top, dir string, repo manifest.Monorepo, err error) {
	hostDir, err = filepath.EvalSymlinks(hostDir)
	if err != nil {
		return "", "", repo, err
	}
	for top = hostDir; top != filepath.Dir(top); {
		dir = path.Join(filepath.Base(top), dir)
		top = filepath.Dir(top)
		repo, err = manifest.ReadMonorepo(os.DirFS(top))
		if err != nil {
			return "", "", repo, fault.Input("read the monorepo in %q: %w", top, part.Inert(err))
		}
		if repo.Members[dir] != nil {
			return top, dir, repo, nil
		}
	}
	return "", "", repo, nil
}
