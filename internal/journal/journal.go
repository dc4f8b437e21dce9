// Package journal records what a cell takes from the host, so that it is given
// back even if proofcell is killed.
//
// [Begin] starts a run, which records each cgroup and CNI attachment before it
// is made. [Run.Close] removes them, and the run's private folder. The run holds a lock
// that the kernel drops when its process dies, and [Sweep] closes the runs whose lock is free.
//
// On disk, under the home:
//
//	runs/ID.lock      held by the owner; made first and removed last
//	runs/ID/journal   one record a line
//	runs/ID/cell      the run's private folder
package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"proofcell/internal/discard"
)

// A Run is the journal of one cell or attachment. It is safe for concurrent use.
type Run struct {
	folder string

	mu   sync.Mutex
	lock *flock.Flock // nil once closed
}

// Begin starts a run in proofcell's home.
func Begin(home string) (*Run, error) {
	run, err := begin(home)
	if err != nil {
		return nil, fmt.Errorf("begin a journal: %w; PROOFCELL_HOME must be a writable local folder", err)
	}
	return run, nil
}

func begin(home string) (*Run, error) {
	runs, err := filepath.Abs(filepath.Join(home, "runs"))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(runs, 0o700); err != nil {
		return nil, err
	}
	r := &Run{}
	// A sweep can take a new lock file before its maker does.
	for r.lock == nil {
		r.folder = filepath.Join(runs, rand.Text()[:16])
		if r.lock, err = tryLock(r.folder+lockSuffix, os.O_CREATE|os.O_EXCL); err != nil {
			return nil, err
		}
	}
	if err = os.MkdirAll(r.Dir(), 0o700); err == nil {
		err = r.add(origin, r.folder)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Dir returns the absolute path of a private folder that goes with the run.
func (r *Run) Dir() string { return filepath.Join(r.folder, "cell") }

// AddCgroup records a cgroup that is about to be made.
func (r *Run) AddCgroup(path string) error { return r.add(controlGroup, path) }

// AddAttachment records the folder of a CNI attachment that is about to be made.
func (r *Run) AddAttachment(dir string) error { return r.add(attachment, dir) }

func (r *Run) add(k kind, path string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	switch path = filepath.Clean(path); {
	case r.lock == nil:
		err = errors.New("the run is closed")
	case !filepath.IsAbs(path) || filepath.Dir(path) == path:
		err = errors.New("it is not an absolute path below the root")
	default:
		err = appendRecord(r.folder, record{k, path})
	}
	if err != nil {
		return fmt.Errorf("record %s in the journal: %w", path, err)
	}
	return nil
}

// Close kills what is in the run's cgroups and removes all that was recorded.
// What it cannot remove stays recorded for [Sweep]. It may be called more than once.
func (r *Run) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	lock := r.lock
	if lock == nil {
		return nil
	}
	r.lock = nil
	if err := undo(r.folder); err != nil {
		return fmt.Errorf("clean up after a cell: %w", errors.Join(err, lock.Unlock()))
	}
	return discard.Lock(lock)
}

// Sweep closes this user's runs whose process died. It leaves live runs alone,
// and may run at the same time as they and other sweeps do.
func Sweep(home string) error {
	runs := filepath.Join(home, "runs")
	entries, err := os.ReadDir(runs)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("look for dead runs: %w", err)
	}
	var errs []error
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), lockSuffix)
		if !ok || !filepath.IsLocal(id) || id == "." {
			continue
		}
		// Another user's journal must not direct what we kill and remove.
		if info, err := entry.Info(); err != nil || !ours(info) {
			continue
		}
		dead := Run{folder: filepath.Join(runs, id)}
		dead.lock, err = tryLock(dead.folder+lockSuffix, 0)
		if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err, dead.Close())
		}
	}
	return errors.Join(errs...)
}
