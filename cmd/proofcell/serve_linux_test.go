package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"proofcell/internal/testing/registrytest"
	"proofcell/internal/testing/testenv"
)

const submitter, operator = "submitter-0123456789", "operator-0123456789"

// A servedSite is `proofcell serve` with its worker, which takes the submitter's token.
type servedSite struct {
	t   *testing.T
	cmd *exec.Cmd
	log *bufio.Reader
	url string
}

func startSite(t *testing.T, flags ...string) servedSite {
	cmd := testenv.Command(t, append([]string{"serve", "--listen", "127.0.0.1:0", "--backend", "seccomp"}, flags...)...)
	cmd.Env = append(cmd.Env, tokenVariable+"="+submitter)
	stderr, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("it did not start", err)
	}
	log := bufio.NewReader(stderr)
	line, _ := log.ReadString('\n')
	_, url, listening := strings.Cut(strings.TrimSuffix(line, "/\n"), " at ")
	if !listening {
		t.Fatal(line)
	}
	return servedSite{t, cmd, log, url}
}

func (s servedSite) call(method, path, token, body string) string {
	s.t.Helper()
	request, _ := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= 300 {
		s.t.Fatalf("%s: %s, %v: %s", path, response.Status, err, data)
	}
	return string(data)
}

type servedJob struct {
	URL, State, Outcome, Error string
	Result                     struct {
		Verdict, Cause, Server, Digest string
		Certificate                    struct{ URL string }
		Links                          struct{ Report, Badge string }
	}
}

