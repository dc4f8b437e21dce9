package cache

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"

	"github.com/docker/go-units"

	"proofcell/internal/fault"
)

const (
	// defaultCapacity bounds a store unless PROOFCELL_CACHE_SIZE does.
	defaultCapacity = 20 << 30
	minCapacity     = 1 << 20

	// KeptKind is that of the entries that take minutes to make. They are
	// neither counted against the capacity nor evicted.
	KeptKind = "kernel"

	usageName = ".usage"
)

func capacityOf(setting string) (int64, error) {
	if setting == "" {
		return defaultCapacity, nil
	}
	size, err := units.RAMInBytes(setting)
	if err != nil || size < minCapacity {
		return 0, fault.Input("PROOFCELL_CACHE_SIZE is %q: give a size of at least 1MiB with its unit, such as 20g", setting)
	}
	return size, nil
}

// Capacity returns the size to which the store holds its entries. Those in use
// stay even if they exceed it.
func (s *Store) Capacity() int64 { return s.capacity }

// grow counts a new entry, and makes room if the store has outgrown its capacity.
//
// The count is one number on disk that removals leave too high, so that adding
// an entry reads no other. Evicting sets it right.
func (s *Store) grow(ctx context.Context, size int64) error {
	l, err := wait(ctx, s.path(usageName+lockSuffix), exclusive)
	if err != nil {
		return err
	}
	defer func() { _ = l.Unlock() }()
	usage, known := readNumber(s.path(usageName))
	if usage += size; !known || usage > s.capacity {
		if usage, err = s.evict(); err != nil {
			return err
		}
	}
	return writeNumber(s.path(usageName), usage)
}

// evict returns the size of the store, after removing the entries that were used
// longest ago if it is too large. It frees a fifth more, so that it runs seldom.
func (s *Store) evict() (usage int64, err error) {
	items, err := s.items()
	if err != nil {
		return 0, err
	}
	items = slices.DeleteFunc(items, func(item Item) bool { return item.Kind == KeptKind })
	for _, item := range items {
		usage += item.Size
	}
	if usage <= s.capacity {
		return usage, nil
	}
	slices.SortFunc(items, func(a, b Item) int { return a.Used.Compare(b.Used) })
	for _, item := range items {
		if usage <= s.capacity-s.capacity/5 {
			break
		}
		if err := s.Remove(item.Kind, item.Key); err == nil {
			usage -= item.Size
		} else if !errors.Is(err, ErrInUse) {
			return 0, err
		}
	}
	return usage, nil
}

func readNumber(name string) (n int64, ok bool) {
	text, _ := os.ReadFile(name)
	n, err := strconv.ParseInt(string(text), 10, 64)
	return n, err == nil && n >= 0
}

func writeNumber(name string, n int64) error {
	return os.WriteFile(name, strconv.AppendInt(nil, n, 10), 0o600)
}
