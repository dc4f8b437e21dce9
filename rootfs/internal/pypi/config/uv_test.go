package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSettingsForACell(t *testing.T) {
	parse := func(text string) Table {
		table, err := ParseTable([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return table
	}
	user := parse(`resolution = "lowest"
		publish-url = "https://me:secret@a.example"
		exclude-newer-package = { a = "2025-01-01" }
		[[index]]
		url = "https://me:secret@a.example"
		publish-url = "https://me:secret@a.example"`)
	system := parse(`resolution = "highest"
		exclude-newer-package = { a = "2020-01-01", b = "2020-01-01" }
		index = [{ url = "https://b.example", default = true }]
		extra-index-url = ["https://me:secret@c.example"]`)
	merged := MergeSettings(user, system)
	merged.RedirectIndexes(func(address string) string { return strings.TrimSuffix(address, ".example")[len(address)-9:] })
	want := parse(`resolution = "lowest"
		exclude-newer-package = { a = "2025-01-01", b = "2020-01-01" }
		index = [{ url = "a" }, { url = "b", default = true }]
		extra-index-url = ["c"]`)
	if diff := cmp.Diff(want, merged); diff != "" {
		t.Error(diff)
	}
	if indexes, _ := user.Indexes(); indexes[0].Address != "https://me:secret@a.example" {
		t.Errorf("the user's own settings became %v", indexes)
	}
}

func TestSameIndex(t *testing.T) {
	for address, want := range map[string]bool{
		"https://i.example/a": true, "https://me:pw@I.example:443/a/simple/": true, "https://i.example/a/+simple": true,
		"http://i.example/a/simple": false, "https://i.example/simple": false, "https://i.example/a/b/simple": false,
		"https://i.example.b.example/a/simple": false, "https://i.example@b.example/a/simple": false,
	} {
		if got := SameIndex(address, "https://i.example/a/simple"); got != want {
			t.Errorf("%s: got %v", address, got)
		}
	}
}
