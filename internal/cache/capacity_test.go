package cache

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"proofcell/internal/fault"
)

// add stores an entry of about a fifth of the least capacity, and returns it open.
func add(t *testing.T, s *Store, kind, key string) *Entry {
	entry, err := s.Get(t.Context(), kind, key, key, func(dir string) error {
		content := make([]byte, 200<<10)
		_, _ = rand.Read(content) // so that no file system compresses it
		return os.WriteFile(filepath.Join(dir, "f"), content, 0o600)
	})
	check(t, err)
	return entry
}

func keys(t *testing.T, s *Store) (names []string, total int64) {
	items, err := s.List()
	check(t, err)
	for _, item := range items {
		names, total = append(names, item.Key), total+item.Size
	}
	slices.Sort(names)
	return names, total
}

func TestCapacityEvictsTheLongestUnused(t *testing.T) {
	t.Setenv("PROOFCELL_CACHE_SIZE", "1m")
	s := newStore(t)
	check(t, add(t, s, KeptKind, "kernel").Close())
	open := add(t, s, "kind", "open")
	for _, key := range []string{"again", "old", "older"} {
		check(t, add(t, s, "kind", key).Close())
	}
	for age, name := range []string{"kind/old", "kind/older", "kind/again", "kind/open", KeptKind + "/kernel"} {
		used := time.Now().Add(-time.Duration(age+1) * time.Hour)
		check(t, os.Chtimes(s.path(name, labelName), used, used))
	}
	check(t, add(t, s, "kind", "again").Close())
	check(t, add(t, s, "kind", "new").Close())
	if got, _ := keys(t, s); !slices.Equal(got, []string{"again", "kernel", "new", "open"}) {
		t.Errorf("the cache holds %q", got)
	}
	if _, err := os.Stat(filepath.Join(open.Dir, "f")); err != nil {
		t.Errorf("the open entry was damaged: %v", err)
	}
}

func TestCapacityHoldsAmongManyWriters(t *testing.T) {
	t.Setenv("PROOFCELL_CACHE_SIZE", "2m")
	home := newStore(t).Home()
	var writers sync.WaitGroup
	for range 4 {
		s, err := At(home)
		check(t, err)
		writers.Go(func() {
			for i := range 30 {
				entry := add(t, s, "kind", fmt.Sprint(i))
				if _, err := os.Stat(filepath.Join(entry.Dir, "f")); err != nil {
					t.Errorf("an entry was evicted while in use: %v", err)
				}
				_ = entry.Close()
				if i == 15 {
					_ = os.WriteFile(s.path(usageName), []byte("damaged"), 0o600)
				}
			}
		})
	}
	writers.Wait()
	s, err := At(home)
	check(t, err)
	if names, total := keys(t, s); total > s.Capacity() || len(names) < 4 {
		t.Errorf("the cache holds %d bytes in %q", total, names)
	}
}

func TestBadCapacity(t *testing.T) {
	for _, setting := range []string{"lots", "20", "-1g"} {
		t.Setenv("PROOFCELL_CACHE_SIZE", setting)
		if _, err := At(t.TempDir()); !fault.IsInput(err) || !strings.Contains(err.Error(), "PROOFCELL_CACHE_SIZE") {
			t.Errorf("%q gave %v", setting, err)
		}
	}
}
