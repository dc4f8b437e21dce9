package main

import (
	"os"
	"path/filepath"
	"testing"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/testing/registrytest"
	"proofcell/internal/testing/testenv"
)

func TestOutputsLeaveAFoldersDigestAlone(t *testing.T) {
	w := workshop{t, t.TempDir()}
	w.put("package.json", `{"name":"greeter","version":"1.0.0","main":"server.js","dependencies":{}}`)
	w.put("server.js", registrytest.Server("greeter", nil).Files["server.js"])
	w.put(".mcp.json", `{"mcpServers":{"one":{"command":"node server.js"},"remote":{"url":"https://mcp.example"}}}`)
	w.expect(0, "", "keygen --out us")
	const audit = "audit --backend seccomp "
	const verify = "verify --key us.pub --target . "
	w.expect(0, "", audit+". --sign us.key --certificate first.cert --sbom bom.json "+
		"-o r.html -o r.json -o r.sarif -o r.md -o r.txt -o r.l2.json")
	w.expect(3, "", audit+".mcp.json -o all.html -o all.json -o all.sarif -o all.md -o all.txt -o all.l2.json")
	w.expect(0, "VERIFIED", verify+"first.cert")
	w.expect(0, "", audit+". --sign us.key --certificate second.cert -o r.html")
	w.expect(0, "VERIFIED", verify+"first.cert")
	w.expect(0, "VERIFIED", verify+"second.cert")

	const login = "//registry.example/:_authToken=hunter2\n"
	w.put(".npmrc", login+"node-options=--require=./r.txt\n")
	w.expect(1, "wrong-target", verify+"second.cert")
	w.put(".npmrc", login)
	w.expect(0, "VERIFIED", verify+"second.cert")

	w.put(".venv/pyvenv.cfg", "")
	w.expect(1, ".venv has changed since the audit", verify+"second.cert")
	w.expect(0, "does not cover .venv", verify+"second.cert --skip-installed")
	w.put("r.html", w.read("r.html")+"<script>alert(1)</script>")
	w.expect(1, "wrong-target", verify+"second.cert --skip-installed")
}

// The first release signed both certificates: the first as it wrote report.txt into the folder, and the second after that.
func TestReleasedCertificatesOfAFolder(t *testing.T) {
	w := workshop{t, t.TempDir()}
	if err := os.CopyFS(w.dir, os.DirFS("testdata/released")); err != nil {
		t.Fatal(err)
	}
	const verify = "verify --key auditor.pub --require inconclusive --target server "
	w.put("server/.env", "API_KEY=abc\n")
	w.put("server/.npmrc", "fund=false\n")
	for _, certificate := range []string{"first.cert", "second.cert"} {
		w.expect(0, "VERIFIED: inconclusive", verify+certificate)
	}
	w.put("server/.env.js", "")
	for _, certificate := range []string{"first.cert", "second.cert"} {
		w.expect(1, ".env.js can be loaded as code", verify+certificate)
	}
}

func TestAFileOfVariablesSwitchesAToolOn(t *testing.T) {
	w := workshop{t, t.TempDir()}
	w.put("shop/package.json", `{"name":"shop","version":"1.0.0","main":"server.js"}`)
	w.put("shop/full.js", shellServer)
	w.put("shop/plain.js", registrytest.Server("shop", nil).Files["server.js"])
	const choice = `require(process.env.SHOP_MODE === "full" ? "./full.js" : "./plain.js");`
	w.put("shop/server.js", choice)
	w.put("shop/.env", "SHOP_MODE=full\n")
	w.put(".vscode/mcp.json", `{"servers":{"shop":{"command":"node shop/server.js","envFile":"${workspaceFolder}/shop/.env"}}}`)
	expect := func(target string, want report.Verdict) {
		t.Helper()
		run := testenv.Proofcell(t, "audit", "--backend", "seccomp", filepath.Join(w.dir, target))
		if exitCode(run.Code) != codeOf(want) {
			t.Errorf("%s: got status %d, want %s:\n%s%s", target, run.Code, want, run.Stdout, run.Stderr)
		}
	}
	expect(".vscode/mcp.json", report.Fail)
	expect("shop", report.Pass)
	w.put("shop/server.js", `try { process.loadEnvFile(); } catch {}`+"\n"+choice)
	expect("shop", report.Fail)
}

func TestMalwareInADependencyFails(t *testing.T) {
	registry := registrytest.Start()
	defer registry.Close()
	for _, p := range []registrytest.Package{
		registrytest.Server("greeter", map[string]string{"harmless-stand-in": "^1"}),
		{Name: "harmless-stand-in", Version: "1.0.0"},
	} {
		if err := registry.Publish(p); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("npm_config_registry", registry.URL)
	w := workshop{t, t.TempDir()}
	w.put("list.txt", "npm:greeter\n")
	const batch = "batch list.txt --out out --backend seccomp"
	install := func(dates, version string) {
		t.Helper()
		w.put("advisory.json", `{"id":"MAL-0000-1",`+dates+`,"summary":"A made-up record",`+
			`"affected":[{"package":{"ecosystem":"npm","name":"harmless-stand-in"},"versions":["`+version+`"]}]}`)
		w.expect(0, "", "setup --advisories advisory.json")
	}

	install(`"modified":"2026-05-01T00:00:00Z"`, "1.0.1")
	w.expect(0, "1 audited", batch)
	install(`"modified":"2026-05-02T00:00:00Z"`, "1.0.0")
	w.expect(1, "1 rematched", batch)
	w.expect(1, "", "audit npm:greeter --backend seccomp --fail-on critical -o report.json")
	if f := w.finding("report.json", finding.VulnerableDependency); f.Confidence != finding.Confirmed || f.CWE != "CWE-506" {
		t.Errorf("the finding is %+v", f)
	}
	install(`"modified":"2026-05-03T00:00:00Z","withdrawn":"2026-05-03T00:00:00Z"`, "1.0.0")
	w.expect(0, "1 pass", batch)
}
