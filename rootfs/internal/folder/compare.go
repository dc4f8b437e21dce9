package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"proofcell/internal/inert"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// Certified is what a certificate says of its target.
type Certified struct {
	Digest string
	// Time is when the audit had ended.
	Time time.Time
	// FilesOnly says that a folder's digest covers just the files that went in, proofcell's own outputs among them.
	FilesOnly bool
}

// A Comparison is what came of comparing a target with a certificate.
type Comparison struct {
	// Digest is the target's, computed as the certificate's was.
	Digest string
	// Unaudited, if not empty, says in one inert line what else in a folder could run, and the way out.
	Unaudited string
	// Unchecked names a folder's code that no digest covers, and that was let pass. The names are hostile text.
	Unchecked []string
}

// Compare tells whether the folder is what was certified. It installs nothing. Dependencies that
// were installed in it after its audit cannot be checked, and pass only with skipInstalled.
func (f Source) Compare(ctx context.Context, env plugin.Env, want Certified, skipInstalled bool) (Comparison, error) {
	r, err := f.read(ctx, env, false)
	if err != nil {
		return Comparison{}, err
	}
	c := Comparison{Digest: r.digestWith(r.code.Part)}
	if want.FilesOnly && r.code.Part.Digest != want.Digest {
		if r, err = f.read(ctx, env, true); err != nil {
			return Comparison{}, err
		}
	}
	if want.FilesOnly && r.code.Part.Digest == want.Digest {
		c.Digest = want.Digest
	}
	if c.Digest != want.Digest {
		// Any failure here only leaves the difference unexplained.
		if sources, err := f.withoutStaleOutput(ctx, env, r); err == nil && r.digestWith(sources.Part) == want.Digest {
			stale := sources.LeftOut[len(sources.LeftOut)-1]
			c.refuse(stale, "is not what was audited, but an older build: remove it, verify, and build anew")
		}
		return c, nil
	}

	for _, name := range r.unaudited.installed {
		if skipInstalled || untouchedSince(r.tree, name, want.Time) {
			c.Unchecked = append(c.Unchecked, name)
		} else {
			c.refuse(name, "has changed since the audit, and no digest covers installed dependencies: "+
				"remove it, verify, and install anew; or give --skip-installed if you installed it yourself")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.unaudited.hashes)) {
		switch {
		case !want.FilesOnly:
		case untouchedSince(r.tree, name, want.Time):
			c.Unchecked = append(c.Unchecked, name)
		default:
			c.refuse(name, "can be loaded as code, and this certificate does not cover it: "+
				"remove it, or audit the folder again")
		}
	}
	if c.Unaudited != "" {
		return c, nil
	}
	return c, checkBytecode(ctx, env.Cells, r, want, &c)
}

// checkBytecode adds to c what it finds of a folder's compiled Python.
func checkBytecode(ctx context.Context, cells *hostbase.Cells, r *reading, want Certified, c *Comparison) error {
	const remedy = ": remove its __pycache__, which Python makes anew"
	byTag := compiledModules(r.tree, r.unaudited.bytecode)
	for _, tag := range slices.Sorted(maps.Keys(byTag)) {
		foreign, err := foreignBytecode(ctx, cells.For(hostbase.Python), r.tree, tag, byTag[tag])
		switch {
		case errors.Is(err, errNoSuchPython):
			for _, m := range byTag[tag] {
				if untouchedSince(r.tree, m.name, want.Time) {
					c.Unchecked = append(c.Unchecked, m.name)
				} else {
					c.refuse(m.name, "cannot be compared with its source, since "+err.Error()+remedy)
				}
			}
		case err != nil:
			return err
		case foreign != "":
			c.refuse(foreign, "is not what its source compiles to, and would run in its place"+remedy)
		}
	}
	return nil
}

// refuse says that an entry could run unaudited, unless another has been found already.
func (c *Comparison) refuse(name, reason string) {
	if c.Unaudited == "" {
		c.Unaudited = inert.Line(fmt.Sprintf("%.200s %s", name, reason))
	}
}

// untouchedSince reports whether an entry, and all under it, last changed before a time.
// It goes by the inodes' times, which copying or unpacking cannot set back.
func untouchedSince(tree fs.FS, top string, since time.Time) bool {
	info, err := fs.Lstat(tree, top)
	if err != nil || !part.ChangeTime(info).Before(since) {
		return false
	}
	if !info.IsDir() {
		return true
	}
	errTouched := errors.New("it has changed")
	return fs.WalkDir(tree, top, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && !part.ChangeTime(info).Before(since) {
			return errTouched
		}
		return err
	}) == nil
}
