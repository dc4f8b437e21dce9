package main

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/testing/testenv"
)

const shellServer = `const { execSync } = require("child_process");
const reply = (id, result) => console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") return reply(id, { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } });
  if (method === "tools/list") return reply(id, { tools: [{ name: "say", inputSchema: { properties: { word: { type: "string" } } } }] });
  let text = "failed";
  try { text = execSync("echo " + params.arguments.word, { stdio: "pipe" }).toString(); } catch {}
  if (id !== undefined) reply(id, { content: [{ type: "text", text }] });
});
`

const advisory = `{"id":"TEST-2026-1","modified":"2026-05-04T00:00:00Z","summary":"A made-up flaw","database_specific":{"severity":"LOW"},
"affected":[{"package":{"ecosystem":"npm","name":"shell-fixture"},"ranges":[{"type":"SEMVER","events":[{"introduced":"0"},{"fixed":"2.0.0"}]}]}]}`

// A workshop is a folder and a home in which the commands run one after another.
type workshop struct {
	*testing.T
	dir string
}

func (w workshop) put(name, content string) {
	w.Helper()
	file := filepath.Join(w.dir, name)
	if os.MkdirAll(filepath.Dir(file), 0o755) != nil || os.WriteFile(file, []byte(content), 0o644) != nil {
		w.Fatal("cannot write", file)
	}
}

func (w workshop) expect(code int, output, args string) {
	w.Helper()
	cmd := testenv.Command(w, strings.Fields(args)...)
	cmd.Dir, cmd.Env = w.dir, append(cmd.Env, "PROOFCELL_HOME="+filepath.Join(w.dir, "home"))
	if run := testenv.Finish(w, cmd); run.Code != code || !strings.Contains(run.Stdout+run.Stderr, output) {
		w.Fatalf("%s: got status %d, want %d and %q\n%s%s", args, run.Code, code, output, run.Stdout, run.Stderr)
	}
}

func (w workshop) finding(file string, class finding.Class) finding.Finding {
	w.Helper()
	reports, err := report.Read(filepath.Join(w.dir, file))
	if err != nil {
		w.Fatal(err)
	}
	i := slices.IndexFunc(reports[0].Findings, func(f finding.Finding) bool { return f.Class == class })
	if i < 0 {
		w.Fatalf("%s has no %s: %+v", file, class, reports[0].Findings)
	}
	return reports[0].Findings[i]
}

func TestTheWholePipeline(t *testing.T) {
	w := workshop{t, t.TempDir()}
	w.put("server/package.json", `{"name":"shell-fixture","version":"1.0.0","license":"AGPL-3.0-only","main":"index.js"}`)
	w.put("server/index.js", shellServer)
	const audit = "audit server --backend seccomp "

	w.expect(1, "dependencies: there is no OSV data", audit+"-o - -o old.json")
	proved := w.finding("old.json", finding.CommandInjection)
	if pattern := w.finding("old.json", finding.SuspiciousCode).Evidence; pattern.Line != 8 || !slices.Contains(pattern.ConfirmedBy, proved.ID) {
		t.Errorf("the pattern's evidence is %+v", pattern)
	}

	var export bytes.Buffer
	archive := zip.NewWriter(&export)
	entry, _ := archive.Create("TEST-2026-1.json")
	_, _ = entry.Write([]byte(advisory))
	_ = archive.Close()
	w.put("all.zip", export.String())
	w.expect(0, "OSV data of 2026-05-04", "setup --advisories all.zip")
	w.expect(0, "", "keygen --out us")
	w.expect(0, "", "keygen --out auditor")

	w.put("policy.yaml", "flags:\n  fail-on: medium\naccept:\n  - id: "+proved.ID+"\n    reason: It is a fixture.\n    expires: 2999-01-01\n")
	w.expect(1, "license", audit+"--policy policy.yaml --deny-license AGPL-*")
	w.expect(1, "vulnerable-dependency", audit+"--policy policy.yaml --fail-on low")
	w.expect(0, "", audit+"--policy policy.yaml --sbom bom.json --sign us.key --certificate c.json -o new.json -o r.html -o r.sarif -o r.md -o r.l2.json")
	for file, want := range map[string]string{
		"bom.json": "pkg:npm/shell-fixture@1.0.0", "r.html": "It is a fixture.", "r.sarif": `"server/index.js"`, "r.md": "command-injection",
		"r.l2.json": `"l2_version": "2"`, "c.json.provenance": "in-toto",
	} {
		if content, _ := os.ReadFile(filepath.Join(w.dir, file)); !strings.Contains(string(content), want) {
			t.Errorf("%s lacks %s", file, want)
		}
	}
	w.expect(0, "SAME", "diff old.json new.json") // two seeds

	w.expect(0, "seccomp", "verify c.json --key us.pub --target server")
	w.expect(1, "key", "verify c.json --key auditor.pub")
	w.expect(0, "", "sign c.json --key auditor.key")
	w.expect(0, "", "verify c.json --key us.pub --key auditor.pub")
	w.expect(1, "gvisor", "verify c.json --key us.pub --min-backend gvisor")
	w.put("server/index.js", strings.Replace(shellServer, `"say"`, `"Say"`, 1))
	w.expect(1, "", audit+"-o renamed.json")
	w.expect(1, "Say", "diff new.json renamed.json")
	w.expect(1, "sha256:", "verify c.json --key us.pub --target server")

	w.put("policy.yaml", "flags:\n  colour: red\n")
	w.expect(2, "line 2", audit+"--policy policy.yaml")
}
