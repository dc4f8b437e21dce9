package cache

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"proofcell/internal/discard"
)

// ErrInUse is wrapped by the error of [Store.Remove] for an entry that is open.
var ErrInUse = errors.New("it is in use")

// An Item describes an entry.
type Item struct {
	Kind, Key, Label string
	Size             int64 // on disk, in bytes
	Used             time.Time
	InUse            bool
}

// List describes every entry, in order of kind and key.
func (s *Store) List() ([]Item, error) {
	items, err := s.items()
	if err != nil {
		return nil, err
	}
	for i := range items {
		item := &items[i]
		path := s.path(item.Kind, item.Key)
		l, err := try(path+lockSuffix, exclusive)
		if err != nil {
			return nil, err
		}
		if item.InUse = l == nil; l != nil {
			_ = l.Unlock()
		}
		label, _ := os.ReadFile(filepath.Join(path, labelName))
		item.Label = string(label)
	}
	return items, nil
}

// items gives every entry's name, size and last use. One that has lost its
// label or its size is there too, so that it can be removed.
func (s *Store) items() ([]Item, error) {
	var items []Item
	err := s.each(func(kind string, file fs.DirEntry) error {
		if !file.IsDir() {
			return nil
		}
		item, path := Item{Kind: kind, Key: file.Name()}, s.path(kind, file.Name())
		if info, err := os.Stat(filepath.Join(path, labelName)); err == nil {
			item.Used = info.ModTime()
		}
		var known bool
		if item.Size, known = readNumber(filepath.Join(path, sizeName)); !known {
			item.Size = size(path)
		}
		items = append(items, item)
		return nil
	})
	return items, err
}

// Remove deletes an entry, if it is there. It fails with [ErrInUse] while any
// process, this one included, has the entry open.
func (s *Store) Remove(kind, key string) error {
	path, err := s.entryPath(kind, key)
	if err != nil || !exists(path) {
		return err
	}
	if err := s.remove(path, nil); err != nil {
		return fmt.Errorf("remove %s/%s from the cache: %w", kind, key, err)
	}
	return nil
}

// remove deletes an entry, unless spare says otherwise once nobody else can touch it.
func (s *Store) remove(path string, spare func(path string) bool) error {
	l, err := try(path+lockSuffix, exclusive)
	if l == nil {
		return cmp.Or(err, ErrInUse)
	}
	if spare != nil && spare(path) {
		return l.Unlock()
	}
	// Moved first, so that Sweep ends a removal that is cut short.
	trash, err := s.Scratch()
	if err == nil {
		err = os.Rename(path, filepath.Join(trash.Dir, "removed"))
	}
	// A full disk has no room for that. What is cut short then has no seal.
	if err != nil {
		_ = os.Remove(filepath.Join(path, sealName))
		err = discard.Tree(path)
	}
	_ = os.Remove(path + buildSuffix)
	if err = errors.Join(err, discard.Lock(l)); trash != nil {
		err = errors.Join(err, trash.Close())
	}
	return err
}

// Prune removes, and returns, the entries last used at least unusedFor ago, but
// for those in use and those of keepKinds.
func (s *Store) Prune(unusedFor time.Duration, keepKinds ...string) ([]Item, error) {
	items, err := s.List()
	if err != nil {
		return nil, err
	}
	var removed []Item
	for _, item := range items {
		if slices.Contains(keepKinds, item.Kind) || unusedFor > 0 && time.Since(item.Used) < unusedFor {
			continue
		}
		switch err := s.Remove(item.Kind, item.Key); {
		case err == nil:
			removed = append(removed, item)
		case !errors.Is(err, ErrInUse):
			return removed, err
		}
	}
	err = s.each(func(kind string, file fs.DirEntry) error {
		if key, ok := strings.CutSuffix(file.Name(), lockSuffix); ok && !exists(s.path(kind, key)) {
			dropLocks(s.path(kind, key))
		}
		return nil
	})
	return removed, errors.Join(err, s.Sweep())
}

// Sweep removes the half-written entries of processes that died. It reads one
// folder, which is normally empty.
func (s *Store) Sweep() error {
	files, err := os.ReadDir(s.path(scratchKind))
	errs := []error{err}
	for _, file := range files {
		dir := s.path(scratchKind, strings.TrimSuffix(file.Name(), lockSuffix))
		l, err := try(dir+lockSuffix, exclusive)
		if l != nil {
			err = errors.Join(discard.Tree(dir), discard.Lock(l))
		}
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("remove unfinished cache entries: %w", err)
	}
	return nil
}

// each visits what lies in the folder of every kind.
func (s *Store) each(visit func(kind string, file fs.DirEntry) error) error {
	kinds, err := os.ReadDir(s.path())
	if err != nil {
		return fmt.Errorf("list the cache: %w", err)
	}
	for _, kind := range kinds {
		if !kind.IsDir() || kind.Name() == scratchKind {
			continue
		}
		files, err := os.ReadDir(s.path(kind.Name()))
		if err != nil {
			return fmt.Errorf("list the cache: %w", err)
		}
		for _, file := range files {
			if err := visit(kind.Name(), file); err != nil {
				return err
			}
		}
	}
	return nil
}

// size adds up the room that the files and folders under dir take.
func size(dir string) int64 {
	var total int64
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil {
			if info, err := d.Info(); err == nil {
				total += roomOf(info)
			}
		}
		return nil
	})
	return total
}
