package npm

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/fault"
	npm "proofcell/rootfs/internal/npm/client"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// installFolders hold, in a monorepo, what its client loads or applies as it installs.
var installFolders = []string{"patches", ".yarn/patches", ".yarn/plugins", ".yarn/releases"}

// withMonorepo returns the job for a folder that is a workspace of a monorepo above it on the host, since that
// has its lock file and overrides. Of the monorepo it takes only the files that steer an install.
func withMonorepo(ctx context.Context, env plugin.Env, n npmJob) (npmJob, error) {
	if n.HostDir == "" || n.manifest == nil || n.asPackage {
		return n, nil
	}
	top, dir, repo, err := monorepoAbove(n.HostDir)
	if err != nil || top == "" {
		return n, err
	}
	if needed := repo.needed(dir, n.dev); len(needed) > 1 {
		return n, &part.MismatchError{
			Problem: part.Inert(fmt.Errorf("it depends on %s, another workspace of its monorepo", needed[0])).Error(),
			Remedy:  "audit the monorepo's folder with --command, or its repository as git+file://PATH#:SUBDIR",
		}
	}

	root, err := os.OpenRoot(top)
	if err != nil {
		return n, plugin.Unreadable(top, err)
	}
	env.Store.Keep(root)
	wanted := slices.Concat([]string{"package.json", npm.PNPMWorkspace}, npm.LockFiles(), npm.Hooks(), installFolders)
	for member := range maps.Keys(repo.members) {
		wanted = append(wanted, member+"/package.json")
	}
	var used part.Usage
	key := []string{"monorepo", n.Part.Digest, top, dir}
	files, err := part.ReadFileSet(root.FS(), func(name string, info fs.FileInfo) (bool, error) {
		related := func(other string) bool {
			return strings.HasPrefix(name+"/", other+"/") || strings.HasPrefix(other, name+"/")
		}
		if !slices.ContainsFunc(wanted, related) || plugin.LeaveOut(root.FS(), name, info, HasDependencies) {
			return false, nil
		}
		if !info.IsDir() {
			key = append(key, name, part.StampOf(info))
		}
		return true, used.Add(info)
	})
	if err != nil {
		return n, plugin.Unreadable(top, err)
	}

	whole := *n.Code
	whole.HostDir = top
	whole.Part, err = env.Store.Part(ctx, part.AppRole, n.HostDir+" in its monorepo", key, func() (part.FileSet, error) {
		own, err := part.ReadFileSet(n.Files, nil)
		files.Graft("/"+dir, own)
		return files, err
	})
	if err != nil {
		return n, err
	}
	if whole.Files, err = env.Store.Open(whole.Part); err != nil {
		return n, err
	}
	n.Code = &whole
	n.dir = dir
	n.repo = repo
	return n, nil
}

// monorepoAbove returns the nearest folder that has hostDir as a workspace, and hostDir's name in it.
// top is "" if there is none.
func monorepoAbove(hostDir string) (top, dir string, repo monorepo, err error) {
	hostDir, err = filepath.EvalSymlinks(hostDir)
	if err != nil {
		return "", "", repo, err
	}
	for top = hostDir; top != filepath.Dir(top); {
		dir = path.Join(filepath.Base(top), dir)
		top = filepath.Dir(top)
		repo, err = readMonorepo(os.DirFS(top))
		if err != nil {
			return "", "", repo, fault.Input("read the monorepo in %q: %w", top, part.Inert(err))
		}
		if repo.members[dir] != nil {
			return top, dir, repo, nil
		}
	}
	return "", "", repo, nil
}
