package attest

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// runCosign verifies an attestation in an empty network namespace, since cosign
// fetches trust data even when it needs none.
func runCosign(t *testing.T, envelope []byte, publicKey string, args ...string) (string, error) {
	cosign, err := exec.LookPath("cosign")
	if err != nil {
		t.Fatalf("install cosign to run this test: %v", err)
	}
	isolate := []string{"-n"}
	if os.Getuid() != 0 {
		isolate = append(isolate, "--map-root-user")
	}
	cmd := exec.CommandContext(t.Context(), "unshare", append(isolate, cosign, "verify-blob-attestation",
		"--insecure-ignore-tlog", "--key", publicKey, "--signature", writeFile(t, envelope))...)
	cmd.Args = append(cmd.Args, args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestCosign(t *testing.T) {
	issuer, issuerFiles := newKey(t)
	auditor, auditorFiles := newKey(t)
	_, strangerFiles := newKey(t)
	r := sample()
	issued := mustIssue(t, r, issuer)
	cosigned := mustParse(t, issued.Certificate)
	check(t, cosigned.Sign(auditor))

	const verified, badSignature = "Verified OK", "accepted signatures do not match threshold"
	pkg := []string{"--type", claimsType, writeFile(t, []byte(archive))}
	image := []string{"--type", "slsaprovenance1", "--digestAlg", "sha256", "--digest", strings.TrimPrefix(r.Target.Parts[1].Digest, digestPrefix)}
	for name, c := range map[string]struct {
		envelope []byte
		key      string
		args     []string
		want     string
	}{
		"the certificate":      {issued.Certificate, issuerFiles, pkg, verified},
		"its first signature":  {encoded(t, cosigned.envelope), issuerFiles, pkg, verified},
		"its second signature": {encoded(t, cosigned.envelope), auditorFiles, pkg, verified},
		"the provenance":       {issued.Provenance, issuerFiles, image, verified},
		"a changed payload":    {encoded(t, forged(t, issued.Certificate, "gvisor", "firecracker")), issuerFiles, pkg, badSignature},
		"a changed provenance": {encoded(t, forged(t, issued.Provenance, "2.0.1", "2.0.2")), issuerFiles, image, badSignature},
		"the wrong key":        {issued.Certificate, strangerFiles, pkg, badSignature},
		"a changed package":    {issued.Certificate, issuerFiles, []string{"--type", claimsType, writeFile(t, []byte(archive+"."))}, "no matching subject digest"},
	} {
		t.Run(name, func(t *testing.T) {
			output, err := runCosign(t, c.envelope, c.key+".pub", c.args...)
			if (err == nil) != (c.want == verified) || !strings.Contains(output, c.want) {
				t.Errorf("got %v, want %q in\n%s", err, c.want, output)
			}
		})
	}
}
