package osv

import (
	"cmp"
	"slices"
	"strings"
	"time"

	cvss20 "github.com/pandatix/go-cvss/20"
	cvss30 "github.com/pandatix/go-cvss/30"
	cvss31 "github.com/pandatix/go-cvss/31"
	cvss40 "github.com/pandatix/go-cvss/40"

	"proofcell/internal/finding"
	"proofcell/internal/inert"
)

const maxSummary = 200

// An entry is an advisory as OSV publishes it.
type entry struct {
	ID        string
	Modified  *time.Time
	Published time.Time
	Withdrawn string
	Aliases   []string
	Summary   string
	Details   string
	rating
	Affected []struct {
		Package struct{ Ecosystem, Name string }
		rating
		Versions []string
		Ranges   []struct {
			Type   string
			Events []event
		}
	}
}

// A rating is given for a whole entry, or for one of its packages.
type rating struct {
	Severity []struct{ Score string }
	Database struct {
		Severity any // each database has its own form
		// LastKnown is GitHub's bound, such as "< 1.2.0", for a package with no fixed release.
		LastKnown any `json:"last_known_affected_version_range"`
	} `json:"database_specific"`
}

// date returns when the entry was last changed, as far as it says. Go's repository
// leaves that at zero, and often the day of publishing too.
func (e *entry) date() time.Time {
	if e.Modified == nil || e.Modified.IsZero() {
		return e.Published
	}
	return *e.Modified
}

// records returns what the entry says of each package of an ecosystem.
func (e *entry) records(ecosystem string) []*record {
	var records []*record
	for _, a := range e.Affected {
		if a.Package.Ecosystem != ecosystem {
			continue
		}
		name := CanonicalName(ecosystem, a.Package.Name)
		i := slices.IndexFunc(records, func(r *record) bool { return r.Package == name })
		if i < 0 {
			summary, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(e.Summary, e.Details)), "\n")
			i, records = len(records), append(records, &record{
				Package: name, ID: e.ID, Aliases: e.Aliases, Summary: inert.Clip(summary, maxSummary),
				Modified: e.date(), Withdrawn: e.Withdrawn != "",
			})
		}
		r := records[i]
		r.Severity = worst(r.Severity, cmp.Or(a.level(), e.level()))
		r.Versions = append(r.Versions, a.Versions...)
		for _, span := range a.Ranges {
			if span.Type == "SEMVER" || span.Type == "ECOSYSTEM" {
				r.Ranges = append(r.Ranges, a.bounded(order(ecosystem), span.Events))
			}
		}
	}
	return records
}

// bounded ends a range that has no end of its own where its database says that it does.
func (r rating) bounded(o order, events []event) []event {
	text, _ := r.Database.LastKnown.(string)
	operator, version, _ := strings.Cut(text, " ")
	end, known := map[string]event{"<": {Limit: version}, "<=": {LastAffected: version}}[operator]
	if !known || len(events) != 1 || o.parse(version) == nil {
		return events
	}
	return append(events, end)
}

// soleEcosystem returns the ecosystem of all the entry's packages, or "" if they differ.
func (e *entry) soleEcosystem() string {
	sole := ""
	for _, a := range e.Affected {
		if sole != "" && a.Package.Ecosystem != sole {
			return ""
		}
		sole = a.Package.Ecosystem
	}
	return sole
}

// level is the database's own word if it has one, and else that of the worst vector.
func (r rating) level() finding.Severity {
	word, _ := r.Database.Severity.(string)
	if level := finding.Severity(strings.Replace(strings.ToLower(word), "moderate", "medium", 1)); level.Rank() >= 0 {
		return level
	}
	var level finding.Severity
	for _, s := range r.Severity {
		if score, ok := baseScore(s.Score); ok {
			level = worst(level, levelOf(score))
		}
	}
	return level
}

func baseScore(vector string) (float64, bool) {
	if v, err := cvss40.ParseVector(vector); err == nil {
		return v.Score(), true
	}
	if v, err := cvss31.ParseVector(vector); err == nil {
		return v.BaseScore(), true
	}
	if v, err := cvss30.ParseVector(vector); err == nil {
		return v.BaseScore(), true
	}
	if v, err := cvss20.ParseVector(vector); err == nil {
		return min(v.BaseScore(), 8.9), true // version 2 has no critical
	}
	return 0, false
}

func levelOf(score float64) finding.Severity {
	switch {
	case score >= 9:
		return finding.Critical
	case score >= 7:
		return finding.High
	case score >= 4:
		return finding.Medium
	case score > 0:
		return finding.Low
	}
	return finding.Info
}

func worst(a, b finding.Severity) finding.Severity {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}
