package web

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"proofcell/internal/catalogue"
	"proofcell/internal/report"
)

func FuzzBodies(f *testing.F) {
	site := start(f, func(c *Config) { c.Rate, c.MaxQueued, c.Log = 1<<30, 1<<30, func(string) {} })
	listed, flawed := site.add(sample("npm:a", report.Pass)), site.add(sample("npm:flawed", report.Fail))
	// No change can touch the flawed server, whose evidence must stay private.
	calls := []struct{ method, path, token string }{
		{http.MethodPost, apiRoot + "/jobs", submitterToken},
		{http.MethodPost, apiRoot + "/jobs", operatorToken},
		{http.MethodPatch, apiRoot + "/servers/npm:a", operatorToken},
		{http.MethodPatch, resultPath(listed.ID), operatorToken},
		{http.MethodPost, apiRoot + "/verify", submitterToken},
	}
	for _, body := range []string{
		`{"target":"npm:@a/b@1"}`, "\ufeff" + `{"Target":"git+https://git.example/a#v1:sub"}`, `{"target":"oci:images.example:5000/a:1"} {}`,
		`{"target":"pypi:a[x]==1","args":["{dir}"],"env":["A={secret}"],"command":["sh"],"backends":["gvisor"],` +
			`"memory_bytes":268435456,"timeout_seconds":60,"fail_on":"low","priority":1,"force":true}`,
		`{"target":"npm:a","timeout_seconds":-1}`, `{"delisted":false}`, `{"released":true}`, "null", "[]", "", hostile,
		flawed.Digest, flawed.CertificateID, string(must(site.db.Certificate(f.Context(), flawed.CertificateID))(f).Certificate),
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, call := range calls {
			request, answer := httptest.NewRequest(call.method, site.url+call.path, strings.NewReader(body)), httptest.NewRecorder()
			request.Header.Set("Authorization", "Bearer "+call.token)
			site.handler.ServeHTTP(answer, request)
			var got struct {
				errorBody
				ID int64
			}
			text := answer.Body.String()
			if json.Unmarshal([]byte(text), &got) != nil || answer.Code >= 500 || (answer.Code >= 400) != (got.Error != "") || strings.ContainsAny(text, "\x1b\u202e") {
				t.Fatalf("%v gives %d: %s", call, answer.Code, text)
			}
			if call.token != submitterToken {
				continue
			}
			if strings.Contains(text, secret) && !strings.Contains(body, secret) {
				t.Errorf("%v shows evidence: %s", call, text)
			}
			if answer.Code == http.StatusAccepted {
				spec := must(site.db.Job(t.Context(), got.ID))(t).Spec
				if !reflect.DeepEqual(spec, catalogue.Spec{Target: spec.Target, Untrusted: true, Schedule: catalogue.Schedule{Aside: spec.Aside}}) || site.config.Rules.Check(spec.Target) != nil {
					t.Errorf("a submitter queued %+v", spec)
				}
			}
		}
	})
}
