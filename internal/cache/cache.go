// Package cache keeps the folders that proofcell builds once and uses again,
// and shares them safely among processes.
//
// An entry has a kind and a key. [Store.Get] builds it in a scratch folder and
// renames it into place, so an entry is either whole or absent, and it does not
// change afterwards. An open [Entry] holds a shared lock that keeps it from
// being removed. The kernel drops the locks of a process that dies, which is how
// [Store.Sweep] tells abandoned work from work in progress. When a new entry
// takes the store past its capacity, those unused for longest are removed.
//
// An entry is checked against its seal whenever it is opened. A damaged one
// counts as absent.
//
// On disk, under the home:
//
//	cache/KIND/KEY/data    the entry's files
//	cache/KIND/KEY/label   its label; the file's time is the last use
//	cache/KIND/KEY/size    the room that it takes
//	cache/KIND/KEY/seal    a checksum of the files; absent once they are found damaged
//	cache/KIND/KEY.lock    shared while in use, exclusive to remove
//	cache/KIND/KEY.build   exclusive while building; taken only under KEY.lock
//	cache/.scratch/ID      work in progress, owned by the holder of ID.lock
//	cache/.usage           no less than the sum of the sizes; changed under .usage.lock
//
// Nothing records where the home is, so a copy of it works anywhere.
package cache

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"proofcell/internal/discard"
)

const (
	dataName    = "data"
	labelName   = "label"
	sizeName    = "size"
	sealName    = "seal"
	scratchKind = ".scratch"
	lockSuffix  = ".lock"
	buildSuffix = ".build"
)

func validName(name string) bool {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	return name != "" && len(name) <= 128 && name[0] != '_' && name[0] != '-' && strings.Trim(name, letters+"_-") == ""
}

// A Store is a cache on disk. It is safe for concurrent use.
type Store struct {
	home     string
	capacity int64
}

// Open opens the store in $PROOFCELL_HOME, or else in the user's cache folder.
func Open() (*Store, error) {
	if dir := os.Getenv("PROOFCELL_HOME"); dir != "" {
		return At(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return nil, fmt.Errorf("find the cache folder: %w; set PROOFCELL_HOME", err)
	}
	return At(filepath.Join(dir, "proofcell"))
}

// At opens the store whose home is dir, and creates it, private, if need be.
// Its capacity is $PROOFCELL_CACHE_SIZE, or else 20 GiB.
func At(dir string) (*Store, error) {
	capacity, err := capacityOf(os.Getenv("PROOFCELL_CACHE_SIZE"))
	if err != nil {
		return nil, err
	}
	home, err := filepath.Abs(dir)
	s := &Store{home, capacity}
	if err == nil {
		err = os.MkdirAll(s.path(scratchKind), 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("open the cache in %s: %w; set PROOFCELL_HOME to a writable folder", dir, err)
	}
	return s, nil
}

// Home returns the absolute folder that holds all of proofcell's state.
func (s *Store) Home() string { return s.home }

func (s *Store) path(elem ...string) string {
	return filepath.Join(s.home, "cache", filepath.Join(elem...))
}

func (s *Store) entryPath(kind, key string) (string, error) {
	if !validName(kind) || !validName(key) {
		return "", fmt.Errorf("name the cache entry %q/%q: use letters, digits, - and _", kind, key)
	}
	return s.path(kind, key), nil
}

// Key hashes parts into a key. Different lists give different keys, however
// their text is divided.
func Key(parts ...string) string {
	var b []byte
	for _, p := range parts {
		b = append(binary.AppendUvarint(b, uint64(len(p))), p...)
	}
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:20])
}

// An Entry is a folder in the cache, which stays there at least until Close.
type Entry struct {
	Dir string

	lock    *flock.Flock
	scratch bool
}

// Close releases the entry. It may be called more than once.
func (e *Entry) Close() error {
	if e.scratch && e.lock.Locked() {
		return errors.Join(discard.Tree(e.Dir), discard.Lock(e.lock))
	}
	return e.lock.Unlock()
}

