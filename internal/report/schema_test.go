package report_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/report/render"
	"proofcell/internal/testing/reporttest"
)

func publishedSchema(t *testing.T) string {
	t.Helper()
	schema, err := os.ReadFile("../../docs/report.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(schema)
}

func TestReportsMeetTheSchema(t *testing.T) {
	validate := reporttest.Validator(t, publishedSchema(t))
	minimal, every := &report.Report{Schema: report.Schema, Audit: report.Audit{FailOn: finding.High}}, reporttest.Clean()
	minimal.Decide(report.Unauditable, "it is a remote server")
	for _, about := range finding.Classes() {
		every.Findings = append(every.Findings, finding.New(about.Class, "", "", "", finding.Evidence{Phase: finding.Exit}))
	}
	for name, set := range map[string]render.Set{"minimal": setOf(minimal), "full": setOf(reporttest.Filled(reporttest.Hostile)), "several": setOf(reporttest.Flawed(), reporttest.Unstarted(), reporttest.Decided(every))} {
		if err := validate(asJSON(t, set)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, edit := range [][2]string{{`"verdict": "fail"`, `"verdict": "fine"`}, {`"findings"`, `"others"`}, {`"calls": 50`, `"calls": "50"`}} {
		if validate(strings.Replace(asJSON(t, setOf(reporttest.Flawed())), edit[0], edit[1], 1)) == nil {
			t.Errorf("%s is taken in place of %s", edit[1], edit[0])
		}
	}
}

// The published schema allows fields that come later. Closed, it must fit a full report exactly.
func TestSchemaHasEveryField(t *testing.T) {
	var schema map[string]any
	if err := json.Unmarshal([]byte(publishedSchema(t)), &schema); err != nil {
		t.Fatal(err)
	}
	for _, definition := range schema["$defs"].(map[string]any) {
		object := definition.(map[string]any)
		if properties, ok := object["properties"].(map[string]any); ok {
			object["additionalProperties"], object["minProperties"] = false, len(properties)
		}
	}
	closed, err := json.Marshal(schema)
	if err != nil {
		t.Fatal(err)
	}
	r := reporttest.Filled("text")
	r.Findings = r.Findings[:1]
	r.Findings[0].Accepted = &finding.Acceptance{Reason: "text", Expires: "2027-01-31"}
	if err := reporttest.Validator(t, string(closed))(asJSON(t, setOf(r))); err != nil {
		t.Errorf("docs/report.schema.json and the Go types differ: %v", err)
	}
}
