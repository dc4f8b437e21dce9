package pgtest

import (
	"os"
	"strings"
	"testing"
)

func TestDataOutlivesARestart(t *testing.T) {
	s := Start(t, Options{Wrap: []string{"env"}})
	url, err := s.NewDatabase()
	if err != nil {
		t.Fatal(err)
	}
	query := func(sql string) string {
		out, err := s.tools.command(nil, "psql", "-Atc", sql, url).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", sql, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	query("CREATE TABLE kept AS SELECT 42 AS n")
	if err := s.Restart(); err != nil {
		t.Fatal(err)
	}
	if got := query("SELECT n FROM kept"); got != "42" {
		t.Errorf("after the restart the table holds %q", got)
	}
	if err := s.Stop(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(s.dir); !os.IsNotExist(err) {
		t.Errorf("the server's folder is still there: %v", err)
	}
}
