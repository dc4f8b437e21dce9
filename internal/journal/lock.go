package journal

import (
	"os"

	"github.com/gofrs/flock"
)

const lockSuffix = ".lock"

// tryLock takes the lock at path, opened with the given extra flags. It returns
// nil if someone else holds the lock or has just discarded it.
func tryLock(path string, flags int) (*flock.Flock, error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDWR|flags))
	if ok, err := lock.TryLock(); !ok {
		return nil, err
	}
	// Names are never used twice, so a file that is there is the one we locked.
	if _, err := os.Stat(path); err != nil {
		return nil, lock.Unlock()
	}
	return lock, nil
}
