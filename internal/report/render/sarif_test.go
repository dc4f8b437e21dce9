package render

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/testing/reporttest"
)

// officialSchema returns the OASIS schema that go-sarif carries. Its own Validate sees only what its types kept of a file.
func officialSchema(t *testing.T) string {
	t.Helper()
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif").Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	if err != nil {
		t.Fatal(err)
	}
	schema := strings.Split(string(source), "`")[1]
	reporttest.Contains(t, schema, sarifSchema)
	return schema
}

func runOf(t *testing.T, out string) *sarif.Run {
	t.Helper()
	var log sarif.Report
	if err := json.Unmarshal([]byte(out), &log); err != nil || len(log.Runs) != 1 {
		t.Fatalf("got %d runs: %v", len(log.Runs), err)
	}
	return log.Runs[0]
}

func TestSARIFMeetsTheSchemaAndGitHubsRules(t *testing.T) {
	validate, dir := reporttest.Validator(t, officialSchema(t)), t.TempDir()
	reporttest.Save(t, dir, "README.md", "")
	every := reporttest.Clean()
	for _, about := range finding.Classes() {
		if report.Meaning(about.Class) == report.Meaning("") {
			t.Errorf("%s has no description", about.Class)
		}
		for _, severity := range finding.Severities() {
			f := finding.New(about.Class, "search", string(severity), "It was seen.", finding.Evidence{})
			f.Severity = severity
			every.Findings = append(every.Findings, f)
		}
	}
	for name, reports := range map[string][]*report.Report{
		"none": nil, "clean": {reporttest.Decided(reporttest.Clean())}, "several": {reporttest.Flawed(), reporttest.Unstarted()}, "hostile": {reporttest.Filled(reporttest.Hostile)}, "crowded": {reporttest.Crowded()}, "every class": {reporttest.Decided(every)},
	} {
		t.Run(name, func(t *testing.T) {
			out := render(t, "sarif", Set{Reports: reports, Dir: dir})
			if err := validate(out); err != nil {
				t.Fatal(err)
			}
			run := runOf(t, out)
			if len(run.Results) > 5000 || len(out) > 10<<20 {
				t.Errorf("%d results in %d bytes", len(run.Results), len(out))
			}
			rules := run.Tool.Driver.Rules
			if strings.Count(out, `"suppressions": [`) != len(run.Results) || run.ColumnKind == nil {
				t.Error("a result has no list of suppressions, or the run no columnKind")
			}
			if graded := strings.Count(out, `"security-severity":`) + strings.Count(out, `"problem.severity":`); graded != len(rules) {
				t.Errorf("%d rules have %d severities", len(rules), graded)
			}
			for _, rule := range rules {
				if strings.EqualFold(*rule.ID, *rule.Name) {
					t.Errorf("the name of %s is its id", *rule.ID)
				}
				for _, text := range []string{*rule.ShortDescription.Text, *rule.FullDescription.Text, *rule.Help.Text} {
					if text == "" || len(text) > 1024 {
						t.Errorf("%s has the text %q", *rule.ID, text)
					}
				}
			}
			fingerprints := map[string]bool{"": true}
			link := regexp.MustCompile(`(^|[^\\])(\\\\)*\[`)
			for _, result := range run.Results {
				fingerprint, place := result.PartialFingerprints["primaryLocationLineHash"], result.Locations[0].PhysicalLocation
				if fingerprints[fingerprint] || *rules[result.RuleIndex].ID != *result.RuleID || *place.ArtifactLocation.URI != "README.md" || *place.Region.StartLine != 1 {
					t.Fatalf("%s lacks a fingerprint of its own, its rule or its place", *result.Message.Text)
				}
				if fingerprints[fingerprint] = true; *result.Message.Text == "" || link.MatchString(*result.Message.Text) {
					t.Fatalf("the message is empty or can hold a link: %q", *result.Message.Text)
				}
			}
		})
	}
}

func TestSARIFResults(t *testing.T) {
	var log sarifLog
	if err := json.Unmarshal([]byte(render(t, "sarif", setOf(reporttest.Flawed(), reporttest.Unstarted()))), &log); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range log.Runs[0].Results {
		got = append(got, fmt.Sprint(r.RuleID, " ", r.Level, " ", strconv.Quote(log.Runs[0].Tool.Driver.Rules[r.RuleIndex].Properties.Severity), r.Suppressions))
	}
	want := `command-injection error "9.5"[]
inconclusive error ""[]
ssrf/accepted note ""[{external accepted Accepted until 2027-01-31: A proxy filters its requests}]
suspicious-code/suspected note "2.0"[]`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
	run := runOf(t, render(t, "sarif", setOf(reporttest.Crowded())))
	reporttest.Contains(t, *run.Results[0].RuleID+*run.Invocations[0].ToolExecutionNotifications[0].Message.Text, "command-injection", "200 results")
}

func TestSARIFLocations(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "repo")
	for _, name := range []string{"README.md", "policy.yaml", "server/package.json", "server/src/a b.js", "server.tgz", "../package.json"} {
		reporttest.Save(t, dir, name, "")
	}
	config := reporttest.Save(t, dir, ".mcp.json", "{\"mcpServers\": {\n\"other\": {\"args\": [\"notes\"]},\n\"notes\": {}}}")
	if err := os.Symlink(outside, filepath.Join(dir, "server/link")); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ ref, config, anchor, file, want string }{
		{"./server", "", "", "src/a b.js", "server/src/a%20b.js:7"},
		{filepath.Join(dir, "server"), config, "", "src/a b.js", "server/src/a%20b.js:7"},
		{".", "", "", "server/package.json", "server/package.json:7"},
		{"server", "", "", "dist/built.js", "server/package.json:1"},
		{"server", "", "", "../policy.yaml", "server/package.json:1"},
		{"server", "", "", "link/package.json", "server/package.json:1"},
		{"server.tgz", "", "", "index.js", "server.tgz:1"},
		{"npm:notes", config, "policy.yaml", "README.md", ".mcp.json:3"},
		{"npm:notes", "", "policy.yaml", "README.md", "policy.yaml:1"},
		{outside, "", "../package.json", "package.json", "README.md:1"},
	} {
		r := reporttest.Decided(reporttest.Clean(), reporttest.Pattern(test.file))
		r.Target.Ref, r.Target.Config, r.Target.Entry = test.ref, test.config, "notes"
		place := runOf(t, render(t, "sarif", Set{Reports: []*report.Report{r}, Dir: dir, Anchor: test.anchor})).Results[0].Locations[0].PhysicalLocation
		if got := fmt.Sprintf("%s:%d", *place.ArtifactLocation.URI, *place.Region.StartLine); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
