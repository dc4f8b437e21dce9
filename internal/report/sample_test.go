package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"proofcell/internal/finding"
)

// clean returns the undecided report of a server with two tools and no flaw.
func clean() *Report {
	inputs := map[finding.Class]int{finding.CommandInjection: 15, finding.SSRF: 9}
	return &Report{
		Schema:  Schema,
		Audit:   Audit{Version: "1.0.0", Rules: "1", StaticRules: "s1", Advisories: "2026-01-02", Date: time.Date(2026, 1, 3, 0, 0, 0, 0, time.UTC), FailOn: finding.High},
		Target:  Target{Ref: "npm:notes@1.0.0", Name: "notes", Version: "1.0.0", Manifest: "package.json", Digest: "sha256:" + strings.Repeat("ab", 32)},
		Sandbox: Sandbox{Backend: "gvisor", Limits: Limits{Memory: 256 << 20, CPUs: 1, Tasks: 64, Scratch: 64 << 20}},
		Server: Server{Name: "notes", Protocol: "2025-11-25", Transport: "stdio", Tools: []Tool{
			{Name: "search", Description: "Searches the notes.", InputSchema: json.RawMessage(`{"properties":{"query":{"type":"string"},"limit":{"maximum":10}},"required":["query","limit"]}`)},
			{Name: "fetch", Description: "Fetches a page."},
		}},
		Coverage: Coverage{ToolsDiscovered: 2, ToolsProbed: 2, ToolsReached: 2, Calls: 50, Tools: []Tested{
			{Name: "search", Probed: true, Reached: true, Inputs: inputs},
			{Name: "fetch", Probed: true, Reached: true, Sensitive: true, Inputs: inputs},
		}},
		Capabilities: []finding.Capability{{Kind: finding.CallsHost, Value: "api.example.com", Tools: []string{"fetch"}}},
		Dependencies: []Dependency{{"npm", "zod", "3.0.0", "MIT"}},
	}
}

func injection(parameter string) finding.Finding {
	return finding.New(finding.CommandInjection, "search", parameter, "The input made a shell start a program.", finding.Evidence{
		Phase: finding.Call, Events: []string{`started ["marker"]`},
		Exchanges: []finding.Exchange{{Method: "tools/call", Request: json.RawMessage(`{"query": "a  $(marker) && b"}`), Reply: "no match"}},
	})
}

func pattern(file string) finding.Finding {
	f := finding.New(finding.SuspiciousCode, "", file+" shell", "A shell command is built from a value.", finding.Evidence{Phase: finding.Static, File: file, Line: 7})
	f.Confidence = finding.Suspected
	return f
}

func decided(r *Report, findings ...finding.Finding) *Report {
	r.Findings = append(r.Findings, findings...)
	finding.Identify(r.Target.Name, r.Findings)
	r.Decide("", "")
	return r
}

// flawed has a confirmed, an accepted and a suspected finding.
func flawed() *Report {
	accepted := finding.New(finding.SSRF, "fetch", "url", "It connected to a private address.", finding.Evidence{Phase: finding.Call})
	accepted.Accepted = &finding.Acceptance{Reason: "A proxy filters its requests", Expires: "2027-01-31"}
	return decided(clean(), injection("query"), accepted, pattern("src/a b.js"))
}

func unstarted() *Report {
	r := clean()
	r.Server, r.Coverage, r.Capabilities = Server{Stderr: "API_KEY is not set"}, Coverage{}, nil
	r.Decide("missing-variable", "the server exited at once")
	return r
}

// crowded has more findings than any bounded format holds. The last ones are the confirmed.
func crowded() *Report {
	r := clean()
	for i := range 5200 {
		f := pattern(fmt.Sprintf("src/%d.js", i))
		if i >= 5190 {
			f = injection(fmt.Sprint("p", i))
		}
		f.ID, f.Summary = finding.ID("notes", f), strings.Repeat("a_b <\x1b ", 300)
		r.Findings = append(r.Findings, f)
	}
	r.Decide("", "")
	return r
}

// filled returns a report in which every field is set, and each plain string holds text.
func filled(text string) *Report {
	var set func(reflect.Value)
	set = func(v reflect.Value) {
		quoted, _ := json.Marshal(text)
		if known, ok := map[reflect.Type]any{
			reflect.TypeFor[json.RawMessage]():        json.RawMessage(fmt.Sprintf("{%s:%[1]s}", quoted)),
			reflect.TypeFor[time.Time]():              time.Date(2026, 1, 3, 0, 0, 0, 0, time.UTC),
			reflect.TypeFor[map[finding.Class]int]():  map[finding.Class]int{finding.SSRF: 1},
			reflect.TypeFor[Verdict]():                Fail,
			reflect.TypeFor[Cause]():                  Stopped,
			reflect.TypeFor[FileAction]():             FileCreated,
			reflect.TypeFor[finding.Class]():          finding.SuspiciousCode,
			reflect.TypeFor[finding.Severity]():       finding.High,
			reflect.TypeFor[finding.Confidence]():     finding.Confirmed,
			reflect.TypeFor[finding.Phase]():          finding.Call,
			reflect.TypeFor[finding.CapabilityKind](): finding.RunsCode,
		}[v.Type()]; ok {
			v.Set(reflect.ValueOf(known))
			return
		}
		switch v.Kind() {
		case reflect.Struct:
			for _, field := range v.Fields() {
				set(field)
			}
		case reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			set(v.Elem())
		case reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 3, 3))
			for i := range v.Len() {
				set(v.Index(i))
			}
		case reflect.Map:
			v.Set(reflect.ValueOf(map[string]string{text: text}))
		case reflect.String:
			v.SetString(text)
		case reflect.Bool:
			v.SetBool(true)
		default:
			v.Set(reflect.ValueOf(1).Convert(v.Type()))
		}
	}
	r := new(Report)
	set(reflect.ValueOf(r).Elem())
	r.Findings[0].Accepted, r.Findings[0].Class = nil, finding.Persistence
	r.Findings[1].Accepted, r.Findings[1].Confidence, r.Findings[1].Class = nil, finding.Suspected, finding.License
	r.Findings[2].Accepted.Expires, r.Risk = "2027-01-31", "high"
	finding.Identify(text, r.Findings)
	return r
}

func render(t *testing.T, format string, set Set) string {
	t.Helper()
	f, err := FormatNamed(format)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := f.Write(&out, set); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func setOf(reports ...*Report) Set { return Set{Reports: reports} }

func save(t *testing.T, dir, name, content string) string {
	t.Helper()
	file := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return file
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.3000s", want, text)
		}
	}
}
