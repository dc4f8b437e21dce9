package attest

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	_ "proofcell/internal/testing/classes"
)

const (
	day     = 24 * time.Hour
	archive = "the bytes of a package"
)

var today = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testing.TB, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

// newKey returns a key, and the start of its two files' names.
func newKey(t testing.TB) (*PrivateKey, string) {
	prefix := filepath.Join(t.TempDir(), "auditor")
	key, err := CreateKeys(prefix+".key", prefix+".pub")
	check(t, err)
	return key, prefix
}

func trusting(keys ...*PrivateKey) Requirements {
	var want Requirements
	for _, key := range keys {
		want.Keys = append(want.Keys, key.Public())
	}
	return want
}

// sample returns a report whose verdict follows from the findings.
func sample(findings ...finding.Finding) *report.Report {
	r := &report.Report{
		Schema: report.Schema,
		Audit: report.Audit{
			Version: "v1.2.3", Rules: "rules-7", StaticRules: "static-8", Advisories: "2026-02-27", Policy: digestOf([]byte("policy")),
			Date: today.Add(-time.Minute), Seed: 1<<63 + 1, FailOn: finding.High, TimeoutMS: 300_000,
		},
		Target: report.Target{
			Ref: "npm:notes@1.0.0", Name: "notes", Version: "1.0.0", Digest: digestOf([]byte(archive)),
			Parts: []report.Part{
				{Name: "base", Mount: "/", Digest: digestOf([]byte("base"))},
				{Name: "app", Mount: "/app", Digest: digestOf([]byte("app"))},
			},
		},
		Sandbox:      report.Sandbox{Backend: report.GVisor, Limits: report.Limits{Memory: 256 << 20, CPUs: 1, Tasks: 64, Scratch: 64 << 20}},
		Dependencies: []report.Dependency{{Ecosystem: "npm", Name: "@scope/leaf", Version: "2.0.1", License: "MIT"}},
		Findings:     findings,
	}
	r.Server.Instructions = "invalid \xff and invisible \u200b text"
	r.Server.Launch = report.Launch{Argv: []string{"/usr/bin/node", "server.js"}, Dir: "/app"}
	r.Coverage = report.Coverage{
		ToolsDiscovered: 1, ToolsProbed: 1, ToolsReached: 1, Calls: 42,
		Tools: []report.Tested{{Name: "read", Probed: true, Reached: true}},
	}
	finding.Identify(r.Target.Name, r.Findings)
	r.Decide("", "")
	return r
}

func flaw() finding.Finding {
	return finding.New(finding.CommandInjection, "read", "path", "A marker ran.", finding.Evidence{})
}

func mustIssue(t testing.TB, r *report.Report, key *PrivateKey) *Issued {
	t.Helper()
	issued, err := Issue(r, key, today, 90*day)
	check(t, err)
	return issued
}

func mustParse(t testing.TB, data []byte) *Certificate {
	t.Helper()
	c, err := Parse(data)
	check(t, err)
	return c
}

func encoded(t testing.TB, e *envelope) []byte {
	var b bytes.Buffer
	check(t, e.encode(&b))
	return b.Bytes()
}

// edited returns a certificate with its envelope changed, and not signed again.
func edited(t testing.TB, data []byte, edit func(*dsse.Envelope)) []byte {
	var raw dsse.Envelope
	check(t, json.Unmarshal(data, &raw))
	edit(&raw)
	data, err := json.Marshal(raw)
	check(t, err)
	return data
}

// forged returns a certificate with some of its payload replaced, and its old signatures.
func forged(t testing.TB, data []byte, from, to string) *envelope {
	t.Helper()
	genuine := mustParse(t, data).envelope
	if !bytes.Contains(genuine.payload, []byte(from)) {
		t.Fatalf("the payload has no %s", from)
	}
	e := newEnvelope(bytes.Replace(genuine.payload, []byte(from), []byte(to), 1))
	e.signatures = genuine.signatures
	return e
}

func verify(data []byte, want Requirements, now time.Time) (*Authentic, error) {
	c, err := Parse(data)
	if err != nil {
		return nil, err
	}
	return c.Verify(want, now)
}

// causeOf returns "" for no error.
func causeOf(t testing.TB, err error) Cause {
	t.Helper()
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Cause
	}
	check(t, err)
	return ""
}
