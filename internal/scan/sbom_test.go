package scan

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func cycloneSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	const base = "http://cyclonedx.org/schema/"
	compiler := jsonschema.NewCompiler()
	for _, name := range []string{"bom-1.6.schema.json", "spdx.schema.json", "jsf-0.82.schema.json"} {
		packed, err := os.ReadFile("testdata/cyclonedx/" + name + ".gz")
		if err != nil {
			t.Fatal(err)
		}
		content, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			t.Fatal(err)
		}
		document, err := jsonschema.UnmarshalJSON(content)
		if err := errors.Join(err, compiler.AddResource(base+name, document)); err != nil {
			t.Fatal(err)
		}
	}
	return compiler.MustCompile(base + "bom-1.6.schema.json")
}

func TestSBOM(t *testing.T) {
	schema := cycloneSchema(t)
	for want, in := range map[string]Input{
		`{"ref":"pkg:npm/web@1.0.0","dependsOn":["pkg:npm/util@1.0.0"]}`: npmTarget(),
		`"components":[]`:          {Own: ".", Files: filesOf("a", "")},
		`"aggregate":"incomplete"`: {Own: ".", Files: filesOf("node_modules/<a \x1b>/package.json", "{")},
	} {
		var first, second bytes.Buffer
		if err := errors.Join(run(t, in).WriteSBOM(&first), run(t, in).WriteSBOM(&second)); err != nil {
			t.Fatal(err)
		}
		if first.String() != second.String() || !strings.Contains(strings.Join(strings.Fields(first.String()), ""), want) {
			t.Errorf("it differs between runs, or lacks %s:\n%s", want, &first)
		}
		document, err := jsonschema.UnmarshalJSON(&first)
		if err := errors.Join(err, schema.Validate(document)); err != nil {
			t.Error(err)
		}
	}
}
