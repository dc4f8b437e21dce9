package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"proofcell/internal/cache"
	"proofcell/internal/finding"
	"proofcell/internal/scan/internal/osv"
)

// ErrNoAdvisories means that none are installed. The layer has then not run, and is not clean.
var ErrNoAdvisories = errors.New("there is no OSV data, so dependencies are not checked: run `proofcell setup advisories`")

func advisoryDir(store *cache.Store) string {
	return filepath.Join(store.Home(), "tools", "advisories")
}

// InstallAdvisories imports OSV data: zip files by URL or path, JSON files, or
// folders of them. With no sources it downloads OSV's exports for npm, PyPI and Go.
// It replaces the ecosystems that the sources are about and keeps the others. If a
// source fails, nothing changes. progress may be nil.
func InstallAdvisories(ctx context.Context, store *cache.Store, sources []string, progress func(string)) error {
	if len(sources) == 0 {
		sources = osv.PublicSources()
	}
	if progress == nil {
		progress = func(string) {}
	}
	scratch, err := store.Scratch()
	if err != nil {
		return err
	}
	return errors.Join(osv.Install(ctx, advisoryDir(store), scratch.Dir, sources, progress), scratch.Close())
}

// Advisories is the installed OSV data as it was when opened. It is safe for concurrent use.
type Advisories struct{ tables map[string]*osv.Table }

// OpenAdvisories fails with [ErrNoAdvisories] if no ecosystem has any.
func OpenAdvisories(store *cache.Store) (*Advisories, error) {
	a := &Advisories{map[string]*osv.Table{}}
	for _, ecosystem := range osv.Ecosystems() {
		table, err := osv.Open(advisoryDir(store), ecosystem)
		if err == nil {
			a.tables[ecosystem] = table
		} else if !errors.Is(err, os.ErrNotExist) {
			return nil, errors.Join(err, a.Close())
		}
	}
	if len(a.tables) == 0 {
		return nil, ErrNoAdvisories
	}
	return a, nil
}

// Close releases the data.
func (a *Advisories) Close() error {
	var err error
	for _, table := range a.tables {
		err = errors.Join(err, table.Close())
	}
	return err
}

// Covers reports whether there is data for "npm", "PyPI" or "Go".
func (a *Advisories) Covers(ecosystem string) bool { return a.tables[ecosystem] != nil }

// Date returns the time of the newest advisory in the ecosystem that is most out of
// date. It comes from the data, so importing an old export does not make it fresh.
func (a *Advisories) Date() time.Time {
	var oldest time.Time
	for _, table := range a.tables {
		if oldest.IsZero() || table.Date().Before(oldest) {
			oldest = table.Date()
		}
	}
	return oldest
}

// Match returns a finding for each package and flaw. That of a dependency is only suspected,
// since the target may never reach it, unless the dependency is malware.
// It skips the ecosystems that it does not cover.
func (a *Advisories) Match(f *Facts) ([]finding.Finding, error) {
	var found packageFindings
	for i, c := range f.all() {
		if !a.Covers(c.Ecosystem) || !c.isFromRegistry() {
			continue
		}
		flaws, err := a.tables[c.Ecosystem].Lookup(c.Name, c.Version)
		if err != nil {
			return nil, err
		}
		for _, flaw := range flaws {
			one := f.flawed(c, flaw)
			if i == 0 || flaw.Malware {
				one.Confidence = finding.Confirmed
			}
			found.add(one)
		}
	}
	return found.list, nil
}

func (f *Facts) flawed(c Component, flaw osv.Flaw) finding.Finding {
	events := []string{"No fixed version is known."}
	if flaw.Fixed != "" {
		events[0] = fmt.Sprintf("Version %s fixes it.", shown(flaw.Fixed))
	}
	if len(flaw.Aliases) > 0 {
		events = append(events, fmt.Sprintf("It is also known as %s.", shown(strings.Join(flaw.Aliases, ", "))))
	}
	summary := fmt.Sprintf("%s is affected by %s", c.label(), shown(flaw.ID))
	if flaw.Summary != "" {
		summary += ": " + shown(strings.TrimSuffix(flaw.Summary, "."))
	}
	one := suspect(finding.VulnerableDependency, osv.CanonicalName(c.Ecosystem, c.Name)+" "+flaw.ID, summary+".", f.evidence(c, events...))
	one.Severity = cmp.Or(flaw.Severity, one.Severity)
	if flaw.Malware {
		one.CWE, one.Remedy = "CWE-506", "Do not install this package. If you have run it, replace the keys that it could reach."
	}
	return one
}
