package loadable

import (
	"io/fs"
	"testing"
	"testing/fstest"
)

// Node loads a file named "tools" in the place of tools.js, so no script may pass for a text report.
func TestNoScriptPassesForATextReport(t *testing.T) {
	for line, want := range map[string]bool{
		"PASS  .  (score 10/10, risk low, 1.5 s)":                              true,
		"FAIL  ../my server  (score 0/10, risk critical, 12 s)":                true,
		"PASS  /home/me/server  (score 9.5/10, risk low, 2 s)":                 true,
		"PASS  in-memory (./server)  (score 10/10, risk low, 2 s)":             true,
		"PASS  pypi:a[cli]@1.0  (score 10/10, risk low, 2 s)":                  true,
		"INCONCLUSIVE  git+https://git.example/a  (no score, risk unknown, 2)": true,

		"PASS  //  (no score, risk unknown, 1 s)":            false,
		"PASS  .a //  (no score, risk unknown, 1 s)":         false,
		"PASS  .a <!--  (no score, risk unknown, 1 s)":       false,
		"PASS  in {} //  (no score, risk unknown, 1 s)":      false,
		"PASS  /('  (no score, risk unknown, 1 s')":          false,
		"PASS  /(/a  (no score, risk unknown, 1 s)/)":        false,
		"PASS  instanceof Map //  (no score, risk low, 1 s)": false,
	} {
		files := fstest.MapFS{"tools": {Data: []byte(line + "\nfunction PASS() {}\n")}}
		info, err := fs.Stat(files, "tools")
		if err != nil {
			t.Fatal(err)
		}
		if got := IsOutput(files, "tools", info); got != want {
			t.Errorf("%q counts as a report: %v, want %v", line, got, want)
		}
	}
}
