package audit

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"

	"proofcell/internal/cache"
)

// load reads a value that store has cached. A damaged one counts as absent.
func load[T any](s *cache.Store, kind, key string) (value T, ok bool) {
	entry, ok, err := s.Lookup(kind, key)
	if err != nil || !ok {
		return value, false
	}
	defer func() { _ = entry.Close() }()
	data, err := os.ReadFile(filepath.Join(entry.Dir, "value.json"))
	return value, err == nil && json.Unmarshal(data, &value) == nil
}

// store caches a value, unless the key has one.
func store[T any](ctx context.Context, s *cache.Store, kind, key, label string, value T) error {
	entry, err := s.Get(ctx, kind, key, label, func(dir string) error {
		data, err := json.Marshal(value)
		return errors.Join(err, os.WriteFile(filepath.Join(dir, "value.json"), data, 0o600))
	})
	if err != nil {
		return err
	}
	return entry.Close()
}

// replace caches a value in place of any that the key has. One that another run is reading at that moment stays.
func replace[T any](ctx context.Context, s *cache.Store, kind, key, label string, value T) error {
	if old, ok := load[T](s, kind, key); ok {
		if reflect.DeepEqual(old, value) {
			return nil
		}
		if err := s.Remove(kind, key); err != nil && !errors.Is(err, cache.ErrInUse) {
			return err
		}
	}
	return store(ctx, s, kind, key, label, value)
}
