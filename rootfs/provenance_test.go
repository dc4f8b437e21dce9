//go:build linux

package rootfs_test

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"proofcell/internal/finding"
	"proofcell/internal/report"
	"proofcell/internal/testing/buildtest"
	"proofcell/internal/testing/testenv"
	"proofcell/rootfs"
	"proofcell/rootfs/internal/sigstore/sigstoretest"
	"proofcell/sandbox"
)

const echoServer = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: [{ name: "ping", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "pong" }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "no" } }) }));
});`

func trust(t *testing.T) *sigstoretest.Instance {
	in := sigstoretest.New()
	t.Setenv("PROOFCELL_TRUSTED_ROOT", buildtest.Saved(t, "root.json", in.Root()))
	return in
}

// publishSigned adds a version of @acme/server, and returns an attestation of it.
func publishSigned(t *testing.T, r *buildtest.Registry, in *sigstoretest.Instance, version string, edit func(statement string) string) []byte {
	packed := r.Publish(t, files{"package.json": `{"name":"@acme/server","version":"` + version + `","main":"i.js"}`, "i.js": echoServer})
	statement := sigstoretest.Statement("pkg:npm/%40acme/server@"+version, "sha512", fmt.Sprintf("%x", sha512.Sum512(packed)), nil)
	document := sigstoretest.NPM(in.Bundle(sigstoretest.Workflow(), []byte(edit(string(statement)))))
	r.Attest("@acme/server", version, document)
	return document
}

func unchanged(s string) string { return s }

func TestOnlySignedProvenanceIsCached(t *testing.T) {
	b, r, in := newBuilder(t), buildtest.NewRegistry(t), trust(t)
	document := publishSigned(t, r, in, "1.0.0", unchanged)
	check := func(state, reason string) rootfs.Provenance {
		t.Helper()
		image, err := build(t, b, "npm:@acme/server@1.0.0", rootfs.Options{})
		must(t, err)
		p := image.Provenance
		if p.State != state || !strings.Contains(p.Reason, reason) || p.Invalid || (p.Signer != nil) != (state == "verified") {
			t.Errorf("got %+v, want %s %s", p, state, reason)
		}
		return p
	}
	r.Break(buildtest.AttestationPath("@acme/server", "1.0.0"))
	check("unverified", "answers 500")
	r.Break("")
	for reason, answer := range map[string][]byte{"answers 404": nil, "not a list of attestations": []byte("<html>"), "over the limit": make([]byte, 5<<20)} {
		r.Attest("@acme/server", "1.0.0", answer)
		check("unverified", reason)
	}
	r.Attest("@acme/server", "1.0.0", document)
	check("verified", "")

	r.Close()
	if p := check("verified", ""); p.Signer == nil || *p.Signer != sigstoretest.Workflow() || p.TrustedRoot != fmt.Sprintf("sha256:%x", sha256.Sum256(in.Root())) {
		t.Errorf("got %+v", p)
	}
	t.Setenv("PROOFCELL_TRUSTED_ROOT", "")
	check("unverified", "does not list its transparency log")
	for content, want := range map[string]string{"[": "not a Sigstore trusted root", "{}": "mediaType"} {
		t.Setenv("PROOFCELL_TRUSTED_ROOT", buildtest.Saved(t, "root.json", []byte(content)))
		_, err := build(t, b, "npm:@acme/server@1.0.0", rootfs.Options{})
		buildtest.WantInputFault(t, err, want)
	}
}

func (x *index) attest(project, file string, document []byte) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.files[file+".provenance"] = document
	x.listings[project][0]["provenance"] = "https://elsewhere.invalid/integrity/" + file + ".provenance"
}

func TestPyPIProvenance(t *testing.T) {
	b, x := newBuilder(t), newIndex(t)
	const public = "gitlab_oidc_project-0.0.3.tar.gz"
	content, err := os.ReadFile("testdata/attestations/" + public)
	must(t, err)
	attestation, err := os.ReadFile("testdata/attestations/" + public + ".publish.attestation")
	must(t, err)
	x.publish(public, content)
	publisher := sigstoretest.Object{"kind": "GitLab", "repository": "facutuesca/gitlab-oidc-project", "workflow_filepath": ".gitlab-ci.yml"}
	x.attest("gitlab-oidc-project", public, sigstoretest.PyPI(publisher, json.RawMessage(attestation)))
	t.Setenv("PROOFCELL_TRUSTED_ROOT", "")
	_, err = build(t, b, "pypi:gitlab-oidc-project", rootfs.Options{}) // the index lacks its build back end
	failed, ok := errors.AsType[*rootfs.BuildError](err)
	if !ok || failed.Provenance.State != "verified" || failed.Provenance.Signer.Repository != "https://gitlab.com/facutuesca/gitlab-oidc-project" {
		t.Errorf("got %#v", err)
	}

	in := trust(t)
	file, content := wheel(t, "signed", "1", "", files{"signed/__main__.py": "print('signed')"})
	x.publish(file, content)
	statement := sigstoretest.Statement(file, "sha256", fmt.Sprintf("%x", sha256.Sum256(content)), nil)
	publisher = sigstoretest.Object{"kind": "GitHub", "repository": "example/server", "workflow": "release.yml"}
	x.attest("signed", file, sigstoretest.PyPI(publisher, in.Attestation(sigstoretest.Workflow(), statement)))
	if p := built(t, b, "pypi:signed", rootfs.Options{}, "signed", 0).Provenance; p.State != "verified" {
		t.Errorf("got %+v", p)
	}
}

func TestAuditReportsProvenance(t *testing.T) {
	r, in, who := buildtest.NewRegistry(t), trust(t), sigstoretest.Workflow()
	publishSigned(t, r, in, "1.0.0", unchanged)
	publishSigned(t, r, in, "2.0.0", func(s string) string { return strings.Replace(s, `"sha512":"`, `"sha512":"00`, 1) })
	forged := strings.Replace(string(publishSigned(t, r, in, "3.0.0", unchanged)), `"payload":"eyJf`, `"payload":"eyJg`, 1)
	r.Attest("@acme/server", "3.0.0", []byte(forged))

	dir := t.TempDir()
	key, certificate := filepath.Join(dir, "k"), filepath.Join(dir, "c")
	testenv.Proofcell(t, "keygen", "--out", key)
	good := testenv.Audit(t, sandbox.Seccomp, "npm:@acme/server@1.0.0", "--sign", key+".key", "--certificate", certificate)
	if got := good.Target; good.Verdict != report.Pass || len(good.Findings) != 0 || got.Provenance != "verified" || got.BuiltBy == nil || *got.BuiltBy != report.Signer(who) {
		t.Errorf("got %s, %+v and %+v", good.Reason, got, good.Findings)
	}
	shown := testenv.Proofcell(t, "verify", certificate, "--key", key+".pub")
	for _, want := range []string{"upstream provenance verified", who.Repository + " at " + who.Commit, who.Workflow, who.Issuer, "own trusted root"} {
		if !strings.Contains(shown.Stdout, want) {
			t.Errorf("%q is missing from %+v", want, shown)
		}
	}
	for version, want := range map[string]struct {
		verdict    report.Verdict
		confidence finding.Confidence
		reason     string
	}{
		"2.0.0": {report.Fail, finding.Confirmed, "it is about other bytes than were downloaded"},
		"3.0.0": {report.Pass, finding.Suspected, "its signature is wrong"},
	} {
		got := testenv.Audit(t, sandbox.Seccomp, "npm:@acme/server@"+version)
		if target := got.Target; got.Verdict != want.verdict || target.Provenance != "unverified" || target.ProvenanceReason != want.reason || target.BuiltBy != nil ||
			len(got.Findings) != 1 || got.Findings[0].Class != finding.Provenance || got.Findings[0].Confidence != want.confidence {
			t.Errorf("%s: got %s, %+v and %+v", version, got.Reason, target, got.Findings)
		}
	}
}
