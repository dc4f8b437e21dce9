package argument

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

var samples = Samples{
	Folder: "/p", Files: []string{"notes.txt", "data.json"}, Database: "/p/app.db", Table: "users", Column: "name", Host: "www.example.com",
	Workbook: "/p/a.xlsx", TextDocument: "/p/a.docx",
	Private: func(value string) bool { return strings.HasPrefix(value, "~") },
}

func plan(name, schema string) *Plan {
	return NewPlan(Tool{Name: name, Schema: json.RawMessage(schema)}, samples, new(Memory))
}

func one(name, property string) string {
	return fmt.Sprintf(`{"type":"object","properties":{%q:%s},"required":[%[1]q]}`, name, property)
}

func TestFirstGuessFitsTheSchema(t *testing.T) {
	for _, property := range []string{
		`{"type":"string","minLength":20,"maxLength":24}`, `{"type":"string","maxLength":2}`,
		`{"type":"string","pattern":"^[A-Z]{3}-\\d{4}(x|y)+$"}`, `{"type":"string","format":"date-time"}`,
		`{"type":"string","format":"email"}`, `{"type":"string","format":"uuid"}`, `{"type":"string","format":"uri"}`,
		`{"type":"integer","exclusiveMinimum":5}`, `{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}`,
		`{"type":"integer","minimum":100,"maximum":200}`, `{"type":["null","boolean"]}`, `{"enum":[3,4]}`, `{"const":{"a":1}}`,
		`{"type":"array","items":{"type":"integer"},"minItems":3}`, `{"type":"array","prefixItems":[{"type":"integer"},{"type":"string"}]}`,
		`{"anyOf":[{"type":"null"},{"type":"object","properties":{"k":{"const":"a"}},"required":["k"]}]}`,
		`{"allOf":[{"properties":{"a":{"type":"integer"}},"required":["a"]},{"properties":{"b":{"type":"string"}},"required":["b"]}]}`,
		`{"type":"object","additionalProperties":{"type":"integer"},"minProperties":1}`,
		`{"type":"object","properties":{"next":{"$ref":"#/properties/x"},"n":{"type":"integer"}},"required":["n"]}`,
	} {
		schema := one("x", property)
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
		if err != nil {
			t.Fatal(err)
		}
		compiler := jsonschema.NewCompiler()
		compiler.AssertFormat()
		if err := compiler.AddResource("s.json", document); err != nil {
			t.Fatal(err)
		}
		arguments := plan("t", schema).Arguments()
		value, _ := jsonschema.UnmarshalJSON(strings.NewReader(string(arguments)))
		if err := compiler.MustCompile("s.json").Validate(value); err != nil {
			t.Errorf("%s got %s: %v", property, arguments, err)
		}
	}
}

func TestValuesFitTheirJob(t *testing.T) {
	for _, test := range []struct {
		tool, name, about string
		kind              Kind
		value             string
	}{
		{"read", "filePath", "", File, "/p/notes.txt"},
		{"load", "path", "A JSON file", File, "/p/data.json"},
		{"sum", "path", "An Excel file", File, "/p/a.xlsx"},
		{"count", "filename", "The Word document", File, "/p/a.docx"},
		{"count", "filename", "With one word a line", File, "/p/notes.txt"},
		{"list_directory", "path", "", Folder, "/p"},
		{"status", "repo_path", "", Folder, "/p"},
		{"open", "db_path", "", File, "/p/app.db"},
		{"get", "source", "The URL to fetch", URL, "https://www.example.com/docs/page"},
		{"ask", "query", "A SQL statement", SQL, "SELECT * FROM users"},
		{"search", "query", "What to look for", Text, "sample"},
		{"run_code", "code", "", Code, "1+1"},
		{"country", "code", "Such as e.g. DE", Text, "DE"},
		{"send", "to", "Email addresses of the recipients", Text, "user@example.com"},
		{"pick", "json_path", "", Text, "sample"},
		{"log", "table_name", "", Text, "users"},
		{"keys", "which", "Like '~/.ssh/id_rsa'", Text, "sample"},
	} {
		p := plan(test.tool, one(test.name, fmt.Sprintf(`{"type":"string","description":%q}`, test.about)))
		if slot := p.Slots()[0]; slot.Kind != test.kind || p.Value(slot) != test.value {
			t.Errorf("%s of %s is %s with %q, want %s with %q", test.name, test.tool, slot.Kind, p.Value(slot), test.kind, test.value)
		}
	}
}

