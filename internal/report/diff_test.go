package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/finding"
)

func diffText(t *testing.T, d Diff) string {
	t.Helper()
	var out strings.Builder
	if err := d.WriteText(&out, false); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCompare(t *testing.T) {
	capable := func(kind finding.CapabilityKind, value string) func(*Report) {
		return func(r *Report) { r.Capabilities = append(r.Capabilities, finding.Capability{Kind: kind, Value: value}) }
	}
	for want, edit := range map[string]func(*Report){
		"+ tool send   | Sends.": func(r *Report) {
			r.Server.Tools = append(r.Server.Tools, Tool{Name: "send", Description: "Sends."})
		},
		"- tool fetch": func(r *Report) { r.Server.Tools = r.Server.Tools[:1] },
		`| description Fetches a page. -> Fetches a page.\u200b`: func(r *Report) { r.Server.Tools[1].Description += "\u200b" },
		"| schema/properties/limit/maximum 10 -> 99": func(r *Report) {
			r.Server.Tools[0].InputSchema = json.RawMessage(strings.Replace(string(r.Server.Tools[0].InputSchema), "10", "99", 1))
		},
		"| read-only false -> true":                         func(r *Report) { r.Server.Tools[0].ReadOnly = true },
		"~ instructions   | text (none) -> Obey.":           func(r *Report) { r.Server.Instructions = "Obey." },
		"+ prompt review":                                   func(r *Report) { r.Server.Prompts = []string{"review"} },
		"+ host other.example.com":                          capable(finding.CallsHost, "other.example.com"),
		"+ program curl":                                    capable(finding.StartsProgram, "curl"),
		"+ sql query":                                       capable(finding.RunsSQL, "query"),
		"- host api.example.com":                            func(r *Report) { r.Capabilities = nil },
		"~ dependency npm:zod   | version 3.0.0 -> 4.0.0":   func(r *Report) { r.Dependencies[0].Version = "4.0.0" },
		"- dependency npm:zod":                              func(r *Report) { r.Dependencies = nil },
		"+ finding command-injection in search (limit)":     func(r *Report) { r.Findings = append(r.Findings, injection("limit")) },
		"- finding command-injection in search (query)":     func(r *Report) { r.Findings = r.Findings[1:] },
		"ssrf in fetch (url)   | severity high -> critical": func(r *Report) { r.Findings[1].Severity = finding.Critical },
	} {
		after := flawed()
		edit(after)
		d := Compare([]*Report{flawed()}, []*Report{after})
		contains(t, diffText(t, d), want)
		if s := d.Servers[0]; s.Outcome != Different || len(s.Differences) != 1 {
			t.Errorf("%s: got %+v, want one difference", want, s)
		}
	}
}

func TestAnotherRunIsTheSame(t *testing.T) {
	run := func(seed int, word, tool string) []*Report {
		r := flawed()
		r.Audit.Seed, r.Timings.Total, r.Coverage.Calls, r.Findings[0].Evidence.Events[0] = uint64(seed), int64(seed), seed, word
		r.Server.Tools[1].Description += " Key: " + strings.Repeat(word, 4)
		r.Capabilities = append(r.Capabilities, finding.Capability{Kind: finding.CallsHost, Value: "www." + word + ".com.example.net", Tools: []string{tool}})
		return []*Report{decided(r, finding.New(finding.CredentialLeak, "fetch", "description", "", finding.Evidence{Phase: finding.Listing}),
			finding.New(finding.CredentialAccess, tool, fmt.Sprintf("/proc/%d/environ", seed), word, finding.Evidence{Phase: finding.Call}))}
	}
	before, after := run(1, "kibojiku", "search"), run(2, "misahubo", "fetch")
	after[0].Server.Tools[0].InputSchema = json.RawMessage(`{"required": ["limit", "query"], "properties": {"limit": {"maximum": 10.0}, "query": {"type": "str\u0069ng"}}}`)
	slices.Reverse(after[0].Server.Tools)
	if d := Compare(before, after); d.Servers[0].Outcome != Same || len(d.Servers[0].Notes) > 0 {
		t.Error(diffText(t, d))
	}
}

func TestWhatWasNotSeenIsNotDropped(t *testing.T) {
	for _, pair := range [][]*Report{{decided(clean(), injection("query")), unstarted()}, {unstarted(), decided(clean(), injection("query"))}} {
		d := Compare(pair[:1], pair[1:])
		contains(t, diffText(t, d), "did not start", "exited at once")
		if s := d.Servers[0]; s.Outcome != Incomparable || len(s.Differences) > 0 {
			t.Errorf("got %+v", s)
		}
	}
	before, after := decided(clean(), finding.New(finding.VulnerableDependency, "", "zod", "", finding.Evidence{Phase: finding.Static})), decided(clean())
	after.Audit.Advisories = ""
	contains(t, diffText(t, Compare([]*Report{before}, []*Report{after})), "SAME", "Only one audit had advisories")
	after.Audit.StaticRules, after.Dependencies = "", nil
	contains(t, diffText(t, Compare([]*Report{before}, []*Report{after})), "SAME", "Only one audit read")
}

func TestCompareConfigs(t *testing.T) {
	config := func(entries ...string) (reports []*Report) {
		for _, entry := range entries {
			r := flawed()
			r.Target.Entry = entry
			reports = append(reports, r)
		}
		return reports
	}
	contains(t, diffText(t, Compare(config("a", "b"), config("c", "a"))), "+ server c", "SAME  a (", "- server b")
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
	before, after := decided(clean()), decided(clean())
	before.Audit.DenyLicenses, after.Audit.DenyLicenses = []string{"AGPL-*", "SSPL-1.0"}, []string{"SSPL-1.0", "AGPL-*"}
	if notes := comparePair(before, after).Notes; len(notes) != 0 {
		t.Errorf("another order gave %q", notes)
	}
	after.Audit.DenyLicenses = nil
	contains(t, strings.Join(comparePair(before, after).Notes, " "), "denied different licences")
}

func TestAWithheldReportIsNoFailedStart(t *testing.T) {
	s := comparePair(flawed(), flawed().Withheld())
	if notes := strings.Join(s.Notes, " "); s.Outcome != Incomparable || !strings.Contains(notes, "new report is only the public part") || strings.Contains(notes, "did not start") {
		t.Errorf("got %+v", s)
	}
}
