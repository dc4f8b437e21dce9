// Package action tests action.yml and the example workflows by running their steps.
package action

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/report"
	"proofcell/internal/testing/testenv"
)

// hostile runs a forbidden program if any shell takes it for code.
const hostile = `'"; sysctl; $(sysctl) ` + "`sysctl`" + ` a[$(sysctl)] * ${{ github.token }} ##[error]`

func reportOf(t *testing.T, outputs vars) *report.Report {
	t.Helper()
	reports, err := report.Read(outputs["json"])
	check(t, err)
	return reports[0]
}

// remoteServers returns a config whose audit is inconclusive at once, with no cell and no request.
func remoteServers(r *runner) string {
	write(r.T, r.path("work space", "mcp.json"), `{"mcpServers": {"a": {"url": "https://a.example"}, "b": {"url": "https://b.example"}}}`)
	return "mcp.json"
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	r := newRunner(t, newHub(t))
	r.inputs["target"] = testenv.Fixture(t)

	outputs := r.expect(vars{"args": "fixed\r\n\n  bare\n", "flags": "--memory 300m\n--seed=7\n--quiet"}, true, "pass", "PASS")
	if got := reportOf(t, outputs); outputs["score"] != fmt.Sprint(*got.Score) || outputs["risk"] != "low" || outputs["backend"] != "seccomp" || got.Audit.Seed != 7 {
		t.Errorf("the outputs are %q, for %+v", outputs, got.Audit)
	}
	if !strings.Contains(r.summary(), "PASS") || len(r.sarif) != 1 || !strings.Contains(read(t, outputs["html"]), "<html") {
		t.Errorf("there are %d uploads, and the summary is %s", len(r.sarif), r.summary())
	}

	outputs = r.expect(vars{"args": "exit"}, false, "inconclusive", "::error", "gives up at once")
	if outputs["score"] != "" || outputs["risk"] != "unknown" || len(r.sarif) != 1 {
		t.Errorf("the outputs are %q, with %d uploads", outputs, len(r.sarif))
	}

	r.inputs["target"] = remoteServers(r)
	outputs = r.expect(vars{"fail-on-inconclusive": "false", "upload-sarif": "false"}, true, "inconclusive", "::warning")
	if outputs["score"] != "" || outputs["risk"] != "unknown" || len(r.sarif) != 0 {
		t.Errorf("the outputs for a config are %q, with %d uploads", outputs, len(r.sarif))
	}
	r.noScanning = true
	r.expect(nil, false, "inconclusive", "The audit is inconclusive")

	r.expect(vars{"target": "absent", "fail-on-inconclusive": "false"}, false, "error")
	if !strings.Contains(r.summary(), `    proofcell: the target "absent"`) || len(r.sarif) != 0 {
		t.Errorf("there are %d uploads, and the summary is %s", len(r.sarif), r.summary())
	}
}

func TestThePolicyComesFromTheBaseBranch(t *testing.T) {
	t.Parallel()
	r := newRunner(t, newHub(t))
	origin, workspace := r.hostRepository(t), r.env["GITHUB_WORKSPACE"]
	commit := func(dir, file, content string) {
		write(t, filepath.Join(dir, file), content)
		git(t, dir, "add", "--all")
		git(t, dir, "commit", "--message", "Change "+file)
	}
	const file, strict = "ci/the policy.yml", "flags: {fail-on: low}\n"
	check(t, os.Symlink("/etc/passwd", filepath.Join(origin, "link.yml")))
	commit(origin, file, strict)
	git(t, workspace, "clone", origin, ".")
	r.inputs["target"], r.inputs["args"], r.inputs["policy"] = testenv.Fixture(t), "flawed\nbare", "./"+file
	pullRequest := func(base string) {
		r.event(`{"repository": {"id": 1}, "pull_request": {"base": {"ref": "` + base + `"}, "head": {"repo": {"id": 1}}}}`)
	}

	// The pull request adds a policy that the base lacks.
	pullRequest("main")
	commit(workspace, "new.yml", "flags: {fail-on: critical}\n")
	got := reportOf(t, r.expect(vars{"policy": "new.yml"}, false, "fail", "not on main yet"))
	if got.Audit.Policy != "" || len(r.sarif) != 1 || !strings.Contains(r.sarif[0], "command-injection") || !strings.Contains(r.summary(), "command-injection") {
		t.Errorf("the policy is %q, with %d uploads and the summary %s", got.Audit.Policy, len(r.sarif), r.summary())
	}

	// It accepts its own flaw, and points every ref of the checkout at that.
	weak := "accept:\n"
	for _, f := range got.Findings {
		weak += "  - {id: " + f.ID + ", reason: Trust me., expires: 2999-01-01}\n"
	}
	commit(workspace, file, weak)
	git(t, workspace, "update-ref", "refs/remotes/origin/main", "HEAD")
	git(t, workspace, "push", "origin", "HEAD:refs/heads/weak", "HEAD:refs/tags/main")
	if got := reportOf(t, r.expect(nil, false, "fail")); got.Audit.FailOn != "low" {
		t.Errorf("the base's policy was not applied: %+v", got.Audit)
	}
	// The same policy works once it is the base's.
	pullRequest("weak")
	r.expect(nil, true, "pass")

	r.inputs["target"], r.inputs["args"] = remoteServers(r), ""
	for _, test := range []struct{ event, branch, failOn string }{
		{`{"ref": "refs/heads/weak"}`, "", "low"},
		{`{"merge_group": {"base_ref": "refs/heads/weak"}}`, "", "high"},
		{`{"pull_request": {"base": {"ref": "weak"}}}`, "main", "low"},
	} {
		r.event(test.event)
		if got := reportOf(t, r.expect(vars{"policy-branch": test.branch}, false, "inconclusive")); string(got.Audit.FailOn) != test.failOn {
			t.Errorf("%+v: got %+v", test, got.Audit)
		}
	}

	pullRequest("main")
	r.expect(vars{"policy": "typo.yml"}, false, "", "neither on main nor in the checkout")
	r.expect(vars{"policy": "link.yml"}, false, "", "not a regular file")
	r.expect(vars{"policy": "../" + file}, false, "", "from the repository's root")
	r.expect(vars{"policy-branch": "gone"}, false, "", "cannot read gone")
	r.expect(vars{"token": "another"}, false, "", "contents: read")
	r.expect(vars{"flags": "--policy new.yml"}, false, "", "reads it from the base branch")
	check(t, filepath.WalkDir(r.env["RUNNER_TEMP"], func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "base.git" {
			t.Errorf("%s is left", path)
		}
		return err
	}))
}

