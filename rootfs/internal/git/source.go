package git

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"proofcell/internal/ref"

	"proofcell/internal/egress"
	"proofcell/internal/fault"
	"proofcell/internal/secret"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// A repository is a git repository at one revision, or a folder of it.
type repository struct {
	url         *url.URL
	ref, subdir string
	workspaces  Workspaces
	// gate is set for a submodule, whose address the target chose, and is then the only way to it.
	gate *egress.Gate
}

// A Workspaces function reports whether a folder of a repository is a member of a workspace at its top.
// If so, the whole repository goes in, and the function has recorded the member's folder in c.
type Workspaces func(c *plugin.Code, files fs.FS, dir string) (bool, error)

// NewSource returns the source of a repository that the user named.
func NewSource(r ref.Ref, workspaces Workspaces) plugin.Source {
	return repository{url: r.URL, ref: cmp.Or(r.Pin, "HEAD"), subdir: r.Subdir, workspaces: workspaces}
}

func isCommit(ref string) bool { return len(ref) == 40 && strings.Trim(ref, "0123456789abcdef") == "" }

func (r repository) Fetch(ctx context.Context, env plugin.Env) (*plugin.Code, error) {
	// With its commit known, a branch that has not moved is found in the cache.
	if !isCommit(r.ref) && r.url.Scheme != "file" {
		out, err := r.git(ctx, env, lookUpCommit)
		if err != nil {
			return nil, err
		}
		if commit := commitIn(out); isCommit(commit) {
			r.ref = commit
		}
	}
	whole, state, err := r.stored(ctx, env)
	if err != nil {
		return nil, err
	}
	files, err := env.Store.Open(whole)
	if err != nil {
		return nil, err
	}

	name := strings.TrimSuffix(path.Base(path.Join(r.url.Path, r.subdir)), ".git")
	c := &plugin.Code{Part: whole, Revision: state.Commit, Folder: name}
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
	if len(state.Submodules)+len(state.LargeFiles) > 0 && passesLink(files, dir) {
		return nil, &part.MismatchError{
			Problem: "its SUBDIR is reached through a link, so its submodules and LFS files cannot be told",
			Remedy:  "name the folder that the link leads to",
		}
	}
	state = state.within(path.Join("/", dir))
	bound := state.Submodules
	switch {
	case dir == ".":
	case part.IsFolder(files, dir):
		// The .gitmodules that decides what is checked out lies above the folder, and so is not in its digest.
		bound = state.checkedOut(files)
		plan := func() (part.FileSet, error) { return part.ReadSubtree(files, dir) }
		c.Part, err = env.Store.Part(ctx, part.AppRole, r.label()+" "+dir, []string{whole.Digest, dir}, plan)
	case len(state.Submodules) == 0:
		return nil, r.errNoFolder()
	default: // the folder lies in a submodule
		c.Part.Digest = part.BindDigest(whole.Digest, map[string]string{"folder": dir})
	}
	if err != nil {
		return nil, err
	}
	// A commit fixes its submodules and an LFS pointer its file, so the digest needs neither fetched.
	c.Digest = part.BindDigest(c.Part.Digest, bound)
	if env.DigestOnly || len(state.Submodules)+len(state.LargeFiles) == 0 {
		return c, nil
	}
	c.Part, err = r.completed(ctx, env, files, state, dir)
	return c, err
}

// passesLink reports whether a folder, or one on the way to it, is a link.
func passesLink(files fs.FS, dir string) bool {
	for ; dir != "."; dir = path.Dir(dir) {
		if _, err := fs.ReadLink(files, dir); err == nil {
			return true
		}
	}
	return false
}

// label names the repository in messages and cache keys.
func (r repository) label() string { return secret.WithoutLogin("git+" + r.url.String()) }

// completed returns one folder of a commit's files, with its submodules and LFS files in their places.
func (r repository) completed(
	ctx context.Context, env plugin.Env, files fs.FS, state checkout, dir string,
) (part.Part, error) {
	if slices.ContainsFunc(slices.Collect(maps.Keys(state.LargeFiles)), isMedia) {
		env.Log.Note("the pictures and films that the repository keeps in LFS were not fetched")
	}
	hosts := fmt.Sprint(slices.Sorted(slices.Values(env.Options.AllowHosts)))
	key := []string{"completed", r.label(), state.Commit, dir, hosts}
	label := r.label() + " with its submodules and LFS files"
	return env.Store.Part(ctx, part.AppRole, label, key, func() (part.FileSet, error) {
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
}

func (r repository) errNoFolder() error {
	return fault.Input("the repository has no folder %q at %s", r.subdir, r.ref)
}

// stored returns the tree as it was committed, from the cache if the commit is known and is there.
func (r repository) stored(ctx context.Context, env plugin.Env) (part.Part, checkout, error) {
	const checkoutFile = "checkout.json"
	var tree part.FileSet
	state := checkout{Commit: r.ref}
	clone := sync.OnceValue(func() (err error) {
		env.Log.Progress("cloning %s", r.label())
		tree, state, err = r.clone(ctx, env)
		return err
	})
	if !isCommit(r.ref) {
		if err := clone(); err != nil {
			return part.Part{}, state, err
		}
	}
	key := []string{"checkout", r.label(), state.Commit}
	dir, err := env.Store.Entry(ctx, part.AppRole.Name, r.label(), key, func(dir string) error {
		if err := clone(); err != nil {
			return err
		}
		if err := part.Write(ctx, dir, part.AppRole, tree); err != nil {
			return err
		}
		return part.WriteJSON(filepath.Join(dir, checkoutFile), state)
	})
	if err != nil {
		return part.Part{}, state, err
	}
	whole, err := part.Read(dir)
	if err == nil {
		err = part.ReadJSON(filepath.Join(dir, checkoutFile), &state)
	}
	return whole, state, err
}
