package action

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"proofcell/internal/testing/testenv"
)

type vars = map[string]string

type step struct {
	ID, Name, If, Run, Shell, Uses string
	Env, With                      vars
	ContinueOnError                bool `yaml:"continue-on-error"`
}

type manifest struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct{ Steps []step }
}

type workflow struct {
	Permissions vars
	Jobs        map[string]struct {
		Permissions vars
		Steps       []step
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	check(t, err)
	return string(content)
}

func write(t *testing.T, file, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(file), 0o755))
	check(t, os.WriteFile(file, []byte(content), 0o755))
}

const top = "../.."

func load[T any](t *testing.T, file string) (document T) {
	t.Helper()
	check(t, yaml.Unmarshal([]byte(read(t, filepath.Join(top, file))), &document))
	return document
}

// A runner executes steps as GitHub's does. A step that uses another's action
// is not run: folders stand for the caches and artifacts, and uploads are noted.
type runner struct {
	*testing.T
	*hub
	dir     string
	env     vars
	context vars // what expressions can name
	inputs  vars // given to the action, unless the test gives others

	log   string
	used  []string // the names of the steps that ran, in order
	sarif []string // the files that were uploaded
}

// newRunner returns one with no KVM, and with the tests' binary and home.
func newRunner(t *testing.T, h *hub) *runner {
	t.Helper()
	r := &runner{T: t, hub: h, dir: t.TempDir()}
	action, err := filepath.Abs(top)
	check(t, err)
	// go test runs a test again only if a file has changed that it has opened.
	check(t, os.CopyFS(r.path("scripts"), os.DirFS(".")))
	r.env = vars{
		"PATH": r.path("bin") + ":" + os.Getenv("PATH"), "HOME": r.path("home"), "PROOFCELL_HOME": testenv.Home(t),
		"PROOFCELL_ACTION_HOST": r.path("host"), "https_proxy": h.URL, "HTTPS_PROXY": h.URL,
		"RUNNER_OS": "Linux", "RUNNER_ARCH": map[string]string{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH],
		"RUNNER_TEMP": r.path("runner temp"), "GITHUB_WORKSPACE": r.path("work space"), "GITHUB_ACTION_PATH": action,
		"GITHUB_EVENT_PATH": r.path("event.json"), "GITHUB_STEP_SUMMARY": r.path("summary"), "GITHUB_OUTPUT": r.path("output"),
		"GITHUB_SERVER_URL": h.URL, "GITHUB_API_URL": h.URL + "/api", "GITHUB_REPOSITORY": repository, "GITHUB_RUN_ID": "77",
	}
	r.context = vars{"github.token": token, "github.action_repository": "makers/proofcell", "runner.temp": r.env["RUNNER_TEMP"]}
	r.inputs = vars{"binary": testenv.Binary(t), "backend": "seccomp", "advisories": "false", "sudo": "false"}
	for _, name := range []string{"RUNNER_TEMP", "GITHUB_WORKSPACE", "HOME"} {
		check(t, os.MkdirAll(r.env[name], 0o755))
	}
	// Nothing here may change this machine, or compile.
	for _, program := range []string{"sudo", "sysctl", "udevadm", "apt-get", "go"} {
		write(t, r.path("bin", program), fmt.Sprintf("#!/bin/sh\necho %s >>'%s'\nexit 1\n", program, r.path("forbidden")))
	}
	t.Cleanup(func() {
		if called, err := os.ReadFile(r.path("forbidden")); err == nil {
			t.Errorf("a step ran what it must not: %s", called)
		}
	})
	r.event(`{"repository": {"id": 1}}`)
	return r
}

func (r *runner) path(elements ...string) string {
	return filepath.Join(append([]string{r.dir}, elements...)...)
}

func (r *runner) event(text string) { write(r.T, r.env["GITHUB_EVENT_PATH"], text) }

func (r *runner) openIssue(body string) {
	text, err := json.Marshal(body)
	check(r.T, err)
	r.event(`{"repository": {"id": 1}, "issue": {"number": 5, "title": "$(sysctl)", "body": ` + string(text) + `}}`)
	r.context["github.event.issue.number"] = "5"
}

var (
	expression = regexp.MustCompile(`\$\{\{ *(.*?) *\}\}`)
	reference  = regexp.MustCompile(`^(github|runner|inputs|steps)(\.[\w-]+)+$`)
	comparison = regexp.MustCompile(`^(\S+) (==|!=) '(.*)'$`)
)

func (r *runner) expand(text string, context vars) string {
	return expression.ReplaceAllStringFunc(text, func(match string) string {
		name := expression.FindStringSubmatch(match)[1]
		if _, known := context[name]; !reference.MatchString(name) || strings.HasPrefix(name, "inputs.") && !known {
			r.Fatalf("cannot evaluate %s", match)
		}
		return context[name]
	})
}

// holds evaluates a step's condition.
func (r *runner) holds(condition string, context vars, failed bool) bool {
	condition = expression.ReplaceAllString(condition, "$1")
	result := !failed || strings.Contains(condition, "!cancelled()")
	for term := range strings.SplitSeq(condition, " && ") {
		if m := comparison.FindStringSubmatch(term); m != nil {
			result = (r.expand("${{"+m[1]+"}}", context) == m[3]) == (m[2] == "==") && result
		} else if term != "" && term != "!cancelled()" {
			r.Fatalf("cannot evaluate %s", term)
		}
	}
	return result
}

