package web

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"proofcell/internal/attest"
	"proofcell/internal/catalogue"
	"proofcell/internal/report"
)

// crawl gets every route in every way that names a result, and returns the addresses whose answer holds a text.
func (f *fixture) crawl(token string, r *catalogue.Result, text string) (holding []string) {
	f.t.Helper()
	queries := []string{"", "?q=" + r.Digest, "?q=" + r.CertificateID}
	for format := range reportTypes {
		queries = append(queries, "?format="+format)
	}
	for _, route := range f.routes() {
		path, fills := plainPath(route.path), []string{fmt.Sprint(r.ID), r.CertificateID, escaped(r.Server), escaped(r.Server) + ".svg"}
		if !strings.Contains(path, "{") {
			fills = fills[:1]
		}
		for _, fill := range fills {
			for _, query := range queries {
				line := "GET " + strings.NewReplacer("{id}", fill, "{name}", fill).Replace(path) + query
				if route.method != http.MethodGet || query != "" && !strings.HasSuffix(path, "/report") && path != "/verify" {
					continue
				}
				body := f.send(line, token, "").body
				var envelope struct{ Payload string }
				if json.Unmarshal([]byte(body), &envelope) == nil {
					body += string(must(base64.StdEncoding.DecodeString(envelope.Payload))(f.t))
				}
				if strings.Contains(body, text) {
					holding = append(holding, line)
				}
			}
		}
	}
	for _, input := range []string{r.Digest, r.CertificateID} {
		if strings.Contains(f.send("POST /api/v1/verify", token, input).body, text) {
			holding = append(holding, "POST /api/v1/verify")
		}
	}
	return holding
}

func TestEvidenceIsPrivateUntilReleased(t *testing.T) {
	t.Parallel()
	f := start(t)
	operator := Operator{f.url, operatorToken}
	results := []*catalogue.Result{f.addCertified(sample("npm:batch", report.Fail), f.config.Key, time.Now())}
	for _, verdict := range verdicts {
		results = append(results, f.add(sample("npm:@scope/"+string(verdict), verdict)))
	}
	for _, r := range results {
		private := func() {
			t.Helper()
			for _, token := range []string{"", submitterToken} {
				if leaks := f.crawl(token, r, secret); len(leaks) > 0 {
					t.Errorf("the evidence of %s is in %v", r.Server, leaks)
				}
			}
		}
		private()
		if text := must(operator.Report(t.Context(), r.Server, "text"))(t); !strings.Contains(string(text), secret) {
			t.Errorf("the operator reads %s", text)
		}
		must(operator.Release(t.Context(), r.Server))(t)
		r = must(f.db.Result(t.Context(), r.ID))(t)
		shown := strings.Join(f.crawl("", r, secret), " ") + " "
		for _, place := range []string{"/servers/", "GET /results/", "/report ", "=html", r.CertificateID + " ", "/provenance"} {
			if !strings.Contains(shown, place) {
				t.Errorf("the released evidence of %s is not in %q, only in %s", r.Server, place, shown)
			}
		}
		must(operator.Withhold(t.Context(), fmt.Sprint(r.ID)))(t)
		private() // by the id of the certificate that was public
	}
	if _, err := operator.Release(t.Context(), "npm:batch@0.0.1"); err == nil {
		t.Error("another version's evidence was released")
	}
}

func TestThePublicCertificateBindsThePublicReport(t *testing.T) {
	t.Parallel()
	f := start(t)
	first := f.add(sample("npm:a", report.Pass))
	seen := map[string]bool{}
	for _, released := range []bool{false, true} {
		sum := decoded[summary](t, f.expect("PATCH "+resultPath(first.ID), operatorToken, fmt.Sprintf(`{"released":%t}`, released), 200))
		certificate := must(attest.Parse([]byte(f.expect("GET "+sum.Certificate.URL, "", "", 200).body)))(t)
		want := attest.Requirements{Keys: []*attest.PublicKey{f.config.Key.Public()}, Report: []byte(f.expect("GET "+sum.Links.Report, "", "", 200).body)}
		if claims := must(certificate.Verify(want, time.Now()))(t); !claims.Expires.Equal(first.Expires) || seen[claims.ID] {
			t.Errorf("released is %t, and %s ends at %s, not %s", released, claims.ID, claims.Expires, first.Expires)
		}
		seen[certificate.ID()] = true
	}

	// A release does not launder a revoked certificate.
	other := f.add(sample("npm:b", report.Pass))
	f.revoke(other.CertificateID)
	f.expect("PATCH "+resultPath(other.ID), operatorToken, `{"released":true}`, 200, other.CertificateID, `"standing": "revoked"`)
}

func TestADelistedServerIsNowhere(t *testing.T) {
	t.Parallel()
	f := start(t)
	operator := Operator{f.url, operatorToken}
	for _, ref := range []string{"npm:@scope/unwanted@1.2.3", "git+https://git.example/a/unwanted#v1:sub"} {
		r := f.add(sample(ref, report.Pass))
		certificate := f.expect("GET /api/v1/certificates/"+r.CertificateID, "", "", 200).body
		listed := len(f.crawl("", r, "unwanted"))
		if name := must(operator.SetDelisted(t.Context(), r.Server, true))(t); name != r.Server || listed < 10 {
			t.Errorf("%s was delisted, and was in %d places", name, listed)
		}
		if left := f.crawl(submitterToken, r, "unwanted"); len(left) > 0 {
			t.Errorf("it is still in %v", left)
		}
		f.expect("GET "+"/badges/"+escaped(r.Server)+".svg", "", "", 404, "not listed")
		f.expect("POST /verify", "", "q="+url.QueryEscape(certificate), 200, "Not verified", "out of the catalogue")
		f.expect("POST /api/v1/jobs", submitterToken, `{"target":"`+ref+`"}`, 403)
		f.expect("GET /api/v1/delisted", operatorToken, "", 200, r.Server)
		must(operator.SetDelisted(t.Context(), r.Server, false))(t)
		if again := len(f.crawl("", r, "unwanted")); again != listed {
			t.Errorf("it was in %d places, and is back in %d", listed, again)
		}
		must(operator.SetDelisted(t.Context(), r.Server, true))(t)
	}
}
