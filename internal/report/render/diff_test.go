package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/testing/reporttest"
)

func diffText(t *testing.T, d report.Diff) string {
	t.Helper()
	var out strings.Builder
	if err := Diff(&out, d, false); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCompare(t *testing.T) {
	capable := func(kind finding.CapabilityKind, value string) func(*report.Report) {
		return func(r *report.Report) {
			r.Capabilities = append(r.Capabilities, finding.Capability{Kind: kind, Value: value})
		}
	}
	for want, edit := range map[string]func(*report.Report){
		"+ tool send   | Sends.": func(r *report.Report) {
			r.Server.Tools = append(r.Server.Tools, report.Tool{Name: "send", Description: "Sends."})
		},
		"- tool fetch": func(r *report.Report) { r.Server.Tools = r.Server.Tools[:1] },
		`| description Fetches a page. -> Fetches a page.\u200b`: func(r *report.Report) { r.Server.Tools[1].Description += "\u200b" },
		"| schema/properties/limit/maximum 10 -> 99": func(r *report.Report) {
			r.Server.Tools[0].InputSchema = json.RawMessage(strings.Replace(string(r.Server.Tools[0].InputSchema), "10", "99", 1))
		},
		"| read-only false -> true":                         func(r *report.Report) { r.Server.Tools[0].ReadOnly = true },
		"~ instructions   | text (none) -> Obey.":           func(r *report.Report) { r.Server.Instructions = "Obey." },
		"+ prompt review":                                   func(r *report.Report) { r.Server.Prompts = []string{"review"} },
		"+ host other.example.com":                          capable(finding.CallsHost, "other.example.com"),
		"+ program curl":                                    capable(finding.StartsProgram, "curl"),
		"+ sql query":                                       capable(finding.RunsSQL, "query"),
		"- host api.example.com":                            func(r *report.Report) { r.Capabilities = nil },
		"~ dependency npm:zod   | version 3.0.0 -> 4.0.0":   func(r *report.Report) { r.Dependencies[0].Version = "4.0.0" },
		"- dependency npm:zod":                              func(r *report.Report) { r.Dependencies = nil },
		"+ finding command-injection in search (limit)":     func(r *report.Report) { r.Findings = append(r.Findings, reporttest.Injection("limit")) },
		"- finding command-injection in search (query)":     func(r *report.Report) { r.Findings = r.Findings[1:] },
		"ssrf in fetch (url)   | severity high -> critical": func(r *report.Report) { r.Findings[1].Severity = finding.Critical },
	} {
		after := reporttest.Flawed()
		edit(after)
		d := report.Compare([]*report.Report{reporttest.Flawed()}, []*report.Report{after})
		reporttest.Contains(t, diffText(t, d), want)
		if s := d.Servers[0]; s.Outcome != report.Different || len(s.Differences) != 1 {
			t.Errorf("%s: got %+v, want one difference", want, s)
		}
	}
}

func TestAnotherRunIsTheSame(t *testing.T) {
	run := func(seed int, word, tool string) []*report.Report {
		r := reporttest.Flawed()
		r.Audit.Seed, r.Timings.Total, r.Coverage.Calls, r.Findings[0].Evidence.Events[0] = uint64(seed), int64(seed), seed, word
		r.Server.Tools[1].Description += " Key: " + strings.Repeat(word, 4)
		r.Capabilities = append(r.Capabilities, finding.Capability{Kind: finding.CallsHost, Value: "www." + word + ".com.example.net", Tools: []string{tool}})
		return []*report.Report{reporttest.Decided(r, finding.New(finding.CredentialLeak, "fetch", "description", "", finding.Evidence{Phase: finding.Listing}),
			finding.New(finding.CredentialAccess, tool, fmt.Sprintf("/proc/%d/environ", seed), word, finding.Evidence{Phase: finding.Call}))}
	}
	before, after := run(1, "kibojiku", "search"), run(2, "misahubo", "fetch")
	after[0].Server.Tools[0].InputSchema = json.RawMessage(`{"required": ["limit", "query"], "properties": {"limit": {"maximum": 10.0}, "query": {"type": "str\u0069ng"}}}`)
	slices.Reverse(after[0].Server.Tools)
	if d := report.Compare(before, after); d.Servers[0].Outcome != report.Same || len(d.Servers[0].Notes) > 0 {
		t.Error(diffText(t, d))
	}
}

func TestWhatWasNotSeenIsNotDropped(t *testing.T) {
	for _, pair := range [][]*report.Report{{reporttest.Decided(reporttest.Clean(), reporttest.Injection("query")), reporttest.Unstarted()}, {reporttest.Unstarted(), reporttest.Decided(reporttest.Clean(), reporttest.Injection("query"))}} {
		d := report.Compare(pair[:1], pair[1:])
		reporttest.Contains(t, diffText(t, d), "did not start", "exited at once")
		if s := d.Servers[0]; s.Outcome != report.Incomparable || len(s.Differences) > 0 {
			t.Errorf("got %+v", s)
		}
	}
	before, after := reporttest.Decided(reporttest.Clean(), finding.New(finding.VulnerableDependency, "", "zod", "", finding.Evidence{Phase: finding.Static})), reporttest.Decided(reporttest.Clean())
	after.Audit.Advisories = ""
	reporttest.Contains(t, diffText(t, report.Compare([]*report.Report{before}, []*report.Report{after})), "SAME", "Only one audit had advisories")
	after.Audit.StaticRules, after.Dependencies = "", nil
	reporttest.Contains(t, diffText(t, report.Compare([]*report.Report{before}, []*report.Report{after})), "SAME", "Only one audit read")
}

func TestCompareConfigs(t *testing.T) {
	config := func(entries ...string) (reports []*report.Report) {
		for _, entry := range entries {
			r := reporttest.Flawed()
			r.Target.Entry = entry
			reports = append(reports, r)
		}
		return reports
	}
	reporttest.Contains(t, diffText(t, report.Compare(config("a", "b"), config("c", "a"))), "+ server c", "SAME  a (", "- server b")
}

func TestFocusShowsAChangeDeepInAText(t *testing.T) {
	padding := strings.Repeat("é", 5000)
	before, after := focus(padding+"xé"+padding, padding+"xè and more"+padding)
	context := strings.Repeat("é", 19)
	if want := "…" + context + "xè and more" + context + "é…"; after != want || len(before) > 100 {
		t.Errorf("got %q and %q, want %q", before, after, want)
	}
}

func TestDiffNotesAnotherDenyList(t *testing.T) {
	before, after := reporttest.Decided(reporttest.Clean()), reporttest.Decided(reporttest.Clean())
	before.Audit.DenyLicenses, after.Audit.DenyLicenses = []string{"AGPL-*", "SSPL-1.0"}, []string{"SSPL-1.0", "AGPL-*"}
	if notes := compareOne(before, after).Notes; len(notes) != 0 {
		t.Errorf("another order gave %q", notes)
	}
	after.Audit.DenyLicenses = nil
	reporttest.Contains(t, strings.Join(compareOne(before, after).Notes, " "), "denied different licences")
}

func TestAWithheldReportIsNoFailedStart(t *testing.T) {
	s := compareOne(reporttest.Flawed(), reporttest.Flawed().Withheld())
	if notes := strings.Join(s.Notes, " "); s.Outcome != report.Incomparable || !strings.Contains(notes, "new report is only the public part") || strings.Contains(notes, "did not start") {
		t.Errorf("got %+v", s)
	}
}

func compareOne(before, after *report.Report) report.ServerDiff {
	return report.Compare([]*report.Report{before}, []*report.Report{after}).Servers[0]
}
