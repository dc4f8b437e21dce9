package rootfs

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

	"proofcell/internal/egress"
	"proofcell/internal/excerpt"
	"proofcell/internal/fault"
	"proofcell/internal/secret"
)

// A repository is a git repository at one revision, or a folder of it.
type repository struct {
	url         *url.URL
	ref, subdir string
	gate        *egress.Gate // the only way to it, if a target and not the user chose it
}

func parseGit(ref string) (source, error) {
	address, ok := strings.CutPrefix(ref, "git+")
	if !ok {
		return nil, nil
	}
	address, fragment, _ := strings.Cut(address, "#")
	u, err := url.Parse(address)
	switch {
	case err != nil || u.RawQuery != "" || u.Scheme != "file" && (u.Host == "" || u.Scheme != "https" && u.Scheme != "http"):
		return nil, fault.Input("%q is not a repository's https, http or file URL", secret.Address(address))
	case u.Scheme == "file" && (u.Host != "" && u.Host != "localhost" || u.Path == ""):
		return nil, fault.Input("%q is not an absolute path; write git+file:///PATH", secret.WithoutLogin(address))
	}
	r := repository{url: u}
	r.ref, r.subdir, _ = strings.Cut(fragment, ":")
	r.ref, r.subdir = cmp.Or(r.ref, "HEAD"), path.Clean(r.subdir)
	if strings.ContainsFunc(r.ref, func(c rune) bool { return c <= ' ' || strings.ContainsRune(`~^?*[\`, c) }) || strings.ContainsAny(r.ref[:1], "-+") {
		return nil, fault.Input("%q is not a branch, tag or commit", r.ref)
	}
	if !fs.ValidPath(r.subdir) {
		return nil, fault.Input("%q is not a folder within the repository", r.subdir)
	}
	return fetcher(r.fetch), nil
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

func (r repository) fetch(ctx context.Context, j *job) (*code, error) {
	label := secret.WithoutLogin("git+" + r.url.String())
	// A branch that has not moved is then found in the cache.
	if !isCommit(r.ref) && r.url.Scheme != "file" {
		out, err := r.git(ctx, j, peek)
		if err != nil {
			return nil, err
		}
		if commit := commitIn(out); isCommit(commit) {
			r.ref = commit
		}
	}
	whole, state, err := r.stored(ctx, j, label)
	if err != nil {
		return nil, err
	}
	files, err := j.image.open(whole)
	if err != nil {
		return nil, err
	}

	c := &code{part: whole, revision: state.Commit, folder: strings.TrimSuffix(path.Base(path.Join(r.url.Path, r.subdir)), ".git")}
	dir := r.subdir // the folder that goes in
	if dir != "." {
		member, err := isWorkspace(files, dir)
		if err != nil {
			return nil, fault.Input("read the repository: %w", err)
		}
		if member && isFolder(files, dir) {
			c.workspace, dir = dir, "."
		} else if isUVMember(files, dir) {
			c.pythonMember, dir = dir, "."
		}
	}
	state = state.within(path.Join("/", dir))
	switch {
	case dir == ".":
	case isFolder(files, dir):
		c.part, err = j.image.part(ctx, j.Cache, appRole, label+" "+dir, []string{whole.Digest, dir}, func() (fileSet, error) {
			return readSubtree(files, dir)
		})
	case len(state.Submodules) == 0:
		return nil, r.errNoFolder()
	default: // the folder lies in a submodule
		c.part.Digest = bindDigest(whole.Digest, map[string]string{"folder": dir})
	}
	if err != nil {
		return nil, err
	}
	// A commit fixes its submodules and an LFS pointer its file, so the digest needs neither fetched.
	c.Digest = bindDigest(c.part.Digest, state.Submodules)
	if j.digestOnly || len(state.Submodules)+len(state.LargeFiles) == 0 {
		return c, nil
	}

	if slices.ContainsFunc(slices.Collect(maps.Keys(state.LargeFiles)), isMedia) {
		j.note("the pictures and films that the repository keeps in LFS were not fetched")
	}
	key := []string{"completed", label, state.Commit, dir, fmt.Sprint(slices.Sorted(slices.Values(j.options.AllowHosts)))}
	c.part, err = j.image.part(ctx, j.Cache, appRole, label+" with its submodules and LFS files", key, func() (fileSet, error) {
		tree, err := readFileSet(files, nil)
		if err != nil {
			return nil, err
		}
		if err := r.complete(ctx, j, tree, state, new(int)); err != nil {
			return nil, err
		}
		if dir == "." {
			return tree, nil
		}
		if tree["/"+dir].mode != modeFolder {
			return nil, r.errNoFolder()
		}
		return tree.subtree("/" + dir), nil
	})
	return c, err
}

func (r repository) errNoFolder() error {
	return fault.Input("the repository has no folder %q at %s", r.subdir, r.ref)
}

// stored returns the tree as it was committed, from the cache if the commit is known and is there.
func (r repository) stored(ctx context.Context, j *job, label string) (Part, checkout, error) {
	const checkoutFile = "checkout.json"
	var tree fileSet
	state := checkout{Commit: r.ref}
	clone := func() (err error) {
		j.progress("cloning %s", label)
		tree, state, err = r.clone(ctx, j)
		return err
	}
	if !isCommit(r.ref) {
		if err := clone(); err != nil {
			return Part{}, state, err
		}
	}
	dir, err := j.image.entry(ctx, j.Cache, appRole.name, label, []string{"checkout", label, state.Commit}, func(dir string) error {
		if tree == nil {
			if err := clone(); err != nil {
				return err
			}
		}
		return errors.Join(writePart(ctx, dir, appRole, tree), writeJSON(filepath.Join(dir, checkoutFile), state))
	})
	if err != nil {
		return Part{}, state, err
	}
	part, err := readPart(dir)
	if err == nil {
		err = readJSON(filepath.Join(dir, checkoutFile), &state)
	}
	return part, state, err
}

func commitIn(out fileSet) string { return strings.TrimSpace(string(out.read("/commit"))) }

func (r repository) clone(ctx context.Context, j *job) (fileSet, checkout, error) {
	out, err := r.git(ctx, j, checkOut)
	if err != nil {
		return nil, checkout{}, err
	}
	state, err := readCheckout(out)
	return out.subtree("/tree"), state, err
}

// git runs a script in a cell that can reach this one repository.
func (r repository) git(ctx context.Context, j *job, script string) (out fileSet, err error) {
	t := task{tools: tools{git: true}, input: newFileSet()}
	var remote *gitProxy
	if r.url.Scheme == "file" {
		objects, err := j.localObjects(r.url.Path)
		if err != nil {
			return nil, fault.Input("read the repository %q: %w", r.url.Path, inertError{err})
		}
		t.input.graft("/repository", objects)
		t.launch = shell(script, "file://"+AppDir+"/repository", r.ref)
	} else {
		client, base, err := r.connect(j)
		if err != nil {
			return nil, err
		}
		remote = &gitProxy{client: client, base: base}
		t.proxy, t.launch = remote, shell(script, proxyURL+gitRoute, r.ref)
	}
	out, err = j.run(ctx, t)
	if remote != nil {
		if failure := remote.close(); failure != nil && err != nil && ctx.Err() == nil {
			return nil, fmt.Errorf("clone the repository: %w", failure)
		}
	}
	if step, ok := errors.AsType[*StepError](err); ok {
		return nil, fault.Input("clone the repository: %s", lastLine(step.Log))
	}
	if err != nil {
		return nil, fmt.Errorf("clone the repository: %w", err)
	}
	return out, nil
}

// lastLine returns the last line of a log, inert.
func lastLine(log string) string { return strings.TrimLeft(excerpt.End(log, 1), "\n\t |│") }

// localObjects plans a copy of a local repository's objects and references: not
// its settings, its hooks, or the other repositories that it borrows from.
func (j *job) localObjects(dir string) (fileSet, error) {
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
	j.scratch.hold(root)
	if !isFile(root.FS(), "HEAD") || !isFolder(root.FS(), "objects") {
		return nil, errors.New("it is not a git repository")
	}
	var used usage
	return readFileSet(root.FS(), func(name string, info fs.FileInfo) (bool, error) {
		top, _, _ := strings.Cut(name, "/")
		if !matchesAny([]string{"HEAD", "objects", "refs", "packed-refs", "shallow"}, top) || name == "objects/info" || info.Mode().Type() == fs.ModeSymlink {
			return false, nil
		}
		return true, used.add(info)
	})
}
