package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

type kind string

const (
	origin       kind = "origin" // where the journal was written
	controlGroup kind = "cgroup"
	attachment   kind = "cni" // the folder that describes it
)

type record struct {
	kind kind
	path string
}

// appendRecord does not sync: the journal has to outlive a process, and what
// matters most in it ends with the kernel.
func appendRecord(folder string, r record) error {
	f, err := os.OpenFile(filepath.Join(folder, "journal"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// The line break comes first, so that a record cut short spoils no other.
	_, err = fmt.Fprintf(f, "\n%s %q", r.kind, r.path)
	return errors.Join(err, f.Close())
}

// readRecords skips a record that was cut short: its object was never made.
func readRecords(folder string) ([]record, error) {
	content, err := os.ReadFile(filepath.Join(folder, "journal"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var records []record
	for line := range strings.SplitSeq(string(content), "\n") {
		name, quoted, _ := strings.Cut(line, " ")
		if path, err := strconv.Unquote(quoted); err == nil {
			records = append(records, record{kind(name), path})
		}
	}
	return records, err
}
