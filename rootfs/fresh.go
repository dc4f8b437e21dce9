package rootfs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"proofcell/internal/cache"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// BuildFresh is [Builder.Build], but resolves and installs the dependencies again
// if the cache holds them from before since. An install that another audit has open stays.
func (b *Builder) BuildFresh(ctx context.Context, target Target, options Options, since time.Time) (*Image, error) {
	image, err := b.Build(ctx, target, options)
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(image.files.File)
	if installed, err := os.Stat(filepath.Join(dir, plugin.HistoryFile)); err != nil || !installed.ModTime().Before(since) {
		return image, nil
	}
	if err := image.Close(); err != nil {
		return nil, err
	}
	err = b.Cache.Remove(part.AppRole.Name, filepath.Base(filepath.Dir(dir)))
	if err != nil && !errors.Is(err, cache.ErrInUse) {
		return nil, err
	}
	return b.Build(ctx, target, options)
}
