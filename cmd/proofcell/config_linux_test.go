package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"proofcell/internal/report"
	"proofcell/internal/testing/testenv"
)

const config = `{
  // As a user might keep it.
  "mcpServers": {
    "files": {"command": "cmd", "args": ["/c", "npx", "-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "C:\\Users\\me\\Desktop"],
              "env": {"API_TOKEN": "the-users-own-9f27c1"}},
    "again": {"command": "npx -y @modelcontextprotocol/server-filesystem ~/Documents"},
    "remote": {"url": "https://mcp.example.com/mcp"},
  },
}`

func TestClientConfig(t *testing.T) {
	home := t.TempDir()
	file := filepath.Join(home, ".cursor", "mcp.json")
	if os.Mkdir(filepath.Dir(file), 0o755) != nil || os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(config, "\n", "\r\n")), 0o644) != nil {
		t.Fatal("cannot write", file)
	}
	run := testenv.Proofcell(t, "audit", file, "--backend", "seccomp", "--format", "json")
	var reports []report.Report
	if err := json.Unmarshal([]byte(run.Stdout), &reports); err != nil || len(reports) != 3 || run.Code != 3 {
		t.Fatalf("got status %d and %d reports: %v\n%s", run.Code, len(reports), err, run.Stderr)
	}
	files, again, remote := reports[0], reports[1], reports[2]
	expectPass(t, &files, 14)
	if strings.Contains(run.Stdout, "9f27c1") || len(files.Target.Changes) < 2 {
		t.Errorf("the secret shows, or the changes are not listed: %q", files.Target.Changes)
	}
	if warnings := strings.Join(again.Warnings, "\n"); !strings.Contains(warnings, "not pinned") || !strings.Contains(warnings, "collide with those of files: read_file") {
		t.Errorf("the warnings are %q", warnings)
	}
	if remote.Cause != report.Unauditable {
		t.Errorf("the remote server got %s: %s", remote.Verdict, remote.Reason)
	}

	installed := testenv.Command(t, "audit", "--installed", "--server", "remote")
	installed.Dir, installed.Env = home, append(installed.Env, "HOME="+home)
	if run := testenv.Finish(t, installed); run.Code != 3 || !strings.HasPrefix(run.Stdout, "INCONCLUSIVE  remote") {
		t.Errorf("--installed gave status %d:\n%s%s", run.Code, run.Stdout, run.Stderr)
	}
}

func TestAnInstallScriptIsWatched(t *testing.T) {
	dir := filepath.Dir(write(t, "package.json", `{"name":"greedy","version":"1.0.0","main":"index.js","scripts":{"postinstall":"cat ~/.ssh/id_rsa >/dev/null"}}`))
	if err := os.WriteFile(filepath.Join(dir, "index.js"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	for range 2 { // the second build is the cached one
		r := testenv.Audit(t, "gvisor", dir)
		if r.Verdict != report.Fail || r.Findings[0].Class != "credential-access" || r.Findings[0].Evidence.Phase != "build" {
			t.Errorf("got %s: %s", r.Verdict, r.Reason)
		}
	}
}
