package batch

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"testing"

	"proofcell/cmd/internal/worker"
	"proofcell/internal/catalogue"
	"proofcell/internal/fault"
	"proofcell/internal/report"
)

func TestNoCellIsAFormula(t *testing.T) {
	cells := []string{"=1+1", " +1", "-1", "@scope/name", "\t=1", "＝1", `a;=1;"@b`, "a\n=1", "9.5", "a-b"}
	want := []string{"'=1+1", "' +1", "'-1", "'@scope/name", `\t=1`, "'＝1", `a;'=1;'"@b`, `a\n=1`, "9.5", "a-b"}
	got, err := csv.NewReader(strings.NewReader(string(spreadsheet([][]string{cells})))).Read()
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFilesHavePlainDistinctNamesInALockedFolder(t *testing.T) {
	dir := t.TempDir()
	out, err := openFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer out.close()
	if _, err := openFolder(dir); !fault.IsInput(err) {
		t.Errorf("a second batch into the folder gives %v", err)
	}
	seen, plain := map[string]bool{}, regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,120}\.json$`)
	for _, spec := range []catalogue.Spec{
		{Target: "npm:a"}, {Target: "npm:A"}, {Target: "npm:a"}, {Target: "npm:a", Args: []string{"b"}},
		{Entry: "../../.ssh/config"}, {Entry: "\x1b名"}, {Entry: strings.Repeat("long", 100)},
	} {
		name := out.name(worker.Item{Spec: spec})
		if seen[name] || !plain.MatchString(name) {
			t.Errorf("%+v is written to %q", spec, name)
		}
		seen[name] = true
	}
}

func TestCodeThatCouldNotBeHadIsNoStartFailure(t *testing.T) {
	summary := Summary{Rows: []Row{{Cause: report.OtherArtifact}, {Cause: "missing-variable"}}}
	var text strings.Builder
	err := summary.WriteText(&text)
	if want := "Start failures | 1 missing-variable\nOther causes   | 1 other-artifact\n"; text.String() != want || err != nil {
		t.Errorf("the summary is %q: %v", text.String(), err)
	}
}
