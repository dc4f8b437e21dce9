package rootfs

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
	"proofcell/rootfs/internal/npm"
)

// installFolders hold, in a monorepo, what its client loads or applies as it installs.
var installFolders = []string{"patches", ".yarn/patches", ".yarn/plugins", ".yarn/releases"}

// withMonorepo returns the job for a folder that is a workspace of a monorepo above it on the host, since that
// has its lock file and overrides. Of the monorepo it takes only the files that steer an install.
func (j *job) withMonorepo(ctx context.Context, n npmJob) (npmJob, error) {
	if n.hostDir == "" || n.manifest == nil || n.asPackage {
		return n, nil
	}
	top, dir, repo, err := monorepoAbove(n.hostDir)
	if err != nil || top == "" {
		return n, err
	}
	if needed := repo.needed(dir, n.dev); len(needed) > 1 {
		return n, &MismatchError{
			Problem: inertError{fmt.Errorf("it depends on %s, another workspace of its monorepo", needed[0])}.Error(),
			Remedy:  "audit the monorepo's folder with --command, or its repository as git+file://PATH#:SUBDIR",
		}
	}

	root, err := os.OpenRoot(top)
	if err != nil {
		return n, folder(top).unreadable(err)
	}
	j.scratch.hold(root)
	wanted := slices.Concat([]string{"package.json", npm.PNPMWorkspace}, npm.LockFiles(), npm.Hooks(), installFolders)
	for member := range maps.Keys(repo.members) {
		wanted = append(wanted, member+"/package.json")
	}
	var used usage
	key := []string{"monorepo", n.part.Digest, top, dir}
	files, err := readFileSet(root.FS(), func(name string, info fs.FileInfo) (bool, error) {
		related := func(other string) bool {
			return strings.HasPrefix(name+"/", other+"/") || strings.HasPrefix(other, name+"/")
		}
		if !slices.ContainsFunc(wanted, related) || leaveOut(root.FS(), name, info) {
			return false, nil
		}
		if !info.IsDir() {
			key = append(key, name, stampOf(info))
		}
		return true, used.add(info)
	})
	if err != nil {
		return n, folder(top).unreadable(err)
	}

	whole := *n.code
	whole.hostDir = top
	whole.part, err = j.image.part(ctx, j.Cache, appRole, n.hostDir+" in its monorepo", key, func() (fileSet, error) {
		own, err := readFileSet(n.files, nil)
		files.graft("/"+dir, own)
		return files, err
	})
	if err != nil {
		return n, err
	}
	if whole.files, err = j.image.open(whole.part); err != nil {
		return n, err
	}
	n.code = &whole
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
			return "", "", repo, fault.Input("read the monorepo in %q: %w", top, inertError{err})
		}
		if repo.members[dir] != nil {
			return top, dir, repo, nil
		}
	}
	return "", "", repo, nil
}
