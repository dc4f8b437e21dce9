package journal

import (
	"errors"
	"os"
	"slices"

	"proofcell/internal/cgroup"
	"proofcell/internal/cni"
	"proofcell/internal/discard"
)

// undo removes what a run's journal lists, and only then its folder, to which
// a process in one of its cgroups may still write.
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
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return discard.Tree(folder)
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
