package cache

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const afterHole = 8<<20 + 5

func patch(name string, at int64, text string) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o755)
	if err != nil {
		return err
	}
	_, err = f.WriteAt([]byte(text), at)
	return errors.Join(err, f.Close())
}

// A sample is an entry that counts its builds. Its file has a hole, and an old time as a tree's do.
type sample struct {
	*Store
	builds atomic.Int32
}

var longAgo = time.Unix(1e9, 0)

func (s *sample) open(t *testing.T) (*Entry, error) {
	return s.Get(t.Context(), "kind", "key", "", func(dir string) error {
		s.builds.Add(1)
		file := filepath.Join(dir, "folder", "file")
		return errors.Join(os.Mkdir(filepath.Dir(file), 0o755), patch(file, 0, "head"), patch(file, afterHole, "tail"),
			os.Chtimes(file, longAgo, longAgo), os.Symlink("folder", filepath.Join(dir, "link")))
	})
}

// use returns how many builds there have been, once the entry has been opened.
func (s *sample) use(t *testing.T) int32 {
	t.Helper()
	entry, err := s.open(t)
	check(t, err)
	check(t, entry.Close())
	return s.builds.Load()
}

func (s *sample) file() string { return s.path("kind", "key", dataName, "folder", "file") }

func TestDamageIsRebuilt(t *testing.T) {
	s := &sample{Store: newStore(t)}
	entry, file := s.path("kind", "key"), s.file()
	link, seal := filepath.Join(entry, dataName, "link"), filepath.Join(entry, sealName)
	damages := map[string]func() error{
		"cut short":            func() error { return os.Truncate(file, 2) },
		"longer by zeros":      func() error { return os.Truncate(file, 2*afterHole) },
		"altered":              func() error { return patch(file, 0, "H") },
		"altered in a hole":    func() error { return patch(file, 1<<20, "x") },
		"altered after a hole": func() error { return patch(file, afterHole, "T") },
		"no longer a program":  func() error { return os.Chmod(file, 0o644) },
		"a file gone":          func() error { return os.Remove(file) },
		"a file renamed":       func() error { return os.Rename(file, file+"2") },
		"a file added":         func() error { return patch(file+"2", 0, "") },
		"a link redirected":    func() error { return errors.Join(os.Remove(link), os.Symlink("others", link)) },
		"all files gone":       func() error { return os.RemoveAll(filepath.Join(entry, dataName)) },
		"an empty seal":        func() error { return os.Truncate(seal, 0) },
		"no seal":              func() error { return os.Remove(seal) },
		"a file in its place":  func() error { return errors.Join(os.RemoveAll(entry), patch(entry, 0, "")) },
	}
	if os.Geteuid() == 0 {
		damages["given away"] = func() error { return os.Chown(file, 1, 1) }
	}
	builds := s.use(t)
	for name, damage := range damages {
		check(t, damage())
		if _, found, err := s.Lookup("kind", "key"); found || err != nil {
			t.Fatalf("%s: Lookup gave %v and %v", name, found, err)
		}
		builds++
		if first, second := s.use(t), s.use(t); first != builds || second != builds {
			t.Fatalf("%s: there were %d builds and then %d, want %d", name, first, second, builds)
		}
	}
}

func TestHarmlessChangesCostNoBuild(t *testing.T) {
	s := &sample{Store: newStore(t)}
	s.use(t)
	content, err := os.ReadFile(s.file())
	check(t, errors.Join(err, os.WriteFile(s.file(), content, 0))) // a new time, and no hole
	check(t, errors.Join(os.Remove(s.path("kind", "key", labelName)), os.Remove(s.path("kind", "key", sizeName))))
	if builds := s.use(t); builds != 1 {
		t.Errorf("there were %d builds", builds)
	}
}

func TestContentIsReadAgainAfterABoot(t *testing.T) {
	s := &sample{Store: newStore(t)}
	s.use(t)
	// A crash loses what was not yet on disk, and may keep the size and the time.
	check(t, errors.Join(patch(s.file(), 0, "\x00\x00\x00\x00"), os.Chtimes(s.file(), longAgo, longAgo)))
	defer func(real func() []byte) { bootID = real }(bootID)
	bootID = func() []byte { return []byte("the next boot") }
	if builds := s.use(t); builds != 2 {
		t.Errorf("there were %d builds", builds)
	}
}

func TestManyFindTheSameDamage(t *testing.T) {
	s := &sample{Store: newStore(t)}
	s.use(t)
	check(t, os.Truncate(s.file(), 2))
	var finders sync.WaitGroup
	for range 16 {
		finders.Go(func() {
			entry, err := s.open(t)
			if err != nil {
				t.Error(err)
				return
			}
			defer func() { _ = entry.Close() }()
			if info, err := os.Stat(filepath.Join(entry.Dir, "folder", "file")); err != nil || info.Size() < afterHole {
				t.Errorf("got %v and %v", info, err)
			}
		})
	}
	finders.Wait()
	if builds := s.use(t); builds != 2 {
		t.Errorf("there were %d builds", builds)
	}
}

func TestADamagedEntryInUseIsNeitherRemovedNorHandedOut(t *testing.T) {
	s := &sample{Store: newStore(t)}
	first, err := s.open(t)
	check(t, errors.Join(err, os.Truncate(s.file(), 2)))
	second, err := s.open(t)
	check(t, err)
	for entry, want := range map[*Entry]int64{first: 2, second: afterHole + 4} {
		if info, err := os.Stat(filepath.Join(entry.Dir, "folder", "file")); err != nil || info.Size() != want {
			t.Errorf("%s holds %v (%v), want %d bytes", entry.Dir, info, err, want)
		}
		check(t, entry.Close())
	}
	if left, _ := os.ReadDir(s.path(scratchKind)); len(left) > 0 || s.use(t) != 3 {
		t.Errorf("%v is left, after %d builds", left, s.builds.Load())
	}
}
