package report

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"proofcell/internal/fault"
)

func TestReadReturnsWhatWasWritten(t *testing.T) {
	for name, set := range map[string]Set{
		"one": setOf(filled(strings.ToValidUTF8(hostile, ""))), "several": setOf(flawed(), unstarted()), "an array of one": {Reports: []*Report{flawed()}, Several: true},
	} {
		written := render(t, "json", set)
		reports, err := Read(save(t, t.TempDir(), "r.json", "\ufeff"+strings.ReplaceAll(written, "\n", "\r\n")))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if set.Reports = reports; render(t, "json", set) != written {
			t.Errorf("%s changed on the way", name)
		}
	}
}

func TestReadNamesTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"PASS  npm:notes":   "--format json",
		`{"name": "notes"}`: "no schema or no verdict",
		`[null]`:            "no schema or no verdict",
		`{"schema": 1, "verdict": "pass", "findings": [{"severity": "High"}]}`: `finding 1 has the severity "High"`,
		`[]`:                               "holds no report",
		`{"schema": 2, "verdict": "pass"}`: "upgrade",
		`{"schema": 1, "verdict": "fine"}`: `verdict "fine"`,
		"{\n\"schema\": \"one\"}":          "line 2",
	} {
		if _, err := Read(save(t, t.TempDir(), "r.json", content)); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an input fault with %q", content, err, want)
		}
	}
	if _, err := Read(filepath.Join(t.TempDir(), "absent")); !fault.IsInput(err) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestRedact(t *testing.T) {
	const secret = `Tok/en+"0123456789`
	quoted, _ := json.Marshal(secret)
	for name, form := range map[string]string{
		"plain": secret, "in a URL": url.QueryEscape(secret), "hexadecimal": hex.EncodeToString([]byte(secret)),
		"base64 at an offset": base64.StdEncoding.EncodeToString([]byte("u:" + secret)), "cut": secret[:7] + "…",
	} {
		r := flawed()
		e := &r.Findings[0].Evidence
		r.Reason, r.Server.Stderr, r.Server.Tools[0].Description, r.Capabilities[0].Value, e.Events[0], e.Exchanges[0].Reply = form, form, form, form, form, form
		e.Exchanges[0].Request = quoted
		r.Redact([]string{"TOKEN=" + secret, "MODE=notes", "DIR={dir}"})
		out := render(t, "json", setOf(r))
		if got := strings.Count(out, "[value of TOKEN]"); got != 7 || strings.Contains(out, "Tok") {
			t.Errorf("%s: %d of 7 places were redacted:\n%s", name, got, out)
		}
		if r.Server.Name != "notes" {
			t.Errorf("a short value blanked out the name: %q", r.Server.Name)
		}
	}
}
