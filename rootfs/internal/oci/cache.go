package oci

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"sync"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/registry"
)

// The files of an image's cache entry, beside its part.
const (
	containerFile = "container.json"
	digestFile    = "digest.json"
)

// pull returns an image from the cache, and puts it there first if need be.
func pull(
	ctx context.Context, env plugin.Env, source Reference, label string, logins *registry.LoginPolicy,
) (*hostbase.Container, error) {
	withheld := !source.Local() && !logins.Allows(source.Repository())
	if withheld {
		source = source.Anonymous()
	}
	c, err := loadContainer(ctx, env, source, label, logins)
	if refused, ok := errors.AsType[*RefusedError](err); ok && withheld {
		err = fault.Input("%w", logins.Refused(registry.Refusal{Status: refused.Status, Host: refused.Host}))
	}
	if changed, ok := errors.AsType[*LayerError](err); ok {
		err = &part.IntegrityError{Want: changed.Want, Got: changed.Got}
	}
	if err != nil {
		return nil, fmt.Errorf("read the image %q: %w", label, part.Inert(err))
	}
	return c, nil
}

func loadContainer(
	ctx context.Context, env plugin.Env, source Reference, label string, logins *registry.LoginPolicy,
) (*hostbase.Container, error) {
	open := sync.OnceValues(func() (*Image, error) {
		env.Log.Progress("looking up %s", label)
		scratch, err := env.Store.ScratchDir()
		if err != nil {
			return nil, err
		}
		return source.Open(ctx, scratch)
	})
	id := source.Pinned()
	if id == "" {
		image, err := open()
		if err != nil {
			return nil, err
		}
		id = image.Digest
	}
	// The key names the policy again, since the base and the target of one build may differ in it.
	dir, err := env.Store.Entry(ctx, part.BaseRole.Name, label, logins.CacheKey("container", id), func(dir string) error {
		image, err := open()
		if err != nil {
			return err
		}
		env.Log.Progress("unpacking %s", label)
		return writeContainer(ctx, env.Store, dir, image)
	})
	if err != nil {
		return nil, err
	}
	return readContainer(env.Store, dir)
}

// writeContainer stores an image in the cache entry being built in dir.
func writeContainer(ctx context.Context, store *part.Store, dir string, image *Image) error {
	files, err := store.Stacked(Limits, image.Unpack)
	if err != nil {
		return err
	}
	config := image.Config.Config
	c := hostbase.Container{
		Entrypoint: config.Entrypoint, Cmd: config.Cmd, Env: config.Env,
		Dir: path.Join("/", config.WorkingDir), Created: image.Config.Created.Time,
	}
	return errors.Join(
		part.Write(ctx, dir, part.BaseRole, files),
		part.WriteJSON(filepath.Join(dir, containerFile), c),
		part.WriteJSON(filepath.Join(dir, digestFile), image.Digest),
	)
}

func readContainer(store *part.Store, dir string) (*hostbase.Container, error) {
	base, err := part.Read(dir)
	if err != nil {
		return nil, err
	}
	files, err := store.Open(base)
	if err != nil {
		return nil, err
	}
	c := &hostbase.Container{Part: base, Files: files}
	return c, errors.Join(
		part.ReadJSON(filepath.Join(dir, containerFile), c),
		part.ReadJSON(filepath.Join(dir, digestFile), &c.Digest),
	)
}
