package report_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/testing/reporttest"
)

// holders lists the fields of a report whose text holds a word.
func holders(t *testing.T, r *report.Report, word string) string {
	t.Helper()
	found := map[string]bool{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, field := range v {
				walk(path+"."+key, field)
			}
		case []any:
			for _, item := range v {
				walk(path, item)
			}
		case string:
			if strings.Contains(v, word) {
				found[path[1:]] = true
			}
		}
	}
	var document any
	if err := json.Unmarshal([]byte(asJSON(t, setOf(r))), &document); err != nil {
		t.Fatal(err)
	}
	walk("", document)
	return strings.Join(slices.Sorted(maps.Keys(found)), " ")
}

func TestWithheldKeepsOnlyWhatIsPublic(t *testing.T) {
	const identity = `audit\.\S+|dependencies\.\S+|sandbox\.(backend|live|network)|server\.(name|version|protocol|transport)|coverage\.layers_not_run\.layer|` +
		`target\.(ref|digest|name|version|ecosystem|runtime|entry|integrity|provenance|trusted_root|parts\.\S+|built_by\.\S+)`
	private := func(r *report.Report) string {
		return strings.Join(slices.DeleteFunc(strings.Fields(holders(t, r.Withheld(), "marker")), regexp.MustCompile("^("+identity+")$").MatchString), " ")
	}
	r := reporttest.Filled("marker")
	before := asJSON(t, setOf(r))
	for _, verdict := range []report.Verdict{report.Pass, report.Inconclusive, report.Fail} {
		r.Verdict = verdict
		if left := private(r); left != "" {
			t.Errorf("a withheld %s has %s", verdict, left)
		}
	}
	w := r.Withheld()
	if len(w.Findings) != 3 || w.Findings[0].ID == r.Findings[0].ID || w.Findings[0].Severity != r.Findings[0].Severity || !report.IsWithheld(w.Reason) || report.IsWithheld(r.Reason) {
		t.Errorf("got %q with %+v", w.Reason, w.Findings)
	}
	if asJSON(t, setOf(r)) != before {
		t.Error("the report itself was changed")
	}
	for _, r := range []*report.Report{r, reporttest.Flawed(), reporttest.Unstarted()} {
		if err := reporttest.Validator(t, publishedSchema(t))(asJSON(t, setOf(r.Withheld()))); err != nil {
			t.Error(err)
		}
	}
	for i := range r.Findings {
		r.Findings[i].Evidence.Phase = finding.Static
	}
	if got, want := private(r), "capabilities.tools capabilities.value coverage.stand_ins coverage.tools.name coverage.unreached"; got != want {
		t.Errorf("with no finding at run time it has %s, want %s", got, want)
	}
}
