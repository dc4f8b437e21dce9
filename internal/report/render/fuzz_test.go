package render

import (
	"bytes"
	"slices"
	"testing"

	"proofcell/internal/fault"
	"proofcell/internal/report"
	"proofcell/internal/testing/reporttest"
)

// A file that is taken for reports can be shown inertly and compared, and is written so that it reads back the same.
func FuzzRead(f *testing.F) {
	for _, reports := range [][]*report.Report{{reporttest.Flawed()}, {reporttest.Unstarted(), reporttest.Clean()}, {reporttest.Filled("evil\x1b")}} {
		var seed bytes.Buffer
		if err := writeJSON(&seed, setOf(reports...)); err != nil {
			f.Fatal(err)
		}
		f.Add(seed.String())
	}
	f.Add(`{"schema":1,"verdict":"fail","findings":[{"severity":"high","confidence":"confirmed"}],} // bare`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		reports, err := report.Read(reporttest.Save(t, dir, "r.json", content))
		if err != nil {
			if !fault.IsInput(err) {
				t.Errorf("%v is no input fault", err)
			}
			return
		}
		// SARIF reads the files that a report names, and is never written from a stored one.
		for _, format := range slices.DeleteFunc(FormatNames(), func(name string) bool { return name == "sarif" }) {
			checkHarmless(t, format, render(t, format, setOf(reports...)))
		}
		checkHarmless(t, "the diff", diffText(t, report.Compare([]*report.Report{reporttest.Flawed()}, reports)))
		written := render(t, "json", setOf(reports...))
		if again, err := report.Read(reporttest.Save(t, dir, "r.json", written)); err != nil || render(t, "json", setOf(again...)) != written {
			t.Errorf("it does not read back the same: %v", err)
		}
	})
}