// steps runs a job's or the action's steps, and reports whether they succeeded.
func (r *runner) steps(steps []step, context vars) bool {
	failed := false
	for _, s := range steps {
		if !r.holds(s.If, context, failed) {
			continue
		}
		r.used = append(r.used, s.Name)
		given := vars{}
		for _, set := range []vars{s.Env, s.With} {
			for name, value := range set {
				given[name] = r.expand(value, context)
			}
		}
		var outputs vars
		var ok bool
		if s.Uses != "" {
			outputs, ok = r.use(s.Uses, given)
		} else {
			outputs, ok = r.shell(r.expand(s.Run, context), given)
		}
		for name, value := range outputs {
			context["steps."+s.ID+".outputs."+name] = value
		}
		context["steps."+s.ID+".outcome"] = map[bool]string{true: "success", false: "failure"}[ok]
		failed = failed || !ok && !s.ContinueOnError
	}
	return !failed
}

func (r *runner) shell(script string, env vars) (outputs vars, ok bool) {
	write(r.T, r.path("step"), script)
	write(r.T, r.env["GITHUB_OUTPUT"], "")
	cmd := exec.CommandContext(r.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", r.path("step"))
	cmd.Dir = r.env["GITHUB_WORKSPACE"]
	for _, set := range []vars{r.env, env} {
		for name, value := range set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	log, err := cmd.CombinedOutput()
	r.log += string(log)
	outputs = vars{}
	for rest := read(r.T, r.env["GITHUB_OUTPUT"]); rest != ""; {
		head, body, _ := strings.Cut(rest, "\n")
		name, end, _ := strings.Cut(head, "<<")
		var whole bool
		if outputs[name], rest, whole = strings.Cut(body, "\n"+end+"\n"); !whole || end == "" {
			r.Fatalf("cannot read the output %q", head)
		}
	}
	return outputs, err == nil
}

func (r *runner) use(action string, with vars) (outputs vars, ok bool) {
	name, _, _ := strings.Cut(action, "@")
	stored := filepath.Join(r.storage, cmp.Or(with["key"], with["name"]))
	_, missing := os.Stat(stored)
	switch name {
	case "OWNER/proofcell":
		maps.Copy(with, r.inputs)
		return r.action(with)
	case "actions/cache/save", "actions/upload-artifact":
		r.transfer(with["path"], stored, true)
	case "actions/cache/restore", "actions/download-artifact":
		if missing != nil {
			return nil, name == "actions/cache/restore"
		}
		r.transfer(with["path"], stored, false)
		return vars{"cache-hit": "true"}, true
	case "github/codeql-action/upload-sarif":
		r.sarif = append(r.sarif, read(r.T, with["sarif_file"]))
		return nil, !r.noScanning
	default:
		r.Fatalf("a step uses %s", action)
	}
	return nil, true
}

// transfer copies those of the paths that exist to the storage, or back.
func (r *runner) transfer(paths, stored string, save bool) {
	for i, path := range strings.Split(paths, "\n") {
		from, to := filepath.Join(stored, fmt.Sprint(i)), path
		if save {
			from, to = to, from
		}
		if _, err := os.Stat(from); err == nil {
			check(r.T, os.MkdirAll(filepath.Dir(to), 0o755))
			check(r.T, exec.Command("cp", "-aT", from, to).Run())
		}
	}
}

func (r *runner) action(with vars) (outputs vars, ok bool) {
	m, context := load[manifest](r.T, "action.yml"), maps.Clone(r.context)
	for name, input := range m.Inputs {
		context["inputs."+name] = r.expand(input.Default, r.context)
	}
	for name, value := range with {
		if _, known := m.Inputs[name]; !known {
			r.Fatalf("the action has no input %s", name)
		}
		context["inputs."+name] = value
	}
	ok, outputs = r.steps(m.Runs.Steps, context), vars{}
	for name, output := range m.Outputs {
		outputs[name] = r.expand(output.Value, context)
	}
	return outputs, ok
}

// expect runs the action, and checks its status, its verdict, and texts in its log.
func (r *runner) expect(with vars, wantOK bool, verdict string, logged ...string) vars {
	r.Helper()
	r.log, r.used, r.sarif = "", nil, nil
	write(r.T, r.env["GITHUB_STEP_SUMMARY"], "")
	inputs := maps.Clone(r.inputs)
	maps.Copy(inputs, with)
	outputs, ok := r.action(inputs)
	if ok != wantOK || outputs["verdict"] != verdict || slices.ContainsFunc(logged, func(text string) bool { return !strings.Contains(r.log, text) }) {
		r.Fatalf("%q: success is %v with %q; want %v, %q and %q in:\n%s", with, ok, outputs["verdict"], wantOK, verdict, logged, r.log)
	}
	if verdict != "" && r.summary() != read(r.T, outputs["markdown"]) {
		r.Errorf("the summary is not the report: %s", r.summary())
	}
	r.checkLog()
	return outputs
}

// checkLog fails on a workflow command that is not one of the action's annotations.
func (r *runner) checkLog() {
	r.Helper()
	for _, line := range bytes.FieldsFunc([]byte(r.log), func(c rune) bool { return c == '\n' || c == '\r' }) {
		if regexp.MustCompile(`^\s*::|##\[`).Match(line) && !regexp.MustCompile(`^::(error|warning) title=proofcell::`).Match(line) {
			r.Errorf("the log holds the command %s", line)
		}
	}
}

func (r *runner) summary() string { return read(r.T, r.env["GITHUB_STEP_SUMMARY"]) }
