package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"proofcell/internal/testenv"
)

func TestServeFromSubmissionToVerification(t *testing.T) {
	const submitter, operator = "submitter-0123456789", "operator-0123456789"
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
	cmd := testenv.Command(t, "serve", "--listen", "127.0.0.1:0", "--db", dir+"/fleet.db", "--sign", dir+"/site.key", "--operator-token-file", operatorFile, "--backend", "seccomp")
	cmd.Env = append(cmd.Env, tokenVariable+"="+submitter)
	stderr, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("it did not start", err)
	}
	log := bufio.NewReader(stderr)
	line, _ := log.ReadString('\n')
	_, site, listening := strings.Cut(strings.TrimSuffix(line, "/\n"), " at ")
	if !listening {
		t.Fatal(line)
	}
	call := func(method, path, token, body string) string {
		t.Helper()
		request, _ := http.NewRequest(method, site+path, strings.NewReader(body))
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		data, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode >= 300 {
			t.Fatalf("%s: %s, %v: %s", path, response.Status, err, data)
		}
		return string(data)
	}
	type job struct {
		URL, State, Outcome, Error string
		Result                     struct {
			Verdict, Server string
			Certificate     struct{ URL string }
			Links           struct{ Report, Badge string }
		}
	}
	audit := func(token, body string) (j job) {
		t.Helper()
		for text := call("POST", "/api/v1/jobs", token, body); ; text = call("GET", j.URL, token, "") {
			if err := json.Unmarshal([]byte(text), &j); err != nil || j.State == "rejected" || j.Result.Certificate.URL != "" {
				return j
			} else if j.Error != "" {
				t.Fatal(text)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}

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
		run(0, "serve", step.command, r.Server, "--url", site, "--operator-token-file", operatorFile)
		if strings.Contains(call("GET", step.path, "", ""), step.text) != step.shown {
			t.Errorf("%s had no effect on %s", step.command, step.path)
		}
	}
	if out := run(2, "serve", "delist", r.Server, "--url", site, "--operator-token-file", write(t, "submitter", submitter)); !strings.Contains(out, "operator's token") {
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
	rest, _ := io.ReadAll(log)                                                        // to the end of both processes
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
