package rootfs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"proofcell/internal/cache"
)

// HostIDBase is the host's user and group id for a cell's root, when proofcell
// itself runs as root. The server's is HostIDBase + [ServerID].
const HostIDBase = 0x70000000

// Tree returns part unpacked on the host, with the entry's Dir as its root.
// When the caller is root, the files belong to [HostIDBase] plus their owner in
// the part, and otherwise to the caller.
func Tree(ctx context.Context, store *cache.Store, part Part) (*cache.Entry, error) {
	owner := -1
	if os.Geteuid() == 0 {
		owner = HostIDBase + RootID
		if part.Name == appRole.name {
			owner = HostIDBase + ServerID
		}
	}
	key := cache.Key(recipe, part.Digest, fmt.Sprint(owner))
	return store.Get(ctx, "tree", key, "the "+part.Name+" part, unpacked", func(dir string) error {
		if err := unpackPart(ctx, dir, part, owner); err != nil {
			return fmt.Errorf("unpack the %s part: %w", part.Name, err)
		}
		return nil
	})
}

func unpackPart(ctx context.Context, dir string, part Part, owner int) error {
	var image Image
	defer func() { _ = image.Close() }()
	tree, err := image.open(part)
	if err != nil {
		return err
	}
	files, err := readFileSet(tree, nil)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	for _, name := range files.names() {
		local := filepath.Join(".", name)
		if err := errors.Join(ctx.Err(), create(root, local, files[name])); err != nil {
			return err
		}
		if owner >= 0 {
			if err := root.Lchown(local, owner, owner); err != nil {
				return err
			}
		}
	}
	return nil
}

func create(root *os.Root, name string, f file) error {
	switch f.mode {
	case modeLink:
		return root.Symlink(f.link, name)
	case modeFolder:
		return errors.Join(root.MkdirAll(name, 0o700), root.Chmod(name, f.mode.Perm()))
	}
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	// Python trusts compiled files only if their sources have the time that they record.
	modified := time.Unix(fileTime, 0)
	return errors.Join(f.copyTo(out), out.Chmod(f.mode), out.Close(), root.Chtimes(name, modified, modified))
}
