// Package compat checks that what earlier versions wrote can still be opened.
//
// Each folder of testdata was written by one version, and never changes.
package compat

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"proofcell/internal/attest"
	"proofcell/internal/report"
	"proofcell/internal/report/render"
	_ "proofcell/internal/testing/classes"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// A sample is the folder of one version's files.
type sample string

func eachSample(t *testing.T, test func(*testing.T, sample)) {
	reports := must(filepath.Glob("testdata/*/report.json"))(t)
	if len(reports) == 0 {
		t.Fatal("there is no sample")
	}
	for _, name := range reports {
		t.Run(filepath.Base(filepath.Dir(name)), func(t *testing.T) { test(t, sample(filepath.Dir(name))) })
	}
}

func (s sample) path(name string) string { return filepath.Join(string(s), name) }

func (s sample) read(t *testing.T, name string) []byte {
	data := must(os.ReadFile(s.path(name)))(t)
	if strings.HasSuffix(name, ".gz") {
		return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data)))(t)))(t)
	}
	return data
}

// verify checks a certificate, with the files that it binds, at a time.
func (s sample) verify(t *testing.T, certificate, evidence, provenance []byte, now time.Time) (*attest.Authentic, error) {
	return must(attest.Parse(certificate))(t).Verify(attest.Requirements{
		Keys: []*attest.PublicKey{must(attest.ReadPublicKey(s.path("auditor.pub")))(t)}, MinBackend: "seccomp",
		Verdicts: []report.Verdict{report.Pass, report.Fail, report.Inconclusive}, Report: evidence, Provenance: provenance,
	}, now)
}

// expectKept fails unless value, as JSON, has all that stored has. It may have more fields.
func expectKept[T any](t *testing.T, stored []byte, value T) {
	t.Helper()
	tree := func(data []byte) (v any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		check(t, decoder.Decode(&v))
		return v
	}
	for _, path := range lost("", tree(stored), tree(must(json.Marshal(value))(t))) {
		t.Errorf("%s was lost or changed", path)
	}
}

func lost(path string, stored, kept any) (paths []string) {
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := kept.(map[string]any)
		for name, value := range stored {
			paths = append(paths, lost(path+"."+name, value, fields[name])...)
		}
	case []any:
		items, _ := kept.([]any)
		if len(items) != len(stored) {
			return []string{path}
		}
		for i, value := range stored {
			paths = append(paths, lost(fmt.Sprintf("%s[%d]", path, i), value, items[i])...)
		}
	default:
		if stored != kept {
			return []string{path}
		}
	}
	return paths
}

func TestStoredReports(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		flawed, fixed := must(report.Read(s.path("report.json")))(t), must(report.Read(s.path("report-fixed.json")))(t)
		expectKept(t, s.read(t, "report.json"), flawed[0])
		expectKept(t, s.read(t, "report-fixed.json"), fixed[0])
		for _, name := range render.FormatNames() {
			var out strings.Builder
			check(t, must(render.FormatNamed(name))(t).Write(&out, render.Set{Reports: flawed, Dir: t.TempDir()}))
			want := "command-injection"
			if name == "l2" { // which only counts findings
				want = `"critical"`
			}
			if !strings.Contains(out.String(), want) {
				t.Errorf("as %s it lacks %s:\n%s", name, want, &out)
			}
		}
		if d := report.Compare(flawed, flawed).Servers[0]; d.Outcome != report.Same {
			t.Errorf("it differs from itself: %+v", d)
		}
		d := report.Compare(flawed, fixed).Servers[0]
		if !slices.ContainsFunc(d.Differences, func(d report.Difference) bool {
			return d.Change == report.Dropped && strings.Contains(d.Name+d.About, "command-injection")
		}) {
			t.Errorf("the fix does not show: %+v", d)
		}
	})
}

func TestStoredCertificate(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		certificate, evidence, provenance := s.read(t, "certificate.json"), s.read(t, "report.json"), s.read(t, "certificate.json.provenance")
		audited := must(report.Read(s.path("report.json")))(t)[0].Audit.Date
		a := must(s.verify(t, certificate, evidence, provenance, audited.AddDate(0, 0, 1)))(t)

		var envelope struct{ Payload []byte }
		var statement struct{ Predicate json.RawMessage }
		check(t, json.Unmarshal(certificate, &envelope))
		check(t, json.Unmarshal(envelope.Payload, &statement))
		expectKept(t, statement.Predicate, a.Claims)

		if _, err := s.verify(t, certificate, evidence, provenance, audited.AddDate(1, 0, 0)); err == nil || !strings.Contains(err.Error(), "expired") {
			t.Errorf("a year later it gives %v", err)
		}
		if _, err := s.verify(t, certificate, s.read(t, "report-fixed.json"), provenance, a.Issued); err == nil || !strings.Contains(err.Error(), "the report was changed") {
			t.Errorf("with another report it gives %v", err)
		}
	})
}