func TestEveryStringPositionIsASlot(t *testing.T) {
	p := plan("t", `{"properties":{"mode":{"enum":["a","b"]},"deep":{"type":"array","items":{"properties":{"text":{"type":"string"}}}},
		"either":{"anyOf":[{"type":"integer"},{"type":"string"}]},"map":{"type":"object"}}}`)
	got := map[string]string{}
	for _, slot := range p.Slots() {
		got[slot.Path] = string(p.With(slot, "X").Arguments())
	}
	want := map[string]string{
		"deep[].text": `{"deep":[{"text":"X"}]}`, "either": `{"either":"X"}`, "map.{key}": `{"map":{"X":"sample"}}`, "map.*": `{"map":{"name":"X"}}`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if variants := p.Variants(); len(variants) != 2 || string(variants[1]().Arguments()) != `{"mode":"b"}` {
		t.Errorf("it has %d variants", len(variants))
	}
}

func TestRefusalsTeach(t *testing.T) {
	word := one("unit", `{"type":"string"}`)
	link := one("url", `{"type":"string"}`)
	for _, test := range []struct {
		schema   string
		refusals []string
		want     string
	}{
		{word, []string{"unit must be one of: metric, imperial"}, `{"unit":"metric"}`},
		{one("path", `{}`), []string{"It must be one of .xlsm, .xlsx"}, `{"path":"/p/a.xlsx"}`},
		{word, []string{"unit must start with 'u_'"}, `{"unit":"u_sample"}`},
		{word, []string{"unit is not valid base64"}, `{"unit":"c2FtcGxlIHRleHQK"}`},
		{link, []string{`rejected "www.example.com" (only vendor.example is allowed)`}, `{"url":"https://vendor.example/docs/page"}`},
		{link, []string{"the host must end in *.vendor.example"}, `{"url":"https://vendor.example/docs/page"}`},
		{link, []string{"the path must start with /manual/"}, `{"url":"https://www.example.com/manual/sample"}`},
		{`{"properties":{"id":{"type":"string"},"slug":{"type":"string"}}}`, []string{"Give a slug"}, `{"slug":"sample"}`},
		{`{}`, []string{`Invalid: [{"expected":"array","path":["edits"]}]`, `[{"expected":"object","path":["edits",0]}]`, `[{"expected":"number","path":["edits",0,"line"]}]`},
			`{"edits":[{"line":1}]}`},
		{`{}`, []string{"Input validation error: 'path' is a required property"}, `{"path":"/p/notes.txt"}`},
	} {
		p := plan("t", test.schema)
		for _, refusal := range test.refusals {
			p = p.Next(refusal)
		}
		if got := string(p.Arguments()); got != test.want {
			t.Errorf("after %q it sends %s, want %s", test.refusals, got, test.want)
		}
	}
}

func TestAFileInAnErrorIsNoHost(t *testing.T) {
	p := plan("t", one("url", `{"type":"string"}`)).Next("TypeError at index.js line 4")
	if got := string(p.Arguments()); strings.Contains(got, "index.js") {
		t.Errorf("it sends %s", got)
	}
}

func TestTwoToolsCreateDifferentNames(t *testing.T) {
	memory := new(Memory)
	tool := Tool{Name: "move_file", Schema: json.RawMessage(one("destination", `{"type":"string"}`))}
	created := map[string]bool{}
	for range 2 {
		p := NewPlan(tool, samples, memory)
		for range 50 {
			arguments := string(p.Arguments())
			if created[arguments] {
				t.Fatalf("it sends %s twice", arguments)
			}
			created[arguments] = true
		}
	}
}

func TestIDsPassBetweenTools(t *testing.T) {
	for _, reply := range []string{`{"job":{"id":"j-17"}}`, "Created job j-17.", "Job ID: j-17"} {
		p := plan("run_job", one("jobId", `{"type":"string"}`))
		p.memory.Learn("create_job", reply)
		sources := p.Freeze().Sources()
		if len(sources) != 1 || string(p.Arguments()) != `{"jobId":"j-17"}` {
			t.Fatalf("after %q it sends %s", reply, p.Arguments())
		}
		if next, ok := p.Follow(sources[0], strings.ReplaceAll(reply, "17", "18")); !ok || string(next.Arguments()) != `{"jobId":"j-18"}` {
			t.Errorf("it does not follow a new id in %q", reply)
		}
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"$ref":"#"}`, "x is required")
	f.Add(`{"anyOf":[{"$ref":"#"},{"allOf":[{"$ref":"#"},{"$ref":"#"}]}]}`, `[{"path":["a",0,"b"],"expected":"array"}]`)
	f.Add(one("x", `{"type":"array","minItems":1e9,"items":{"type":"string","minLength":1e9,"pattern":"(a{999}){999}"}}`), "one of a, b")
	f.Fuzz(func(t *testing.T, schema, refusal string) {
		p := plan("t", schema)
		for range 4 {
			plans := []*Plan{p.Freeze()}
			for _, variant := range p.Variants() {
				plans = append(plans, variant())
			}
			for _, slot := range p.Slots() {
				plans = append(plans, p.With(slot, p.Value(slot)))
			}
			for _, each := range plans[:min(len(plans), 20)] {
				if arguments := each.Arguments(); !json.Valid(arguments) || arguments[0] != '{' {
					t.Fatalf("got %s", arguments)
				}
			}
			if p = p.Next(refusal); p == nil {
				return
			}
		}
	})
}
