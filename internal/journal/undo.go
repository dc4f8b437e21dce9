package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"proofcell/internal/cgroup"
	"proofcell/internal/cni"
)

// undo removes what a run's journal lists, and then the journal. Cgroups go
// first, so that no process still writes to the folders.
func undo(folder string) error {
	records, err := readRecords(folder)
	if err != nil {
		return err
	}
	if isCopy(folder, records) {
		records = nil
	}
	var errs []error
	for _, r := range slices.Backward(records) {
		switch r.kind {
		case controlGroup:
			errs = append(errs, cgroup.Remove(r.path))
		case attachment:
			errs = append(errs, cni.Detach(r.path))
		}
	}
	for _, r := range slices.Backward(records) {
		if r.kind == directory {
			errs = append(errs, removeTree(r.path))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return removeTree(folder)
}

// isCopy reports whether the journal came with a copy of another home, whose
// own journal still answers for the records.
func isCopy(folder string, records []record) bool {
	if len(records) == 0 || records[0].kind != origin {
		return false
	}
	here, errHere := os.Stat(folder)
	there, errThere := os.Stat(records[0].path)
	return errHere == nil && errThere == nil && !os.SameFile(here, there)
}

// removeTree is [os.RemoveAll] that also gets through read-only folders.
func removeTree(path string) error {
	err := os.RemoveAll(path)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
