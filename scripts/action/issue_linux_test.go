package action

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// rude is a server that writes what a runner or a comment would act on, and gives up.
const rude = `console.error("::add-mask::x\n##[error]x\n` + "```" + `\n@everyone <img src=x>"); process.exit(1)`

func TestTheIssueWorkflow(t *testing.T) {
	t.Parallel()
	w, h := load[workflow](t, ".github/examples/audit-issue.yml"), newHub(t)
	audit, answer := w.Jobs["audit"], w.Jobs["answer"]
	if audit.Permissions == nil || len(audit.Permissions) > 0 || !maps.Equal(answer.Permissions, vars{"issues": "write"}) {
		t.Errorf("the permissions are %q and %q", audit.Permissions, answer.Permissions)
	}
	form := load[struct {
		Body []struct{ Attributes struct{ Label string } }
	}](t, ".github/examples/forms/audit.yml")
	heading := "### " + form.Body[1].Attributes.Label
	if !strings.Contains(read(t, top+"/.github/examples/audit-issue.yml"), "contains(github.event.issue.body, '"+heading+"')") {
		t.Errorf("the workflow does not look for %q", heading)
	}
	filled := func(target string) string {
		return heading + "\r\n\r\n" + target + "\r\n\r\n### Notes\r\n\r\n" + hostile + "\n" + heading + "\nnpm:other"
	}
	registry := h.hostPackage(t, "rude", rude)

	// The runner has a login that can read a private package.
	h.HandleFunc("/npm/private", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the runner's login was used for a stranger's target")
		}
		w.WriteHeader(http.StatusUnauthorized)
	})
	registry = strings.Replace(registry, "//", "//runner:password@", 1)

	// ask runs the two jobs, each on a machine of its own, and returns the answer.
	ask := func(body string, with vars) string {
		t.Helper()
		check(t, os.RemoveAll(filepath.Join(h.storage, "proofcell")))
		var log string
		for _, steps := range [][]step{audit.Steps, answer.Steps} {
			r := newRunner(t, h)
			r.env["npm_config_registry"] = registry
			maps.Copy(r.inputs, with)
			if r.openIssue(body); !r.steps(steps, r.context) {
				t.Fatalf("%q: a job failed:\n%s", body, r.log)
			}
			r.checkLog()
			log += r.log
		}
		_, comments := h.take()
		if len(comments) != 1 || !strings.Contains(comments[0], "/actions/runs/77") || strings.Contains(comments[0]+log, "sysctl") {
			t.Fatalf("%q: the comments are %q, after:\n%s", body, comments, log)
		}
		return comments[0]
	}

	if got := ask(filled(" `npm:rude@1.0.0` "), nil); !strings.Contains(got, "INCONCLUSIVE: `npm:rude@1.0.0`") || !strings.Contains(got, "@everyone") {
		t.Errorf("the answer is %s", got)
	}
	for body, want := range map[string]string{
		filled(hostile):                               "another kind",
		filled("npm:rude@" + hostile):                 "only a name",
		filled("npm:rude\n::add-mask::x"):             "one line",
		filled("npm:rude\x00"):                        "one line",
		filled("/etc"):                                "on github.com or gitlab.com",
		filled("git+" + h.URL + "/" + repository):     "another kind",
		filled("git+https://git.example/a"):           "not listed",
		filled("_No response_"):                       "empty",
		"npm:rude, see " + heading + " in the manual": "empty",
		filled("npm:absent"):                          "has no package absent",
		filled("npm:private"):                         "wants a login",
	} {
		if got := ask(body, nil); !strings.Contains(got, want) {
			t.Errorf("%q: the answer lacks %q: %s", body, want, got)
		}
	}
	if got := ask(filled("npm:rude"), vars{"binary": "/absent"}); !strings.Contains(got, "could not be run") {
		t.Errorf("with no set-up, the answer is %s", got)
	}
}
