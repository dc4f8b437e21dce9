package rootfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"proofcell/internal/excerpt"
	"proofcell/internal/fault"
	"proofcell/internal/lazy"
)

// A repository is a git repository at one revision, or a folder of it.
type repository struct {
	url         *url.URL
	ref, subdir string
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
		return nil, fault.Input("%q is not a repository's https, http or file URL", withoutLogin(address))
	case u.Scheme == "file" && (u.Host != "" && u.Host != "localhost" || u.Path == ""):
		return nil, fault.Input("%q is not an absolute path; write git+file:///PATH", withoutLogin(address))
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

var login = lazy.Regexp(`://[^/]*@`)

// withoutLogin drops the user and password from any URL in a reference.
func withoutLogin(ref string) string { return login().ReplaceAllString(ref, "://") }

func isCommit(ref string) bool { return len(ref) == 40 && strings.Trim(ref, "0123456789abcdef") == "" }

// checkOut leaves in AppDir the tree and the id of revision $2 of repository $1.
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
git --work-tree=tree read-tree --reset -u "$(cat commit)"`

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
	label := withoutLogin("git+" + r.url.String())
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
	var tree fileSet
	commit := r.ref
	clone := func() (err error) {
		j.progress("cloning %s", label)
		tree, commit, err = r.clone(ctx, j)
		return err
	}
	if !isCommit(r.ref) {
		if err := clone(); err != nil {
			return nil, err
		}
	}
	whole, err := j.image.part(ctx, j.Cache, appRole, label, []string{label, commit}, func() (fileSet, error) {
		if tree != nil {
			return tree, nil
		}
		err := clone()
		return tree, err
	})
	if err != nil {
		return nil, err
	}
	files, err := j.image.open(whole)
	if err != nil {
		return nil, err
	}
	if isFile(files, ".gitmodules") {
		j.note("the repository's submodules were left out")
	}

	c := &code{part: whole, revision: commit, folder: strings.TrimSuffix(path.Base(path.Join(r.url.Path, r.subdir)), ".git")}
	if r.subdir == "." {
		c.Digest = whole.Digest
		return c, nil
	}
	switch member, failure := isWorkspace(files, r.subdir); {
	case failure != nil:
		return nil, fault.Input("read the repository: %w", failure)
	case !isFolder(files, r.subdir):
		return nil, fault.Input("the repository has no folder %q at %s", r.subdir, r.ref)
	case member:
		c.workspace = r.subdir
	default:
		c.part, err = j.image.part(ctx, j.Cache, appRole, label+" "+r.subdir, []string{whole.Digest, r.subdir}, func() (fileSet, error) {
			return readSubtree(files, r.subdir)
		})
	}
	c.Digest = c.part.Digest
	return c, err
}

func commitIn(out fileSet) string { return strings.TrimSpace(string(out.read("/commit"))) }

func (r repository) clone(ctx context.Context, j *job) (tree fileSet, commit string, err error) {
	out, err := r.git(ctx, j, checkOut)
	if err != nil {
		return nil, "", err
	}
	if commit = commitIn(out); !isCommit(commit) {
		return nil, "", errors.New("clone the repository: git gave no commit")
	}
	return out.subtree("/tree"), commit, nil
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
		if remote, err = newGitProxy(r.url, j.logins); err != nil {
			return nil, err
		}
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
