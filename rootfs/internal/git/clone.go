package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

// checkOut leaves in AppDir the tree and the id of revision $2 of repository $1,
// and the lists of its submodules and its LFS files.
// Not every server gives a commit by its id, and none by a short one.
const checkOut = `
set -e
export GIT_DIR=/tmp/git GIT_TERMINAL_PROMPT=0
git -c init.defaultBranch=main init --quiet --bare
if git fetch --quiet --depth=1 -- "$1" "$2" 2>/dev/null; then
	git rev-parse --verify 'FETCH_HEAD^{commit}' >commit
else
	git fetch --quiet --update-shallow -- "$1" '+refs/heads/*:refs/heads/*' '+refs/tags/*:refs/tags/*'
	git rev-parse --quiet --verify "$2^{commit}" >commit || { echo "it has no branch, tag or commit $2"; exit 1; }
fi
rm -rf repository
mkdir tree
git --work-tree=tree read-tree --reset -u "$(cat commit)"
git ls-files -z --stage >/tmp/files
grep -az '^160000 ' /tmp/files >submodules || [ $? = 1 ]
git -C tree --work-tree=. ls-files -z -- ':(attr:filter=lfs)' >large`

// lookUpCommit leaves in AppDir the id that $2 has in repository $1, if only one reference
// has that name. An annotated tag's commit comes after the tag.
const lookUpCommit = `
set -e
GIT_TERMINAL_PROMPT=0 git ls-remote -- "$1" "$2" "$2^{}" >/tmp/references
found=0
while read -r id name; do
	case $name in
	"$2" | "refs/heads/$2" | "refs/tags/$2") found=$((found + 1)) commit=$id ;;
	"$2^{}" | "refs/tags/$2^{}") commit=$id ;;
	esac
done </tmp/references
[ "$found" != 1 ] || echo "$commit" >commit`

func commitIn(out part.FileSet) string { return strings.TrimSpace(string(out.Read("/commit"))) }

func (r repository) clone(ctx context.Context, env plugin.Env) (part.FileSet, checkout, error) {
	out, err := r.git(ctx, env, checkOut)
	if err != nil {
		return nil, checkout{}, err
	}
	state, err := readCheckout(out)
	return out.Subtree("/tree"), state, err
}

// git runs a script in a cell that can reach this one repository.
func (r repository) git(ctx context.Context, env plugin.Env, script string) (out part.FileSet, err error) {
	t := hostbase.Task{Tools: hostbase.Tools{Git: true}, Input: part.NewFileSet()}
	var remote *gitProxy
	if r.url.Scheme == "file" {
		objects, err := localObjects(env.Store, r.url.Path)
		if err != nil {
			return nil, fault.Input("read the repository %q: %w", r.url.Path, part.Inert(err))
		}
		t.Input.Graft("/repository", objects)
		t.Launch = part.Shell(script, "file://"+part.AppDir+"/repository", r.ref)
	} else {
		client, base, err := r.connect(env.Logins)
		if err != nil {
			return nil, err
		}
		remote = &gitProxy{client: client, base: base}
		t.Proxy = remote
		t.Launch = part.Shell(script, registry.ProxyURL+gitRoute, r.ref)
	}
	out, err = env.Cells.Run(ctx, t)
	if remote != nil {
		if failure := remote.close(); failure != nil && err != nil && ctx.Err() == nil {
			return nil, fmt.Errorf("clone the repository: %w", failure)
		}
	}
	if step, ok := errors.AsType[*part.StepError](err); ok {
		return nil, fault.Input("clone the repository: %s", part.LastLine(step.Log))
	}
	if err != nil {
		return nil, fmt.Errorf("clone the repository: %w", err)
	}
	return out, nil
}

// localObjects plans a copy of a local repository's objects and references: not
// its settings, its hooks, or the other repositories that it borrows from.
func localObjects(store *part.Store, dir string) (part.FileSet, error) {
	if info, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
		if !info.IsDir() {
			return nil, errors.New("its .git only points to another repository; give that one")
		}
		dir = filepath.Join(dir, ".git")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	store.Keep(root)
	if !part.IsFile(root.FS(), "HEAD") || !part.IsFolder(root.FS(), "objects") {
		return nil, errors.New("it is not a git repository")
	}
	var used part.Usage
	return part.ReadFileSet(root.FS(), func(name string, info fs.FileInfo) (bool, error) {
		top, _, _ := strings.Cut(name, "/")
		wanted := slices.Contains([]string{"HEAD", "objects", "refs", "packed-refs", "shallow"}, top)
		if !wanted || name == "objects/info" || info.Mode().Type() == fs.ModeSymlink {
			return false, nil
		}
		return true, used.Add(info)
	})
}
