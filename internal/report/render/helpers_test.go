package render

import (
	"bytes"
	"testing"

	"proofcell/internal/report"
	_ "proofcell/internal/testing/classes"
)

func render(t *testing.T, format string, set Set) string {
	t.Helper()
	f, err := FormatNamed(format)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := f.Write(&out, set); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func setOf(reports ...*report.Report) Set { return Set{Reports: reports} }
