package osv

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"proofcell/internal/fault"
)

const maxEntry = 16 << 20

// PublicSources returns the addresses of OSV's own exports.
func PublicSources() []string {
	var sources []string
	for _, ecosystem := range Ecosystems() {
		sources = append(sources, "https://osv-vulnerabilities.storage.googleapis.com/"+ecosystem+"/all.zip")
	}
	return sources
}

// Install replaces the tables in dir of the ecosystems that the sources are about.
// It works in scratch, which is on the same file system, and changes nothing in
// dir until it has read every source.
func Install(ctx context.Context, dir, scratch string, sources []string, progress func(string)) error {
	im := importer{writers: map[string]*tableWriter{}}
	for _, ecosystem := range Ecosystems() {
		f, err := os.Create(tablePath(scratch, ecosystem))
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }() // finish has closed the ones that are kept
		im.writers[ecosystem] = &tableWriter{file: f, out: bufio.NewWriter(f)}
	}
	var covered []string
	for _, source := range sources {
		im.about = nil
		progress("reading advisories from " + display(source))
		if err := readSource(ctx, source, scratch, im.add); err != nil {
			return fmt.Errorf("import advisories from %s: %w", display(source), err)
		}
		if len(im.about) == 0 {
			return fault.Input("import advisories from %s: it is not an OSV export for any of %s", display(source), strings.Join(Ecosystems(), ", "))
		}
		covered = append(covered, im.about...)
	}
	slices.Sort(covered)
	covered = slices.Compact(covered)
	for _, ecosystem := range covered {
		if err := im.writers[ecosystem].finish(); err != nil {
			return fmt.Errorf("write the %s advisories: %w", ecosystem, err)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, ecosystem := range covered {
		w := im.writers[ecosystem]
		if err := os.Rename(w.file.Name(), tablePath(dir, ecosystem)); err != nil {
			return fmt.Errorf("install the %s advisories: %w", ecosystem, err)
		}
		progress(fmt.Sprintf("installed %d %s advisories, up to %s", len(w.slots), ecosystem, w.newest.UTC().Format("2006-01-02")))
	}
	return nil
}

type importer struct {
	writers map[string]*tableWriter
	// about lists the ecosystems that the current source has an entry for alone.
	// One ecosystem's export also holds the few entries that it shares with
	// another, and those must not replace the other's table.
	about []string
}

func (im *importer) add(name string, content io.Reader) error {
	var e entry
	if err := json.NewDecoder(io.LimitReader(content, maxEntry)).Decode(&e); err != nil {
		return fault.Input("%q is not an OSV advisory of at most %d MiB: %w", name, maxEntry>>20, err)
	}
	if e.ID == "" || e.Modified == nil {
		return fault.Input(`%q is not an OSV advisory: it lacks "id" or "modified"`, name)
	}
	if sole := e.soleEcosystem(); im.writers[sole] != nil && !slices.Contains(im.about, sole) {
		im.about = append(im.about, sole)
	}
	for ecosystem, w := range im.writers {
		for _, r := range e.records(ecosystem) {
			if err := w.add(r); err != nil {
				return err
			}
		}
	}
	return nil
}
