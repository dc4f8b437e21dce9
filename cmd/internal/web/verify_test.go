package web

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"proofcell/internal/attest"
	"proofcell/internal/catalogue"
	"proofcell/internal/report"
)

func TestVerify(t *testing.T) {
	t.Parallel()
	retired, stranger := newKey(t), newKey(t)
	f := start(t, func(c *Config) { c.Keys = []*attest.PublicKey{retired.Public()} })
	envelope := func(r *catalogue.Result) string {
		return string(must(f.db.Certificate(t.Context(), r.CertificateID))(t).Certificate)
	}
	expect := func(cause attest.Cause, inputs ...string) {
		t.Helper()
		for _, input := range inputs {
			if v := decoded[verification](t, f.expect("POST /api/v1/verify", "", input, 200)); v.Cause != cause || v.Verified != (cause == "") {
				t.Errorf("%.80q: got %+v, want %q", input, v, cause)
			}
		}
	}
	every := func(r *catalogue.Result) []string { return []string{envelope(r), r.CertificateID, r.Digest} }

	pass := f.add(sample("npm:pass", report.Pass))
	old := f.addCertified(sample("npm:old", report.Pass), retired, time.Now())
	expect("", append(every(pass), every(old)...)...)
	expect("", " "+strings.ToUpper(pass.Digest)+"\r\n", pass.Digest[7:]+"  pass.tgz", "“"+pass.CertificateID+"”", "```json\r\n"+envelope(pass)+"```")
	expect(attest.WrongVerdict, every(f.add(sample("npm:fail", report.Fail)))...)
	expect(attest.WrongKey, every(f.addCertified(sample("npm:foreign", report.Pass), stranger, time.Now()))...)
	expect(attest.Expired, every(f.addCertified(sample("npm:stale", report.Pass), retired, time.Now().Add(-2*time.Hour)))...)
	expect(attest.Tampered, strings.Replace(envelope(pass), `"eyJf`, `"eyJg`, 1))
	expect(attest.Malformed, "sha256:abc", "{", hostile)
	expect(unknown, digestOf("other"), "PCC-0", "PCC-\x00")

	again := f.add(sample("npm:again", report.Pass))
	f.add(sample("npm:again", report.Fail))
	expect(superseded, envelope(again), again.CertificateID)

	f.revoke(retired.Public().ID() + " # a private remark")
	expect(attest.RevokedKey, every(old)...)
	keys := decoded[struct{ Keys []publishedKey }](t, f.expect("GET /api/v1/keys", "", "", 200)).Keys
	file := filepath.Join(t.TempDir(), "pub")
	check(t, os.WriteFile(file, []byte(f.expect("GET "+keys[0].URL, "", "", 200).body), 0o600))
	if len(keys) != 1 || must(attest.ReadPublicKey(file))(t).ID() != f.config.Key.Public().ID() {
		t.Errorf("it publishes %v", keys)
	}
	f.expect("GET /keys/"+escaped(retired.Public().ID()), "", "", 404)
	var published attest.Revocations
	list := f.expect("GET /revoked.txt", "", "", 200).body
	if check(t, published.Add([]byte(list))); !published.Has(retired.Public().ID()) || strings.Contains(list, "private") {
		t.Errorf("it publishes the list %q", list)
	}
	for _, entry := range []string{pass.CertificateID, pass.Digest, digestOf("base")} {
		f.revoke(entry)
		expect(attest.Revoked, every(pass)...)
		f.expect("GET /badges/npm:pass.svg", "", "", 200, grey, "revoked · ")
	}
	check(t, os.WriteFile(f.config.RevokedFiles[0]+".new", []byte("mistyped"), 0o600))
	check(t, os.Rename(f.config.RevokedFiles[0]+".new", f.config.RevokedFiles[0]))
	if f.readTrust(t.Context()) == nil {
		t.Error("a damaged list was taken")
	}
	expect(attest.Revoked, pass.Digest)

	f = start(t, func(c *Config) { c.Key = nil })
	expect(unsigned, f.add(sample("npm:pass", report.Pass)).Digest)
	expect(attest.WrongKey, string(must(attest.Issue(sample("npm:pass", report.Pass), stranger, time.Now(), time.Hour))(t).Certificate))
}

func TestBadges(t *testing.T) {
	t.Parallel()
	f, keyless := start(t), start(t, func(c *Config) { c.Key = nil })
	stale, unversioned := sample("npm:stale", report.Pass), sample("git+https://git.example/a", report.Pass)
	stale.Audit.Date, unversioned.Target.Version = time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC), ""
	staleFailure := sample("npm:stale-failure", report.Fail)
	staleFailure.Audit.Date = stale.Audit.Date
	for _, test := range []struct {
		site         *fixture
		result       *catalogue.Result
		colour, text string
	}{
		{f, f.add(sample("npm:@a/pass", report.Pass)), green, "pass · 1.2.3"},
		{f, f.add(sample("npm:fail.svg", report.Fail)), red, "fail · 1.2.3"},
		{f, f.add(sample("npm:unsure", report.Inconclusive)), grey, "inconclusive · 1.2.3"},
		{f, f.addCertified(stale, f.config.Key, time.Now().Add(-2*time.Hour)), grey, "expired · 1.2.3"},
		{keyless, keyless.add(stale), grey, "expired · 1.2.3"},
		{keyless, keyless.add(staleFailure), red, "fail · expired · 1.2.3"},
		{f, f.add(unversioned), green, "pass · " + unversioned.Target.Digest[7:19]},
		{f, f.add(hostileSample()), red, "fail · …"},
	} {
		got := test.site.expect("GET "+must(f.summarise(t.Context(), test.result))(t).Links.Badge, "", "", 200, test.colour)
		var svg struct {
			Texts []string `xml:"g>text"`
		}
		check(t, xml.Unmarshal([]byte(got.body), &svg))
		if want := test.text + " · " + test.result.Audited.Format(time.DateOnly); svg.Texts[1] != want || got.header.Get("Content-Type") != svgType {
			t.Errorf("the badge says %q, want %q", svg.Texts, want)
		}
	}
}
