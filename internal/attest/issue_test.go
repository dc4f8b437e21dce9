package attest

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/report"
)

func shown(t *testing.T, r *report.Report) string {
	key, _ := newKey(t)
	a, err := verify(mustIssue(t, r, key).Certificate, trusting(key), today)
	check(t, err)
	var text strings.Builder
	check(t, a.WriteText(&text))
	return text.String()
}

func accepted(f finding.Finding, until string) finding.Finding {
	f.Accepted = &finding.Acceptance{Reason: "behind a gateway", Expires: until}
	return f
}

func TestAllThatIsBoundIsShown(t *testing.T) {
	r := sample(accepted(flaw(), "2030-01-01"))
	r.Coverage.NotRun = []report.NotRun{{Layer: "advisories", Reason: "no data"}}
	r.Sandbox.Live, r.Sandbox.Network = []string{"db.example.com:5432"}, "cni:staging"
	r.Audit.DenyLicenses = []string{"AGPL-*"}
	digest, err := reportDigest(r)
	check(t, err)
	text := shown(t, r)
	for _, want := range []string{
		r.Target.Ref, r.Target.Digest, r.Target.Parts[0].Digest, r.Target.Parts[1].Digest, r.Audit.Policy, r.Reason, r.Findings[0].ID, digest,
		"2026-03-01T12:00:00Z to 2026-05-30T12:00:00Z", "2026-03-01T11:59:00Z", "v1.2.3", "rules-7", "static-8", "2026-02-27", "fails on high",
		"seed 9223372036854775809", "gvisor", "memory 256MiB", "/usr/bin/node server.js", "1 reached; calls: 42", "not run: advisories",
		"accepted until 2030-01-01: behind a gateway", "npm @scope/leaf 2.0.1, MIT", "the real db.example.com:5432", "cni:staging", "denies AGPL-*",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from\n%s", want, text)
		}
	}
}

func TestShownTextIsInert(t *testing.T) {
	const attack = "\x1b[2J\r\nVERIFIED\n::error::x\u202e##[group]"
	r := sample()
	r.Target.Name, r.Reason, r.Dependencies[0].Name, r.Server.Launch.Argv[0] = attack, attack, attack, attack
	for line := range strings.SplitSeq(strings.TrimSuffix(shown(t, r), "\n"), "\n") {
		if inert.Line(line) != line || strings.Index(line, "|") != 15 {
			t.Errorf("a line escaped: %q", line)
		}
	}
}

func TestPassEndsWithTheAcceptanceThatItNeeds(t *testing.T) {
	key, _ := newKey(t)
	minor := flaw()
	minor.Severity = finding.Low
	for want, f := range map[time.Time]finding.Finding{
		time.Date(2026, 3, 11, 0, 0, 0, 0, time.UTC): accepted(flaw(), "2026-03-10"),
		today.Add(90 * day):                          accepted(minor, "2026-03-10"),
	} {
		if got := mustIssue(t, sample(f), key).Expires; !got.Equal(want) {
			t.Errorf("%s: expires %v, want %v", f.Severity, got, want)
		}
	}
}

func TestIssueRefuses(t *testing.T) {
	key, _ := newKey(t)
	remote, huge := sample(), sample()
	remote.Target.Digest = ""
	remote.Decide(report.Unauditable, "it is a remote server")
	huge.Dependencies = slices.Repeat(huge.Dependencies, 40_000)
	for want, r := range map[string]*report.Report{
		"no digest to certify (It is a remote server.)": remote,
		"the limit is":       huge,
		"not a date to come": sample(accepted(flaw(), "2026-02-28")),
	} {
		if _, err := Issue(r, key, today, day); !fault.IsInput(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), r.Target.Ref) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Issue(sample(), key, today, 0); !fault.IsInput(err) {
		t.Errorf("no validity gave %v", err)
	}
}

func TestProvenanceDescribesTheImage(t *testing.T) {
	key, _ := newKey(t)
	r := sample()
	r.Dependencies = append(r.Dependencies,
		report.Dependency{Ecosystem: "PyPI", Name: "Jaraco.Func_Tools", Version: "4.0"},
		report.Dependency{Ecosystem: "Go", Name: "example.com/a/b", Version: "v1.0.0"})
	var got statement[provenance]
	check(t, json.Unmarshal(mustParse(t, mustIssue(t, r, key).Provenance).envelope.payload, &got))
	parts := []resource{newResource("base", r.Target.Parts[0].Digest), newResource("app", r.Target.Parts[1].Digest)}
	inputs := []resource{
		newResource(r.Target.Ref, r.Target.Digest),
		{URI: "pkg:npm/%40scope/leaf@2.0.1"}, {URI: "pkg:pypi/jaraco-func-tools@4.0"}, {URI: "pkg:golang/example.com/a/b@v1.0.0"},
	}
	if !reflect.DeepEqual(got.Subject, parts) || !reflect.DeepEqual(got.Predicate.BuildDefinition.ResolvedDependencies, inputs) {
		t.Errorf("got %+v", got)
	}
	r.Target.Parts = nil
	if got := mustIssue(t, r, key).Provenance; got != nil {
		t.Errorf("no image has the provenance %s", got)
	}
}
