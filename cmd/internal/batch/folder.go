package batch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"proofcell/cmd/internal/worker"
	"proofcell/internal/atomicfile"
	"proofcell/internal/cache"
	"proofcell/internal/fault"
)

const (
	certificatesDir = "certificates"
	sbomsDir        = "sboms"
	summaryFile     = "summary.csv"
	// stagingDir holds files until they are whole, so that what a killed run left is known by its place.
	stagingDir = ".proofcell-staging"
)

// A folder is the output, which this process has locked.
type folder struct {
	path  string // absolute, with no link
	lock  *flock.Flock
	names map[string]int
}

func openFolder(dir string) (_ *folder, err error) {
	f := &folder{names: map[string]int{}}
	if f.path, err = filepath.Abs(dir); err == nil {
		err = os.MkdirAll(f.path, 0o755)
	}
	if err == nil {
		f.path, err = filepath.EvalSymlinks(f.path)
	}
	if err != nil {
		return nil, fault.Input("cannot write to %s: %w", dir, err)
	}
	f.lock = flock.New(f.path, flock.SetFlag(os.O_RDONLY))
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	} else if !locked {
		return nil, fault.Input("another batch is writing to %s", dir)
	}
	staging := filepath.Join(f.path, stagingDir)
	if err := cmp.Or(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		f.close()
		return nil, fault.Input("cannot write to %s: %w", dir, err)
	}
	return f, nil
}

func (f *folder) close() {
	_ = os.RemoveAll(filepath.Join(f.path, stagingDir)) // or else the next run does
	_ = f.lock.Close()
}

// name returns the file for an item's report. It is the same from run to run, and holds only letters, digits, dots and dashes.
func (f *folder) name(item worker.Item) string {
	const longest = 100
	s := item.Spec
	title := cmp.Or(s.Entry, s.Target)
	if filepath.IsAbs(title) {
		title = filepath.Base(title)
	}
	isSeparator := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.' }
	slug := strings.Join(strings.FieldsFunc(strings.ToLower(title), isSeparator), "-")
	slug = cmp.Or(strings.Trim(slug[:min(len(slug), longest)], ".-"), "server")
	name := slug + "-" + cache.Key(s.Entry, s.Target, cache.Key(s.Args...), cache.Key(slices.Concat(s.Settings, s.Variables)...))[:8]
	f.names[name]++
	if f.names[name] > 1 { // it differs only in what may be secret
		name = fmt.Sprintf("%s-%d", name, f.names[name])
	}
	return name + ".json"
}

// remove takes away a report and the files that go with it, the certificate first.
func (f *folder) remove(report string) error {
	certificate := certificatesDir + "/" + report
	for _, name := range []string{certificate, certificate + ".provenance", report, sbomsDir + "/" + report} {
		if err := f.put(name, nil); err != nil {
			return err
		}
	}
	return nil
}

// put replaces a file in one step, unless it has the content already. With no content it removes the file.
func (f *folder) put(name string, content []byte) error {
	path := filepath.Join(f.path, filepath.FromSlash(name))
	if len(content) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	staged := filepath.Join(f.path, stagingDir, "file")
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), atomicfile.Write(staged, bytes.NewReader(content), 0o644)); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return os.Rename(staged, path)
}
