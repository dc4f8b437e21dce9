package report

import (
	"bytes"
	"slices"
	"testing"

	"proofcell/internal/fault"
)

// A file that is taken for reports can be shown inertly and compared, and is written so that it reads back the same.
func FuzzRead(f *testing.F) {
	for _, reports := range [][]*Report{{flawed()}, {unstarted(), clean()}, {filled("evil\x1b")}} {
		var seed bytes.Buffer
		if err := writeJSON(&seed, setOf(reports...)); err != nil {
			f.Fatal(err)
		}
		f.Add(seed.String())
	}
	f.Add(`{"schema":1,"verdict":"fail","findings":[{"severity":"high","confidence":"confirmed"}],} // bare`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		reports, err := Read(save(t, dir, "r.json", content))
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
		checkHarmless(t, "the diff", diffText(t, Compare([]*Report{flawed()}, reports)))
		written := render(t, "json", setOf(reports...))
		if again, err := Read(save(t, dir, "r.json", written)); err != nil || render(t, "json", setOf(again...)) != written {
			t.Errorf("it does not read back the same: %v", err)
		}
	})
}