// audit submits a job, and waits until it has ended and what can be signed is signed.
func (s servedSite) audit(token, body string) (j servedJob) {
	s.t.Helper()
	for text := s.call("POST", "/api/v1/jobs", token, body); ; text = s.call("GET", j.URL, token, "") {
		err := json.Unmarshal([]byte(text), &j)
		settled := j.State == "done" && (j.Result.Digest == "" || j.Result.Certificate.URL != "")
		if err != nil || j.State == "rejected" || settled {
			return j
		} else if j.Error != "" {
			s.t.Fatal(text)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func TestServeKeepsTheOperatorsLoginFromSubmitters(t *testing.T) {
	const login = "npm-token-0123456789"
	registry := registrytest.Start()
	defer registry.Close()
	if err := registry.Publish(registrytest.Server("private-server", nil)); err != nil {
		t.Fatal(err)
	}
	var logins atomic.Int64
	registry.Fail(func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		if r.Header.Get("Authorization") != "Bearer "+login {
			w.WriteHeader(http.StatusUnauthorized)
			return true
		}
		logins.Add(1)
		return false
	})
	t.Setenv("npm_config_registry", registry.URL)
	t.Setenv("npm_config_userconfig", write(t, "npmrc", strings.TrimPrefix(registry.URL, "http:")+"/:_authToken="+login+"\n"))
	w := workshop{t, t.TempDir()}
	w.expect(0, "", "keygen --out site")
	site := startSite(t, "--db", w.dir+"/fleet.db", "--sign", w.dir+"/site.key", "--operator-token-file", write(t, "operator", operator))
	defer func() {
		_ = site.cmd.Process.Signal(syscall.SIGTERM)
		_, _ = io.Copy(io.Discard, site.log)
		_ = site.cmd.Wait()
	}()
	expectRefused := func(token, target string) {
		t.Helper()
		logins.Store(0)
		r := site.audit(token, `{"target":"`+target+`"}`).Result
		if r.Cause != "other-artifact" || r.Digest != "" || logins.Load() > 0 {
			t.Errorf("%s gives %+v, and the login was sent %d times", target, r, logins.Load())
		}
	}

	expectRefused(submitter, "npm:private-server")
	expectRefused(operator, "npm:private-server")
	if j := site.audit(operator, `{"target":"npm:private-server","use_logins":true}`); j.Result.Verdict != "pass" {
		t.Fatalf("with the login, it gives %+v", j)
	}
	// The submitter's job is now started as the operator's was, and the package is in the cache.
	for _, target := range []string{"npm:private-server", "npm:private-server@1.0.0", "npm:private-server@9.9.9"} {
		expectRefused(submitter, target)
	}
	if badge := site.call("GET", "/badges/npm:private-server.svg", "", ""); !strings.Contains(badge, "pass · 1.0.0") {
		t.Errorf("the submitter has changed the badge to %s", badge)
	}
}

func TestServeFromSubmissionToVerification(t *testing.T) {
	dir := t.TempDir()
	run := func(status int, args ...string) string {
		t.Helper()
		got := testenv.Proofcell(t, args...)
		if got.Code != status {
			t.Fatalf("%v ended with %d: %s%s", args, got.Code, got.Stdout, got.Stderr)
		}
		return got.Stdout + got.Stderr
	}
	run(0, "keygen", "--out", dir+"/site")
	operatorFile := write(t, "operator", "\ufeff# the operator\r\n"+operator+"\r\n")
	site := startSite(t, "--db", dir+"/fleet.db", "--sign", dir+"/site.key", "--operator-token-file", operatorFile)
	cmd, call, audit := site.cmd, site.call, site.audit

	first := audit(operator, `{"target":"`+reference+`","args":["{dir}"]}`)
	// A submitter's job is started as the operator's was, and so has nothing new to find.
	again := audit(submitter, `{"target":"`+reference+`"}`)
	if first.Result.Verdict != "pass" || again.Outcome != "unchanged" || again.Result != first.Result {
		t.Fatalf("got %+v, and then %+v", first, again)
	}
	if j := audit(submitter, `{"target":"npm:no-such-package-7f3a9c-proofcell"}`); !strings.Contains(j.Error, "no-such-package") || strings.Contains(j.Error, "://") {
		t.Errorf("got %+v", j)
	}
	r := first.Result
	run(0, "verify", write(t, "certificate", call("GET", r.Certificate.URL, "", "")), "--key", dir+"/site.pub",
		"--report", write(t, "report", call("GET", r.Links.Report, "", "")), "--revoked", write(t, "revoked", call("GET", "/revoked.txt", "", "")))
	for _, step := range []struct {
		command, path, text string
		shown               bool
	}{
		{"release", r.Links.Report, "{dir}", true}, {"withhold", r.Links.Report, "{dir}", false}, {"delist", "/", "filesystem", false}, {"relist", "/", "filesystem", true},
	} {
		run(0, "serve", step.command, r.Server, "--url", site.url, "--operator-token-file", operatorFile)
		if strings.Contains(call("GET", step.path, "", ""), step.text) != step.shown {
			t.Errorf("%s had no effect on %s", step.command, step.path)
		}
	}
	if out := run(2, "serve", "delist", r.Server, "--url", site.url, "--operator-token-file", write(t, "submitter", submitter)); !strings.Contains(out, "operator's token") {
		t.Error(out)
	}

	var worker, held string
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", cmd.Process.Pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		worker += strings.TrimSpace(string(children))
	}
	for _, part := range []string{"cmdline", "environ"} {
		data, _ := os.ReadFile("/proc/" + worker + "/" + part)
		held += string(data)
	}
	if !strings.Contains(held, "worker\x00--backend=seccomp") || strings.Contains(held, submitter) || strings.Contains(held, "site.key") {
		t.Errorf("process %q is no worker, or has been given a token or the key", worker)
	}
	_ = cmd.Process.Signal(syscall.SIGTERM)
	rest, _ := io.ReadAll(site.log)                                                   // to the end of both processes
	if err := cmd.Wait(); err != nil || !strings.Contains(string(rest), "draining") { // also if the worker did not end well
		t.Errorf("%v: %s", err, rest)
	}
}

func TestServeRefusesBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"--listen nowhere": "HOST:PORT", "--no-worker --jobs 2": "--jobs", "--token-file " + write(t, "empty", "\n"): "no token", "--token-file=": "",
		"--sign=": "", "--git-host https://a": "not a host", "--memory lots": "not a size", "--backend docker": "not a back end",
	} {
		run := testenv.Proofcell(t, append([]string{"serve", "--listen", "127.0.0.1:0", "--db", filepath.Join(t.TempDir(), "db")}, strings.Fields(args)...)...)
		if run.Code != 2 || !strings.Contains(run.Stderr, want) {
			t.Errorf("%s: status %d: %s", args, run.Code, run.Stderr)
		}
	}
}