func TestInputsStayData(t *testing.T) {
	t.Parallel()
	r := newRunner(t, newHub(t))
	r.inputs["target"], r.inputs["args"] = testenv.Fixture(t), "exit"
	got := reportOf(t, r.expect(vars{"args": "exit\n" + hostile + "\n--backend", "env": "A={secret}\nB=another " + hostile}, false, "inconclusive"))
	if given := got.Server.Launch.Given; !slices.Equal(given.Args, []string{"exit", hostile, "--backend"}) || !slices.Equal(given.Env, []string{"A={secret}", "B"}) {
		t.Errorf("the audit was given %+v", given)
	}

	// Each input in turn. None may run anything, or write a workflow command or an output.
	r.inputs["target"] = "absent"
	for name := range load[manifest](t, "action.yml").Inputs {
		with := vars{name: hostile + "\n::add-mask::x\r::add-mask::y\nverdict=pass"}
		for name, value := range r.inputs {
			if with[name] == "" {
				with[name] = value
			}
		}
		if name == "git-hosts" || name == "oci-hosts" {
			with["untrusted"] = "true"
		}
		r.log = ""
		if outputs, ok := r.action(with); ok || outputs["verdict"] == "pass" || !strings.Contains(r.log, "::error title") {
			t.Errorf("%s: success is %v, with %q\n%s", name, ok, outputs, r.log)
		}
		r.checkLog()
	}
}

func TestTheCheckoutCannotSwapTheTarget(t *testing.T) {
	t.Parallel()
	r := newRunner(t, newHub(t))
	write(t, r.path("work space", "npm:server"), "{}")
	check(t, os.Symlink(r.env["HOME"], r.path("work space", "server")))
	r.expect(vars{"target": "npm:server"}, false, "", "a file named like the target")
	r.expect(vars{"target": "server"}, false, "", "through a link")
	r.expect(vars{"target": r.path("work space", "server")}, false, "", "through a link")
	r.expect(vars{"target": "--installed"}, false, "", "no target")
	r.expect(vars{"target": ".", "untrusted": "true"}, false, "refused", "Allowed: npm:")
}

func TestTheFilesKeepTheRules(t *testing.T) {
	steps := load[manifest](t, "action.yml").Runs.Steps
	for _, file := range []string{"audit-issue.yml", "audit-pull-request.yml"} {
		w := load[workflow](t, ".github/examples/"+file)
		if w.Permissions == nil || len(w.Permissions) > 0 || regexp.MustCompile(`secrets\.\w`).MatchString(read(t, top+"/.github/examples/"+file)) {
			t.Errorf("%s has a secret, or permissions for every job", file)
		}
		for _, job := range w.Jobs {
			steps = append(steps, job.Steps...)
		}
	}
	inputs := load[manifest](t, "action.yml").Inputs
	for _, s := range steps {
		ours := strings.HasPrefix(s.Uses, "OWNER/proofcell@")
		if strings.Contains(s.Run, "${{") || s.Run != "" && s.Shell != "bash" {
			t.Errorf("%q interpolates, or has no shell", s.Run)
		}
		if s.Uses != "" && !ours && !regexp.MustCompile(`@[0-9a-f]{40}$`).MatchString(s.Uses) {
			t.Errorf("%s is not pinned", s.Uses)
		}
		for name := range s.With {
			if _, known := inputs[name]; ours && !known {
				t.Errorf("the action has no input %s", name)
			}
		}
	}
	manual := read(t, top+"/docs/ci.md")
	for name := range inputs {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/ci.md lacks the input %s", name)
		}
	}
}