// Get returns an entry, first calling build to fill an empty folder if there is
// none that is intact. Of the processes that ask at once, one builds and the
// others wait. The folder moves afterwards, so build must not record its path.
// An error from build is returned as it is, and leaves nothing behind.
func (s *Store) Get(ctx context.Context, kind, key, label string, build func(dir string) error) (*Entry, error) {
	path, err := s.entryPath(kind, key)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("add %s to the cache: %w", label, err)
	}
	// Others who have just found the same damage let go within moments. A running cell does not.
	for range replaceTries {
		entry, err := s.get(ctx, path, label, build)
		if !errors.Is(err, errDamaged) {
			return entry, err
		}
		if err := s.remove(path, isSealed); errors.Is(err, ErrInUse) {
			time.Sleep(mathrand.N(replacePause))
		} else if err != nil {
			return nil, fmt.Errorf("replace %s, which is damaged in the cache: %w; remove %s", label, err, path)
		}
	}
	return s.private(build)
}

const (
	replaceTries = 40
	replacePause = 50 * time.Millisecond
)

func (s *Store) get(ctx context.Context, path, label string, build func(dir string) error) (*Entry, error) {
	use, err := wait(ctx, path+lockSuffix, shared)
	if err != nil {
		return nil, err
	}
	if exists(path) {
		err = inspect(ctx, path)
	} else {
		err = s.fill(ctx, path, label, build)
	}
	if err != nil {
		_ = use.Unlock()
		dropLocks(path)
		return nil, err
	}
	return opened(path, use), nil
}

// private builds an entry that lasts until it is closed, in place of a damaged one that is in use.
func (s *Store) private(build func(dir string) error) (*Entry, error) {
	entry, err := s.Scratch()
	if err != nil {
		return nil, err
	}
	if err := build(entry.Dir); err != nil {
		_ = entry.Close() // Sweep takes whatever this leaves
		return nil, err
	}
	return entry, nil
}

// fill builds the entry at path, unless another process gets there first.
func (s *Store) fill(ctx context.Context, path, label string, build func(dir string) error) error {
	building, err := wait(ctx, path+buildSuffix, exclusive)
	if err != nil {
		return err
	}
	defer func() { _ = building.Unlock() }()
	if exists(path) {
		return nil
	}
	tmp, err := s.Scratch()
	if err != nil {
		return err
	}
	defer func() { _ = tmp.Close() }() // Sweep takes whatever this leaves

	data := filepath.Join(tmp.Dir, dataName)
	if err := errors.Join(os.Mkdir(data, 0o755), os.WriteFile(filepath.Join(tmp.Dir, labelName), []byte(label), 0o600)); err != nil {
		return fmt.Errorf("add %s to the cache: %w", label, err)
	}
	if err := build(data); err != nil {
		return err
	}
	if err := s.publish(ctx, tmp.Dir, path); err != nil {
		return fmt.Errorf("add %s to the cache: %w", label, err)
	}
	return nil
}

// bookkeeping is the room that an entry's folder, label, size and seal take.
const bookkeeping = 4 * 4096

// publish moves a finished entry into place. The caller has it locked, so it is not evicted.
func (s *Store) publish(ctx context.Context, dir, path string) error {
	room, err := writeSeal(ctx, dir)
	if err != nil {
		return err
	}
	room += bookkeeping
	if err := writeNumber(filepath.Join(dir, sizeName), room); err != nil {
		return err
	}
	if err := os.Rename(dir, path); err != nil {
		return err
	}
	return s.grow(ctx, room)
}

// Lookup returns an entry if it is there and intact. It does not wait for one being built.
func (s *Store) Lookup(kind, key string) (*Entry, bool, error) {
	path, err := s.entryPath(kind, key)
	if err != nil || !exists(path) {
		return nil, false, err
	}
	use, err := wait(context.Background(), path+lockSuffix, shared)
	if err != nil {
		return nil, false, err
	}
	if err := inspect(context.Background(), path); errors.Is(err, errDamaged) {
		return nil, false, use.Unlock()
	} else if err != nil {
		return nil, false, errors.Join(err, use.Unlock())
	}
	return opened(path, use), true, nil
}

// Scratch returns an empty folder on the cache's file system, for work whose key
// is not yet known. Closing the entry removes the folder.
func (s *Store) Scratch() (*Entry, error) {
	dir := s.path(scratchKind, rand.Text())
	owner, err := wait(context.Background(), dir+lockSuffix, exclusive)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, errors.Join(fmt.Errorf("make a scratch folder in the cache: %w", err), discard.Lock(owner))
	}
	return &Entry{Dir: dir, lock: owner, scratch: true}, nil
}

func opened(path string, use *flock.Flock) *Entry {
	now := time.Now()
	_ = os.Chtimes(filepath.Join(path, labelName), now, now) // only the order of pruning depends on it
	return &Entry{Dir: filepath.Join(path, dataName), lock: use}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
