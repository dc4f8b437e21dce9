package repair

import (
	"path"
	"slices"
	"strings"
	"testing"
)

// Whatever a server prints and its README says, the search ends, and each recipe is one that can be launched.
func FuzzSearch(f *testing.F) {
	f.Add("Missing ACME_TOKEN and GIVEN_KEY\nError: keys not found. Place keys.json in ~/.acme", `"ACME_TOKEN": "xoxb-your-token"`)
	f.Add("usage: x [-h] --db-path P <dir>\nx: error: the following arguments are required: --db-path\nCommands:\n  stdio  Start", "  --transport <t>  http or stdio")
	f.Add("requires Node.js >= 22: heap out of memory; can't start new thread", `"args": ["-y", "@scope/tool", "--org", "<your-org>", "/path/to/files"]`)
	f.Fuzz(func(t *testing.T, output, readme string) {
		known := facts
		known.Readme, known.Env = readme, []string{"GIVEN_KEY"}
		search := New(known, func(Recipe) string { return readme })
		for r, more, tries := (Recipe{}), true, 1; more; tries++ {
			_, replaced := r.Env["GIVEN_KEY"]
			if tries > MaxTries || r.Memory > MaxMemory || r.Tasks > maxTasks || replaced {
				t.Fatalf("try %d is %+v", tries, r)
			}
			words := slices.Concat(r.Before, r.After)
			for name, value := range r.Env {
				if words = append(words, name, value); name == "" || strings.Contains(name, "=") {
					t.Errorf("it sets the variable %q", name)
				}
			}
			for name := range r.Files {
				if words = append(words, name); !path.IsAbs(name) {
					t.Errorf("it plants the file %q", name)
				}
			}
			if strings.Contains(strings.Join(words, ""), "\x00") {
				t.Errorf("no program can be given %q", words)
			}
			r, more = search.Next(r, failed(output))
		}
	})
}
