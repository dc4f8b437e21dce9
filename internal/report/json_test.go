package report_test

import (
	"path/filepath"
	"strings"
	"testing"

	"proofcell/internal/fault"
	"proofcell/internal/report"
	"proofcell/internal/report/render"
	"proofcell/internal/testing/reporttest"
)

func TestReadReturnsWhatWasWritten(t *testing.T) {
	for name, set := range map[string]render.Set{
		"one": setOf(reporttest.Filled(strings.ToValidUTF8(reporttest.Hostile, ""))), "several": setOf(reporttest.Flawed(), reporttest.Unstarted()), "an array of one": {Reports: []*report.Report{reporttest.Flawed()}, Several: true},
	} {
		written := asJSON(t, set)
		reports, err := report.Read(reporttest.Save(t, t.TempDir(), "r.json", "\ufeff"+strings.ReplaceAll(written, "\n", "\r\n")))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if set.Reports = reports; asJSON(t, set) != written {
			t.Errorf("%s changed on the way", name)
		}
	}
}

func TestReadNamesTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"PASS  npm:notes":   "--format json",
		`{"name": "notes"}`: "no schema or no verdict",
		`[null]`:            "no schema or no verdict",
		`{"schema": 1, "verdict": "pass", "findings": [{"severity": "High"}]}`: `finding 1 has the severity "High"`,
		`[]`:                               "holds no report",
		`{"schema": 2, "verdict": "pass"}`: "upgrade",
		`{"schema": 1, "verdict": "fine"}`: `verdict "fine"`,
		"{\n\"schema\": \"one\"}":          "line 2",
	} {
		if _, err := report.Read(reporttest.Save(t, t.TempDir(), "r.json", content)); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an input fault with %q", content, err, want)
		}
	}
	if _, err := report.Read(filepath.Join(t.TempDir(), "absent")); !fault.IsInput(err) {
		t.Errorf("a missing file gave %v", err)
	}
}
