package cache

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"proofcell/internal/discard"
)

type lockMode func(*flock.Flock) (bool, error)

var (
	shared    lockMode = (*flock.Flock).TryRLock
	exclusive lockMode = (*flock.Flock).TryLock
)

// try takes the lock at path, or returns nil if someone else has it.
func try(path string, mode lockMode) (*flock.Flock, error) {
	for {
		l := flock.New(path)
		ok, err := mode(l)
		if err != nil {
			return nil, fmt.Errorf("lock %s: %w; set PROOFCELL_HOME to a writable local folder", path, err)
		}
		if !ok {
			return nil, nil
		}
		// The last holder may have deleted the file between our open and our lock.
		held, err := l.Stat()
		if err != nil {
			_ = l.Unlock()
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			return l, nil
		}
		_ = l.Unlock()
	}
}

// wait takes the lock at path as soon as it is free.
func wait(ctx context.Context, path string, mode lockMode) (*flock.Flock, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if l, err := try(path, mode); l != nil || err != nil {
			return l, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for another run to release %s: %w", path, context.Cause(ctx))
		case <-time.After(pause):
		}
	}
}

// dropLocks deletes the lock files of an absent entry that nobody is waiting for.
func dropLocks(path string) {
	l, _ := try(path+lockSuffix, exclusive)
	if l == nil {
		return
	}
	if exists(path) {
		_ = l.Unlock()
		return
	}
	_ = os.Remove(path + buildSuffix)
	_ = discard.Lock(l)
}
