package batch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOnlyTheReportsOfRowsThatAreGoneAreRemoved(t *testing.T) {
	out, err := openFolder(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer out.close()
	put := func(name, content string) {
		if err := out.put(name, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	claim := func(rows []Row) map[string]bool {
		claimed, err := out.claim(rows)
		if err != nil {
			t.Fatal(err)
		}
		return claimed
	}
	const kept, old, killed, usersOwn = "kept-0000000a.json", "old-0000000b.json", "killed-0000000c.json", "notes-20260101.json"
	// The folder has a summary and no manifest. The next run is killed before it writes a summary.
	put(summaryFile, "line,report\n1,"+kept+"\n2,"+old+"\n3,own.json\n")
	claim([]Row{{file: kept}, {file: killed}})
	for _, name := range []string{kept, old, killed, usersOwn, "own.json"} {
		for _, path := range []string{name, "sboms/" + name, "certificates/" + name, "certificates/" + name + ".provenance"} {
			put(path, "{}")
		}
	}

	rows := []Row{{file: kept}, {Status: BadRow}}
	if removed, err := out.removeStale(claim(rows), rows); removed != 2 || err != nil {
		t.Errorf("%d reports were removed: %v", removed, err)
	}
	for _, pattern := range []string{"*.json", "sboms/*", "certificates/*.json", "certificates/*.provenance"} {
		files, _ := filepath.Glob(filepath.Join(out.path, pattern))
		for i, file := range files {
			files[i] = strings.TrimSuffix(filepath.Base(file), ".provenance")
		}
		if !slices.Equal(files, []string{kept, usersOwn, "own.json"}) {
			t.Errorf("%s are %q", pattern, files)
		}
	}
	if manifest, err := os.ReadFile(filepath.Join(out.path, manifestFile)); string(manifest) != kept {
		t.Errorf("the manifest is %q: %v", manifest, err)
	}
}
