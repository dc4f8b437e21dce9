package policy

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/report"
	_ "proofcell/internal/testing/classes"
)

const sample = `flags:
  fail-on: medium
  backend: [firecracker, gvisor]
  --cpus: 0.50
  with: []
deny-licenses: [AGPL-*, SSPL-1.0]
accept:
  - id: PC-01ABCE62AD39
    reason: >
      A proxy filters
      its requests.
    expires: 2027-03-31
  - {id: PC-000000000000, reason: It is gone., expires: "2020/1/2"}
`

func read(t *testing.T, content string) (*Policy, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return Read(file)
}

func TestReadAsSaved(t *testing.T) {
	for name, content := range map[string]string{
		"plain": sample, "Notepad": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), "a last empty document": sample + "---\n",
		"pasted": strings.ReplaceAll(sample, " ", "\u00a0") + "```\n", "a month's name": strings.Replace(sample, "2027-03-31", "31 Mar 2027", 1),
		"UTF-16": "\xff\xfe" + strings.Join(strings.Split(sample, ""), "\x00") + "\x00",
	} {
		p, err := read(t, content)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want := "[{fail-on [medium] 2} {backend [firecracker gvisor] 3} {cpus [0.50] 4}] [AGPL-* SSPL-1.0]"
		if got := fmt.Sprint(p.Flags(), p.DenyLicenses()); got != want {
			t.Errorf("%s: got %s", name, got)
		}
		if want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))); p.Digest() != want {
			t.Errorf("%s: the digest is %s, want %s", name, p.Digest(), want)
		}
	}
	for _, content := range []string{"{}", "# nothing yet\n", "flags:\naccept:\ndeny-licenses:\n"} {
		if p, err := read(t, content); err != nil || len(p.Flags()) > 0 {
			t.Errorf("%q: got %v and %v", content, p, err)
		}
	}
}

func TestErrorsGiveLineAndCause(t *testing.T) {
	const entry = "accept:\n- id: PC-01abce62ad39\n  reason: r\n"
	for content, want := range map[string]string{
		"\nfail-on: high":                                `line 2: unknown key "fail-on"`,
		"\n":                                             "the file is empty",
		"flags:\n  env: “A=b”":                           "line 2: the flag env has a value in curly quotes",
		"- a":                                            "line 1: a policy must be lines",
		"flags:\n\tseed: 1":                              "line 2: it is indented with a tab",
		"flags:\n  seed:":                                "line 2: the flag seed has no value",
		"flags:\n  seed: 1\n  --seed: 2":                 `line 3: "seed" was already given on line 2`,
		"flags:\n  env:\n    A: b":                       "line 3: the flag env takes a value or a list",
		"flags:\n  policy: other.yaml":                   "line 2: a policy cannot name another",
		"flags: {}\n---\naccept: []":                     "line 2: a second document",
		"deny-licenses:\n- MIT\n- Not Known":             `line 3: `,
		"accept: [PC-01abce62ad39]":                      "line 1: an entry of accept must be",
		"accept:\n- id: ssrf":                            `line 2: "ssrf" is not a finding's id`,
		"accept:\n- reason: ' '":                         "line 2: reason is empty",
		"accept:\n- reason: see: this":                   "line 2: mapping values are not allowed in this context; check",
		entry:                                            "line 2: the entry lacks expires",
		entry + "  until: 2027-01-01":                    `line 4: unknown key "until"`,
		entry + "  expires: 01/02/2027":                  `line 4: expires is "01/02/2027"`,
		entry + "  expires: 2027-02-30":                  `line 4: expires is "2027-02-30"`,
		sample + sample[strings.Index(sample, "  - {"):]: "line 14: PC-000000000000 is accepted twice",
	} {
		if _, err := read(t, content); !fault.IsInput(err) || !strings.Contains(err.Error(), "policy.yaml: "+want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		if _, err := Read(path); !fault.IsInput(err) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestApply(t *testing.T) {
	p, err := read(t, sample)
	if err != nil {
		t.Fatal(err)
	}
	f := finding.New(finding.SSRF, "fetch", "url", "", finding.Evidence{})
	r := &report.Report{Audit: report.Audit{FailOn: finding.High}, Findings: []finding.Finding{f, f}}
	r.Findings[0].ID, r.Findings[1].ID = "PC-01abce62ad39", "PC-111111111111"
	last := time.Date(2027, 4, 1, 1, 59, 59, 0, time.FixedZone("", 2*60*60))
	p.Apply(r, last)
	if got := r.Findings[0].Accepted; got == nil || *got != (finding.Acceptance{Reason: "A proxy filters its requests.", Expires: "2027-03-31"}) {
		t.Errorf("on its last day the acceptance is %v", got)
	}
	if r.Fails(r.Findings[0]) || !r.Fails(r.Findings[1]) || len(r.Warnings) > 0 || r.Audit.Policy != p.Digest() {
		t.Errorf("on its last day: %+v", r)
	}
	p.Apply(r, last.Add(time.Second))
	if !r.Fails(r.Findings[0]) || fmt.Sprint(r.Warnings) != "[the policy accepted PC-01abce62ad39, ssrf in fetch (url), only until 2027-03-31]" {
		t.Errorf("a second later: %+v", r)
	}
}

func TestAliasesAreBounded(t *testing.T) {
	policy := "flags:\n  a: &list [" + strings.Repeat("x,", 20_000) + "]\n  b: *list\n"
	if p, err := read(t, policy); err != nil || len(p.Flags()[1].Values) != 20_000 {
		t.Errorf("one alias gave %v", err)
	}
	for content, want := range map[string]string{policy + "  c: *list\n  d: *list\n  e: *list\n": "line 6", "flags: &a\n  b: *a": "line 2"} {
		if _, err := read(t, content); !fault.IsInput(err) || !strings.Contains(err.Error(), want+": the aliases stand for more than 1 MiB") {
			t.Errorf("%.30q: got %v", content, err)
		}
	}
}
