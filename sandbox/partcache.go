package sandbox

import (
	"context"
	"errors"
	"sync"

	"proofcell/internal/cache"
	"proofcell/rootfs"
)

// A shelf keeps cache entries open for as long as it has a user, so that the
// cells of one audit look each up, and check it for damage, only once.
type shelf struct {
	mu    sync.Mutex
	users int
	agent *rootfs.Image
	trees map[rootfs.Part]*cache.Entry
}

// Hold keeps what cells have in common open between them, until release is called.
func (s *Sandbox) Hold() (release func() error) {
	shelf := &s.shelf
	shelf.mu.Lock()
	defer shelf.mu.Unlock()
	shelf.users++
	return sync.OnceValue(shelf.leave)
}

func (s *shelf) leave() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users--; s.users > 0 {
		return nil
	}
	if s.agent != nil {
		err = s.agent.Close()
	}
	for _, tree := range s.trees {
		err = errors.Join(err, tree.Close())
	}
	s.agent, s.trees = nil, nil
	return err
}

// agentPart is for a user of the shelf.
func (s *shelf) agentPart(ctx context.Context, host Host) (part rootfs.Part, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.agent == nil {
		if s.agent, err = rootfs.Agent(ctx, host.Store, host.Executable); err != nil {
			return part, err
		}
	}
	return s.agent.Parts[0], nil
}

// tree returns where a part is unpacked. It is for a user of the shelf.
func (s *shelf) tree(ctx context.Context, store *cache.Store, part rootfs.Part) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trees[part] == nil {
		entry, err := rootfs.Tree(ctx, store, part)
		if err != nil {
			return "", err
		}
		if s.trees == nil {
			s.trees = map[rootfs.Part]*cache.Entry{}
		}
		s.trees[part] = entry
	}
	return s.trees[part].Dir, nil
}
