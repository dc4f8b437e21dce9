package report_test

import (
	"strings"
	"testing"

	"proofcell/internal/report"
	"proofcell/internal/report/render"
	_ "proofcell/internal/testing/classes"
)

func asJSON(t *testing.T, set render.Set) string {
	t.Helper()
	format, err := render.FormatNamed("json")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := format.Write(&out, set); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func setOf(reports ...*report.Report) render.Set { return render.Set{Reports: reports} }
