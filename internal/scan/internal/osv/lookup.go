package osv

import (
	"cmp"
	"slices"
	"strings"

	"proofcell/internal/finding"
)

const malwarePrefix = "MAL-"

// A Flaw is what a set of advisories that are aliases of each other says about a version.
type Flaw struct {
	ID       string
	Aliases  []string
	Summary  string
	Severity finding.Severity // empty if no advisory rates it
	Fixed    string           // the next version without it, if one is known
	Malware  bool             // whether the version is malicious rather than flawed
}

// Lookup returns the flaws of one version of a package.
func (t *Table) Lookup(name, version string) ([]Flaw, error) {
	records, err := t.records(CanonicalName(t.ecosystem, name))
	if err != nil {
		return nil, err
	}
	// Sources may overlap, and the latest copy of an advisory counts.
	slices.SortFunc(records, func(a, b *record) int {
		return cmp.Or(preference(a.ID)-preference(b.ID), cmp.Compare(a.ID, b.ID), b.Modified.Compare(a.Modified))
	})
	records = slices.CompactFunc(records, func(a, b *record) bool { return a.ID == b.ID })

	var flaws []Flaw
	for _, r := range records {
		affected, fixed := r.affects(order(t.ecosystem), version)
		if !affected || r.Withdrawn {
			continue
		}
		flaw := Flaw{ID: r.ID, Aliases: r.Aliases, Summary: r.Summary, Severity: r.Severity, Fixed: fixed}
		if r.reportsMalware(records) {
			flaw.Malware = true
			flaw.Severity = finding.Critical
		}
		flaws = add(flaws, flaw)
	}
	for i, f := range flaws {
		aliases := slices.Compact(slices.Sorted(slices.Values(f.Aliases)))
		flaws[i].Aliases = slices.DeleteFunc(aliases, func(id string) bool { return id == f.ID })
	}
	return flaws, nil
}

// reportsMalware reports whether r is a malware record, or stands in for one that is not among the
// package's records. One that is among them speaks for itself: it may be withdrawn, or list other versions.
func (r *record) reportsMalware(all []*record) bool {
	if strings.HasPrefix(r.ID, malwarePrefix) {
		return true
	}
	return slices.ContainsFunc(r.Aliases, func(alias string) bool {
		present := slices.ContainsFunc(all, func(other *record) bool { return other.ID == alias })
		return strings.HasPrefix(alias, malwarePrefix) && !present
	})
}

// preference orders the ids of one flaw. The first names it.
func preference(id string) int {
	switch {
	case strings.HasPrefix(id, malwarePrefix):
		return 0
	case strings.HasPrefix(id, "GHSA-"):
		return 1
	}
	return 2
}

// add appends a flaw, or folds it and all that it shares an id with into the earliest of them.
func add(flaws []Flaw, next Flaw) []Flaw {
	next.Aliases = append(slices.Clone(next.Aliases), next.ID)
	var kept []Flaw
	first := -1
	for _, f := range append(flaws, next) {
		switch {
		case !slices.ContainsFunc(f.Aliases, func(id string) bool { return slices.Contains(next.Aliases, id) }):
			kept = append(kept, f)
		case first < 0:
			first, kept = len(kept), append(kept, f)
		default:
			into := &kept[first]
			into.Aliases = append(into.Aliases, f.Aliases...)
			into.Summary, into.Fixed = cmp.Or(into.Summary, f.Summary), cmp.Or(into.Fixed, f.Fixed)
			into.Severity = worst(into.Severity, f.Severity)
			into.Malware = into.Malware || f.Malware
		}
	}
	return kept
}
