package report

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"proofcell/internal/finding"
)

func validator(t *testing.T, schema string) func(document string) error {
	t.Helper()
	parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("urn:test:schema", parsed); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("urn:test:schema")
	if err != nil {
		t.Fatal(err)
	}
	return func(document string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
		if err != nil {
			return err
		}
		return compiled.Validate(value)
	}
}

func publishedSchema(t *testing.T) string {
	t.Helper()
	schema, err := os.ReadFile("../../docs/report.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(schema)
}

func TestReportsMeetTheSchema(t *testing.T) {
	validate := validator(t, publishedSchema(t))
	minimal, every := &Report{Schema: Schema, Audit: Audit{FailOn: finding.High}}, clean()
	minimal.Decide(Unauditable, "it is a remote server")
	for _, about := range finding.Classes() {
		every.Findings = append(every.Findings, finding.New(about.Class, "", "", "", finding.Evidence{Phase: finding.Exit}))
	}
	for name, set := range map[string]Set{"minimal": setOf(minimal), "full": setOf(filled(hostile)), "several": setOf(flawed(), unstarted(), decided(every))} {
		if err := validate(render(t, "json", set)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, edit := range [][2]string{{`"verdict": "fail"`, `"verdict": "fine"`}, {`"findings"`, `"others"`}, {`"calls": 50`, `"calls": "50"`}} {
		if validate(strings.Replace(render(t, "json", setOf(flawed())), edit[0], edit[1], 1)) == nil {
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
	r := filled("text")
	r.Findings = r.Findings[:1]
	r.Findings[0].Accepted = &finding.Acceptance{Reason: "text", Expires: "2027-01-31"}
	if err := validator(t, string(closed))(render(t, "json", setOf(r))); err != nil {
		t.Errorf("docs/report.schema.json and the Go types differ: %v", err)
	}
}
