package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/ref"

	"proofcell/internal/egress"
	"proofcell/internal/fault"
	"proofcell/internal/secret"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

// A repository is a git repository at one revision, or a folder of it.
type repository struct {
	url         *url.URL
	ref, subdir string
	workspaces  Workspaces
	gate        *egress.Gate // the only way to it, if a target and not the user chose it
}

// A Workspaces function reports whether a folder of a repository is a member of a workspace at its top.
// If so, the whole repository goes in, and the function has recorded the member's folder in c.
type Workspaces func(c *plugin.Code, files fs.FS, dir string) (bool, error)

// NewSource returns the source of a repository that the user named.
func NewSource(r ref.Ref, workspaces Workspaces) plugin.Source {
	return repository{url: r.URL, ref: cmp.Or(r.Pin, "HEAD"), subdir: r.Subdir, workspaces: workspaces}
}

func isCommit(ref string) bool { return len(ref) == 40 && strings.Trim(ref, "0123456789abcdef") == "" }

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

// peek leaves in AppDir the id that $2 has in repository $1, if only one reference
// has that name. An annotated tag's commit comes after the tag.
const peek = `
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

func (r repository) Fetch(ctx context.Context, env plugin.Env) (*plugin.Code, error) {
	label := secret.WithoutLogin("git+" + r.url.String())
	// A branch that has not moved is then found in the cache.
	if !isCommit(r.ref) && r.url.Scheme != "file" {
		out, err := r.git(ctx, env, peek)
		if err != nil {
			return nil, err
		}
		if commit := commitIn(out); isCommit(commit) {
			r.ref = commit
		}
	}
	whole, state, err := r.stored(ctx, env, label)
	if err != nil {
		return nil, err
	}
	files, err := env.Store.Open(whole)
	if err != nil {
		return nil, err
	}

	c := &plugin.Code{Part: whole, Revision: state.Commit, Folder: strings.TrimSuffix(path.Base(path.Join(r.url.Path, r.subdir)), ".git")}
	dir := r.subdir // the folder that goes in
	if dir != "." {
		member, err := r.workspaces(c, files, dir)
		if err != nil {
			return nil, fault.Input("read the repository: %w", err)
		}
		if member {
			dir = "."
		}
	}
	state = state.within(path.Join("/", dir))
	switch {
	case dir == ".":
	case part.IsFolder(files, dir):
		c.Part, err = env.Store.Part(ctx, part.AppRole, label+" "+dir, []string{whole.Digest, dir}, func() (part.FileSet, error) {
			return part.ReadSubtree(files, dir)
		})
	case len(state.Submodules) == 0:
		return nil, r.errNoFolder()
	default: // the folder lies in a submodule
		c.Part.Digest = part.BindDigest(whole.Digest, map[string]string{"folder": dir})
	}
	if err != nil {
		return nil, err
	}
	// A commit fixes its submodules and an LFS pointer its file, so the digest needs neither fetched.
	c.Digest = part.BindDigest(c.Part.Digest, state.Submodules)
	if env.DigestOnly || len(state.Submodules)+len(state.LargeFiles) == 0 {
		return c, nil
	}

	if slices.ContainsFunc(slices.Collect(maps.Keys(state.LargeFiles)), isMedia) {
		env.Log.Note("the pictures and films that the repository keeps in LFS were not fetched")
	}
	key := []string{"completed", label, state.Commit, dir, fmt.Sprint(slices.Sorted(slices.Values(env.Options.AllowHosts)))}
	c.Part, err = env.Store.Part(ctx, part.AppRole, label+" with its submodules and LFS files", key, func() (part.FileSet, error) {
		tree, err := part.ReadFileSet(files, nil)
		if err != nil {
			return nil, err
		}
		if err := r.complete(ctx, env, tree, state, new(int)); err != nil {
			return nil, err
		}
		if dir == "." {
			return tree, nil
		}
		if tree["/"+dir].Mode != part.ModeFolder {
			return nil, r.errNoFolder()
		}
		return tree.Subtree("/" + dir), nil
	})
	return c, err
}

func (r repository) errNoFolder() error {
	return fault.Input("the repository has no folder %q at %s", r.subdir, r.ref)
}

// stored returns the tree as it was committed, from the cache if the commit is known and is there.
func (r repository) stored(ctx context.Context, env plugin.Env, label string) (part.Part, checkout, error) {
	const checkoutFile = "checkout.json"
	var tree part.FileSet
	state := checkout{Commit: r.ref}
	clone := func() (err error) {
		env.Log.Progress("cloning %s", label)
		tree, state, err = r.clone(ctx, env)
		return err
	}
	if !isCommit(r.ref) {
		if err := clone(); err != nil {
			return part.Part{}, state, err
		}
	}
	dir, err := env.Store.Entry(ctx, part.AppRole.Name, label, []string{"checkout", label, state.Commit}, func(dir string) error {
		if tree == nil {
			if err := clone(); err != nil {
				return err
			}
		}
		return errors.Join(part.Write(ctx, dir, part.AppRole, tree), part.WriteJSON(filepath.Join(dir, checkoutFile), state))
	})
	if err != nil {
		return part.Part{}, state, err
	}
	stored, err := part.Read(dir)
	if err == nil {
		err = part.ReadJSON(filepath.Join(dir, checkoutFile), &state)
	}
	return stored, state, err
}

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
		objects, err := localObjects(env, r.url.Path)
		if err != nil {
			return nil, fault.Input("read the repository %q: %w", r.url.Path, part.Inert(err))
		}
		t.Input.Graft("/repository", objects)
		t.Launch = part.Shell(script, "file://"+part.AppDir+"/repository", r.ref)
	} else {
		client, base, err := r.connect(env)
		if err != nil {
			return nil, err
		}
		remote = &gitProxy{client: client, base: base}
		t.Proxy, t.Launch = remote, part.Shell(script, registry.ProxyURL+gitRoute, r.ref)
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
func localObjects(env plugin.Env, dir string) (part.FileSet, error) {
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
	env.Store.Keep(root)
	if !part.IsFile(root.FS(), "HEAD") || !part.IsFolder(root.FS(), "objects") {
		return nil, errors.New("it is not a git repository")
	}
	var used part.Usage
	return part.ReadFileSet(root.FS(), func(name string, info fs.FileInfo) (bool, error) {
		top, _, _ := strings.Cut(name, "/")
		if !part.MatchesAny([]string{"HEAD", "objects", "refs", "packed-refs", "shallow"}, top) || name == "objects/info" || info.Mode().Type() == fs.ModeSymlink {
			return false, nil
		}
		return true, used.Add(info)
	})
}
