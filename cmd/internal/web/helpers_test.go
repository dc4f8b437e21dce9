package web

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"proofcell/internal/admit"
	"proofcell/internal/attest"
	"proofcell/internal/catalogue"
	"proofcell/internal/finding"
	"proofcell/internal/report"
	_ "proofcell/internal/testing/classes"
)

const (
	submitterToken = "submitter-0123456789"
	operatorToken  = "operator-0123456789"

	// secret marks every text of a sample that is evidence.
	secret  = "EVIDENCE"
	hostile = "\"'><img src=evil onerror=evil=1><script>evil=1</script>\u202e\x1b[2J{{.}}]]>&amp;%s\\\"} 1\nevil 1"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func newKey(t testing.TB) *attest.PrivateKey {
	dir := t.TempDir()
	return must(attest.CreateKeys(filepath.Join(dir, "key"), filepath.Join(dir, "pub")))(t)
}

// A fixture is a site that listens on loopback, over SQLite, with a key and no worker.
type fixture struct {
	*Site
	t   testing.TB
	url string
}

func start(t testing.TB, edits ...func(*Config)) *fixture {
	db := must(catalogue.Open(t.Context(), filepath.Join(t.TempDir(), "fleet.db")))(t)
	t.Cleanup(func() { check(t, db.Close()) })
	return startOn(t, db, edits...)
}

func startOn(t testing.TB, db *catalogue.DB, edits ...func(*Config)) *fixture {
	c := Config{
		Hosts: []string{"audits.example"}, SubmitterTokens: []string{submitterToken}, OperatorTokens: []string{operatorToken},
		Rules: admit.Rules{GitHosts: []string{"git.example"}, OCIHosts: []string{"images.example:5000"}}, Rate: 1000, MaxQueued: 1000,
		Key: newKey(t), Validity: 90 * 24 * time.Hour, RevokedFiles: []string{filepath.Join(t.TempDir(), "revoked")}, Log: func(line string) { t.Log(line) },
	}
	check(t, os.WriteFile(c.RevokedFiles[0], nil, 0o600))
	for _, edit := range edits {
		edit(&c)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	f := &fixture{must(New(t.Context(), db, c))(t), t, "http://" + listener.Addr().String()}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- f.Serve(ctx, listener) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		stop()
		check(t, <-ended)
	})
	return f
}

// add stores a report, and returns its result once it is signed.
func (f *fixture) add(r *report.Report) *catalogue.Result {
	id := must(f.db.Add(f.t.Context(), r, []byte(`{"bomFormat":"CycloneDX","note":"`+secret+`"}`)))(f.t)
	check(f.t, f.signAll(f.t.Context()))
	return must(f.db.Result(f.t.Context(), id))(f.t)
}

// addCertified stores a report with a certificate from elsewhere, as a batch issues it.
func (f *fixture) addCertified(r *report.Report, key *attest.PrivateKey, at time.Time) *catalogue.Result {
	f.signing.Lock()
	defer f.signing.Unlock()
	id := must(f.db.Add(f.t.Context(), r, nil))(f.t)
	issued := must(attest.Issue(r, key, at, time.Hour))(f.t)
	check(f.t, f.db.StoreCertificate(f.t.Context(), &catalogue.Certificate{Issued: *issued, KeyID: key.Public().ID(), ResultID: id}))
	return must(f.db.Result(f.t.Context(), id))(f.t)
}

func (f *fixture) revoke(list string) {
	file := f.config.RevokedFiles[0]
	check(f.t, os.WriteFile(file+".new", []byte(list), 0o600))
	check(f.t, os.Rename(file+".new", file))
	for deadline := time.Now().Add(time.Minute); f.trust.Load().lists != list+"\n"; _ = f.readTrust(f.t.Context()) {
		if time.Now().After(deadline) {
			f.t.Fatal("the list was never read")
		}
	}
}

type response struct {
	status int
	header http.Header
	body   string
}

// send takes a line such as "GET /", and headers as names and values.
func (f *fixture) send(line, token, body string, headers ...string) response {
	f.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	r := must(http.NewRequest(method, f.url+path, strings.NewReader(body)))(f.t)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	got, err := http.DefaultClient.Do(r)
	check(f.t, err)
	defer func() { _ = got.Body.Close() }()
	return response{got.StatusCode, got.Header, string(must(io.ReadAll(got.Body))(f.t))}
}

// expect checks a response's status, and that its body has each of the parts.
func (f *fixture) expect(line, token, body string, status int, parts ...string) response {
	f.t.Helper()
	got := f.send(line, token, body)
	if got.status != status {
		f.t.Errorf("%s %.100s: got %d, want %d: %.300s", line, body, got.status, status, got.body)
	}
	for _, part := range parts {
		if !strings.Contains(got.body, part) {
			f.t.Errorf("%s %.100s lacks %q: %.2000s", line, body, part, got.body)
		}
	}
	return got
}

func decoded[T any](t testing.TB, r response) (value T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(r.body), &value))
	return value
}

func digestOf(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }

func sample(ref string, verdict report.Verdict) *report.Report {
	r := &report.Report{
		Schema: report.Schema, Audit: report.Audit{Version: "1", Rules: "1", Date: time.Now().UTC().Truncate(time.Second), FailOn: finding.High},
		Target: report.Target{
			Ref: ref, Digest: digestOf(ref), Name: "sample", Version: "1.2.3", Config: secret, Changes: []string{secret},
			Parts: []report.Part{{Name: "base", Mount: "/", Digest: digestOf("base")}},
		},
		Sandbox: report.Sandbox{Backend: "seccomp"}, Warnings: []string{secret},
	}
	r.Server = report.Server{Protocol: "2025-06-18", Transport: "stdio", Instructions: secret, Tools: []report.Tool{{Name: "read", Description: secret}}}
	r.Server.Launch = report.Launch{Argv: []string{"node", secret}, Env: []string{"A=" + secret}, Given: report.Given{Command: []string{secret}}}
	r.Coverage = report.Coverage{ToolsDiscovered: 1, ToolsProbed: 1, ToolsReached: 1, Tools: []report.Tested{{Name: "read", Probed: true, Reached: true, Why: secret}}}
	switch verdict {
	case report.Fail:
		r.Coverage.Tools[0].Name, r.Capabilities = secret, []finding.Capability{{Kind: finding.CallsHost, Value: secret}}
		r.Findings = []finding.Finding{finding.New(finding.CommandInjection, secret, secret, secret, finding.Evidence{
			Phase: finding.Call, Events: []string{secret}, Exchanges: []finding.Exchange{{Method: "tools/call", Request: []byte(`"` + secret + `"`), Reply: secret}},
		})}
		finding.Identify(ref, r.Findings)
	case report.Inconclusive:
		r.Server.Stderr = secret
		r.Decide("exited", "it wrote "+secret)
		return r
	}
	r.Decide("", "")
	return r
}

// hostileSample has hostile text wherever its server chooses it.
func hostileSample() *report.Report {
	r := sample("", report.Fail)
	r.Target.Entry, r.Target.Name, r.Target.Version = hostile+"/../"+strings.Repeat("W", 120), hostile, hostile
	r.Server.Name, r.Server.Tools[0].Description, r.Findings[0].Summary = hostile, hostile, hostile
	return r
}
