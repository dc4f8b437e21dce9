package rootfs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"proofcell/internal/archive"
	"proofcell/internal/fault"
)

// A folder is local code, by its absolute path.
type folder string

func parseFolder(ref string) (source, error) {
	info, err := os.Stat(ref)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fault.Input("read the target %q: permission denied", ref)
	}
	if err != nil || !info.IsDir() {
		return nil, nil
	}
	dir, err := filepath.Abs(ref)
	if err != nil {
		return nil, fault.Input("find the folder %q: %w", ref, err)
	}
	return folder(dir), nil
}

func (f folder) build(ctx context.Context, j *job) error {
	r, err := f.read(ctx, j, false)
	if err != nil {
		return err
	}
	c := r.code
	if !j.digestOnly {
		if c, err = f.withoutStaleOutput(ctx, j, r); err != nil {
			return err
		}
		if err := r.unaudited.checkUnused(c.files); err != nil {
			return err
		}
	}
	c.Digest = r.digestWith(c.part)
	return j.buildCode(ctx, c)
}

// A folderReading is a folder as it was when it was read.
type folderReading struct {
	code      *code
	tree      fs.FS                // the folder itself, until the job ends
	modified  map[string]time.Time // of the regular files that went in
	unaudited leftOutCode
}

// digestWith returns the folder's digest, given the part that holds what went in.
func (r *folderReading) digestWith(part Part) string {
	return bindDigest(part.Digest, r.unaudited.hashes)
}

// read stores the folder as a part. proofcell's own reports and certificates go in only with keepOutputs.
func (f folder) read(ctx context.Context, j *job, keepOutputs bool) (*folderReading, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, f.unreadable(err)
	}
	j.scratch.hold(root)
	home, err := os.Stat(j.Cache.Home())
	if err != nil {
		return nil, err
	}

	c := &code{folder: filepath.Base(string(f)), hostDir: string(f)}
	r := &folderReading{code: c, tree: root.FS(), modified: map[string]time.Time{}}
	state := sha256.New()
	var used usage
	var recent []string
	files, err := readFileSet(r.tree, func(name string, info fs.FileInfo) (bool, error) {
		if os.SameFile(info, home) {
			c.leftOut = append(c.leftOut, name)
			return false, nil
		}
		if leaveOut(r.tree, name, info) {
			c.leftOut = append(c.leftOut, name)
			return false, r.unaudited.add(ctx, r.tree, name, info)
		}
		if !keepOutputs && isOutput(r.tree, name, info) {
			c.leftOut = append(c.leftOut, name)
			return false, nil
		}
		if err := used.add(info); err != nil {
			return false, err
		}
		state.Write([]byte(name + "\x00"))
		if info.Mode().IsRegular() {
			r.modified[name] = info.ModTime()
		}
		if !info.IsDir() {
			state.Write([]byte(stampOf(info)))
			// File times are coarse, so a second change so soon might not show in them.
			if time.Since(changeTime(info)) < 2*time.Second {
				recent = append(recent, "/"+name)
			}
		}
		return true, ctx.Err()
	})
	if err != nil {
		return nil, f.unreadable(err)
	}
	for _, name := range recent {
		state.Write([]byte(files[name].link))
		if files[name].mode.IsRegular() {
			if err := files[name].copyTo(state); err != nil {
				return nil, f.unreadable(err)
			}
		}
	}

	c.part, err = j.image.part(ctx, j.Cache, appRole, string(f), []string{"folder", string(f), string(state.Sum(nil))}, func() (fileSet, error) {
		j.progress("reading %s", f)
		return files, nil
	})
	if denied, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(denied, fs.ErrPermission) && files.has("/"+denied.Path) {
		return nil, f.unreadable(denied)
	}
	return r, err
}

func (f folder) unreadable(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.Input("read the folder %q: %w", string(f), inertError{err})
}

// A usage counts the local files that go into a cell.
type usage archive.Limits

func (u *usage) add(info fs.FileInfo) error {
	u.Entries++
	u.Bytes += info.Size()
	if u.Entries > appLimits.Entries || u.Bytes > appLimits.Bytes {
		return fmt.Errorf("it is over the limit of %d files or %d bytes", appLimits.Entries, appLimits.Bytes)
	}
	return nil
}
