package sandbox

import (
	"context"
	"errors"
	"sync"

	"proofcell/internal/cache"
	"proofcell/rootfs"
)

// A partCache keeps cache entries open for as long as it has a user, so that the
// cells of one audit look each up, and check it for damage, only once.
type partCache struct {
	mu    sync.Mutex
	users int
	agent *rootfs.Image
	trees map[rootfs.Part]*cache.Entry
}

// Hold keeps what cells have in common open between them, until release is called.
func (s *Sandbox) Hold() (release func() error) {
	c := &s.partCache
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users++
	return sync.OnceValue(c.release)
}

func (c *partCache) release() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users--
	if c.users > 0 {
		return nil
	}
	if c.agent != nil {
		err = c.agent.Close()
	}
	for _, tree := range c.trees {
		err = errors.Join(err, tree.Close())
	}
	c.agent = nil
	c.trees = nil
	return err
}

// agentPart returns the part that holds the agent. It is valid while the caller has a [Sandbox.Hold].
func (c *partCache) agentPart(ctx context.Context, host Host) (part rootfs.Part, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.agent == nil {
		if c.agent, err = rootfs.Agent(ctx, host.Store, host.Executable); err != nil {
			return part, err
		}
	}
	return c.agent.Parts[0], nil
}

// tree returns where a part is unpacked. That is valid while the caller has a [Sandbox.Hold].
func (c *partCache) tree(ctx context.Context, store *cache.Store, part rootfs.Part) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trees[part] == nil {
		entry, err := rootfs.Tree(ctx, store, part)
		if err != nil {
			return "", err
		}
		if c.trees == nil {
			c.trees = map[rootfs.Part]*cache.Entry{}
		}
		c.trees[part] = entry
	}
	return c.trees[part].Dir, nil
}
