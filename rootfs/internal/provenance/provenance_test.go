package provenance

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"proofcell/rootfs/internal/sigstore"
	"proofcell/rootfs/internal/sigstore/sigstoretest"
)

type object = sigstoretest.Object

// The hashes of the real packages, as their registries serve them.
const (
	sigstore040  = "282c0c5fa936d264321643581b65d3de5c0af6ed4fdfac12f5851115df39cc25cfaf0ad22d908487bfef30114d61c25746206d1834be4f8fd1659178f77cc004"
	sigstore200  = "46d4e2f74c4877316640000a6fdf8a8b59f1e0847667973e9859f774dd31b8f1e0937813b777fb66a2ac67d50540fe34640966eee9fc2ccca387082b4c85cd3c"
	pythonFile   = "pypi_attestations-0.0.19.tar.gz"
	pythonDigest = "9bb1add04b1b4e182be6b0b80931593f7a291eb49d69b4fd728a5d4cbcdc4bd3"
	gitLabFile   = "gitlab_oidc_project-0.0.3.tar.gz"
	gitLabDigest = "c1ca9b0d85df1606451098233018534497bf584362e10e4a8c21dfaea92c02a8"
)

func sample(t testing.TB, name string) json.RawMessage {
	t.Helper()
	data, err := os.ReadFile("../../testdata/attestations/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func publicRoot(t testing.TB) *sigstore.Root {
	t.Helper()
	root, err := sigstore.PublicRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// told sums up an outcome as its kind, and then the signer or the reason.
func told(signer *sigstore.Signer, err error) string {
	switch {
	case errors.As(err, new(*WrongHash)) && signer == nil:
		return "wrong hash"
	case sigstore.IsInvalid(err) && signer == nil:
		return "invalid: " + err.Error()
	case signer == nil:
		return "unchecked: " + err.Error()
	}
	return "verified: " + signer.Identity + " " + signer.Repository + " " + signer.Commit
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if !strings.HasPrefix(got, want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRealNPM(t *testing.T) {
	const repository = "https://github.com/sigstore/sigstore-js"
	const workflow = repository + "/.github/workflows/release.yml@refs/heads/main"
	root, old, recent := publicRoot(t), sample(t, "sigstore-0.4.0.json"), sigstoretest.NPM(sample(t, "sigstore-2.0.0.bundle.json"))
	want := sigstore.Signer{
		Issuer: sigstore.GitHubIssuer, Identity: workflow, Repository: repository, Commit: "f0b49a04e5a62250e0f60fb128004a73110fe311",
		Ref: "refs/heads/main", Workflow: workflow, Run: repository + "/actions/runs/5904696764/attempts/1", Signed: time.Unix(1692374735, 0).UTC(),
	}
	if got, err := NPM(root, recent, "sigstore", "2.0.0", sigstore200); err != nil || *got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	expect(t, told(NPM(root, old, "sigstore", "0.4.0", sigstore040)),
		"verified: "+repository+"/.github/workflows/publish.yml@refs/tags/v0.4.0 "+repository+" 8a2ee2fd20dda58ffa4a8d808a65cb1e04711c03")
	expect(t, told(NPM(root, old, "sigstore", "0.4.0", sigstore200)), "wrong hash")
	expect(t, told(NPM(root, old, "sigstore", "0.4.1", sigstore040)), `invalid: it is about "pkg:npm/sigstore@0.4.0"`)
	expect(t, told(NPM(root, old, "sigstor", "0.4.0", sigstore040)), `invalid: it is about "pkg:npm/sigstore@0.4.0"`)
	expect(t, told(NPM(root, bytes.Replace(old, []byte("MEQCIBk8"), []byte("MEQCIBk9"), 1), "sigstore", "0.4.0", sigstore200)), "invalid: its signature is wrong")
	expect(t, told(NPM(root, []byte("<html>"), "sigstore", "0.4.0", sigstore040)), "unchecked: the registry's answer is not")
	expect(t, told(NPM(root, []byte("{}"), "sigstore", "0.4.0", sigstore040)), "unchecked: the registry holds no attestation")
}

func TestRealPyPI(t *testing.T) {
	const repository = "https://github.com/trailofbits/pypi-attestations"
	const signer = "verified: " + repository + "/.github/workflows/release.yml@refs/tags/v0.0.19 " + repository + " 08802efe1f8e5fec4ad842d6b8ce97656092ee72"
	root, document := publicRoot(t), sample(t, pythonFile+".provenance")
	expect(t, told(PyPI(root, document, pythonFile, pythonDigest)), signer)
	expect(t, told(PyPI(root, document, "PyPI-Attestations-0.0.19.tar.gz", pythonDigest)), signer)
	expect(t, told(PyPI(root, document, "pypi_attestations-0.0.20.tar.gz", pythonDigest)), "invalid: it is about")
	expect(t, told(PyPI(root, document, pythonFile, gitLabDigest)), "wrong hash")
	for _, c := range [][3]string{
		{"trailofbits/", "other/", "invalid: the index names the publisher"},
		{"release.yml", "release.y", "invalid: the index names the publisher"},
		{`"GitHub"`, `"GitLab"`, "invalid: the index names the publisher"},
		{`"GitHub"`, `"Google"`, "invalid: the index names the publisher"},
		{`"GitHub"`, `"Other"`, "unchecked: its publisher is of the unknown kind"},
		{"MEYCIQC+Yjc", "MEYCIQC+Yjd", "invalid: its signature is wrong"},
		{"1733354041", "1733354042", "invalid: the log's signature"},
		{"Ys0Xl1Uk", "Ys0Xl1Ul", "invalid: its proof of inclusion"},
	} {
		expect(t, told(PyPI(root, bytes.Replace(document, []byte(c[0]), []byte(c[1]), 1), pythonFile, pythonDigest)), c[2])
	}
	gitHub := object{"kind": "GitHub", "repository": "TrailOfBits/pypi-attestations", "workflow": "release.yml"}
	expect(t, told(PyPI(root, sigstoretest.PyPI(gitHub, sample(t, pythonFile+".slsa.attestation")), pythonFile, pythonDigest)), signer)
	for file, want := range map[string]string{".gitlab-ci.yml": "verified: https://gitlab.com/facutuesca/gitlab-oidc-project//.gitlab-ci.yml@", "other.yml": "invalid"} {
		gitLab := object{"kind": "GitLab", "repository": "facutuesca/gitlab-oidc-project", "workflow_filepath": file}
		expect(t, told(PyPI(root, sigstoretest.PyPI(gitLab, sample(t, gitLabFile+".publish.attestation")), gitLabFile, gitLabDigest)), want)
	}
}

func ownInstance(t *testing.T) (*sigstoretest.Instance, *sigstore.Root) {
	t.Helper()
	in := sigstoretest.New()
	root, err := sigstore.ParseRoot(in.Root())
	if err != nil {
		t.Fatal(err)
	}
	return in, root
}

func TestStatementMustAgreeWithItsSigner(t *testing.T) {
	in, root := ownInstance(t)
	who := sigstoretest.Workflow()
	honest := string(sigstoretest.Statement("pkg:npm/%40acme/server@1.0.0", "sha512", "ab12", object{"buildDefinition": object{
		"externalParameters":   object{"workflow": object{"repository": who.Repository, "ref": who.Ref, "path": ".github/workflows/release.yml"}},
		"resolvedDependencies": []object{{"uri": "git+" + who.Repository + "@" + who.Ref, "digest": object{"gitCommit": who.Commit}}},
	}}))
	edited := func(old, with string) any { return in.Bundle(who, []byte(strings.Replace(honest, old, with, 1))) }
	check := func(bundles ...any) string {
		return told(NPM(root, sigstoretest.NPM(bundles...), "@acme/server", "1.0.0", "ab12"))
	}
	for _, c := range [][3]string{
		{"", "", "verified"},
		{"example/server", "famous/project", "invalid: it names the repository"},
		{`"buildDefinition"`, `"invocation":{"configSource":{"uri":"git+https://github.com/famous/project@main"}},"x"`, "invalid: it names the repository"},
		{"refs/tags/v1", "refs/tags/v2", "invalid: it names the ref"},
		{"release.yml", "other.yml", "invalid: it names the workflow"},
		{"c0c0", "0000", "invalid: it names the commit"},
		{"sha512", "sha1", "unchecked: its statement gives no sha512"},
		{"provenance/v1", "other/v1", "unchecked: its statement has the unknown type"},
		{"Statement/v1", "Other/v1", "unchecked: what was signed is not"},
		{`"subject":[`, `"subject":[{},`, "unchecked: its statement has 2 subjects"},
	} {
		expect(t, check(edited(c[0], c[1])), c[2])
	}
	person := sigstore.Signer{Issuer: "https://accounts.google.com", Identity: "me@example.com", Signed: who.Signed}
	expect(t, check(in.Bundle(person, []byte(honest))), "unchecked: its certificate names no source repository")

	good, unknown := edited("", ""), sigstoretest.New().Bundle(who, []byte(honest))
	expect(t, check(unknown, good), "verified")
	expect(t, check(good, edited("c0c0", "0000")), "invalid")
	expect(t, check(good, edited("c0c0", "0000"), edited("ab12", "cd34")), "wrong hash")
	expect(t, check(slices.Repeat([]any{good}, maxAttestations+1)...), "unchecked: the registry holds more than")
}

func TestServiceAccountAndWheelTags(t *testing.T) {
	in, root := ownInstance(t)
	who := sigstore.Signer{Issuer: "https://accounts.google.com", Identity: "build@example.com", Signed: in.Issued}
	signed := in.Attestation(who, sigstoretest.Statement("a-1.2-py3-none-linux_b.linux_a.whl", "sha256", "ab12", nil))
	for _, c := range [][3]string{
		{who.Identity, "A-1.2-py3-none-linux_a.linux_b.whl", "verified: build@example.com"},
		{who.Identity, "a-2.1-py3-none-linux_a.linux_b.whl", "invalid: it is about"},
		{"other@example.com", "a-1.2-py3-none-linux_a.linux_b.whl", "invalid: the index names"},
	} {
		expect(t, told(PyPI(root, sigstoretest.PyPI(object{"kind": "Google", "email": c[0]}, signed), c[1], "ab12")), c[2])
	}
}

func BenchmarkPyPI(b *testing.B) {
	root, document := publicRoot(b), sample(b, pythonFile+".provenance")
	for b.Loop() {
		if _, err := PyPI(root, document, pythonFile, pythonDigest); err != nil {
			b.Fatal(err)
		}
	}
}
