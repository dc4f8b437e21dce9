package attest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"proofcell/internal/report"
	"proofcell/internal/testing/testenv"
)

func TestCommands(t *testing.T) {
	binary := testenv.Binary(t)
	key, prefix := newKey(t)
	dir, r := filepath.Dir(prefix), sample()
	issued, err := Issue(r, key, time.Now(), day)
	check(t, err)
	var text bytes.Buffer
	check(t, report.Encode(&text, r))
	for name, content := range map[string][]byte{
		"cert": issued.Certificate, "cert.provenance": issued.Provenance, "report.json": text.Bytes(),
		"cut":       issued.Certificate[:100],
		"forged":    encoded(t, forged(t, issued.Certificate, "gvisor", "firecracker")),
		"notes.tgz": []byte(archive), "other.tgz": []byte(archive + "."), "revoked": []byte(issued.ID), "typo": []byte("PCC-1"),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	const verify = "verify cert --key auditor.pub"
	for _, step := range []struct {
		command string
		status  int
		output  string
	}{
		{verify + " --target notes.tgz --report report.json --provenance cert.provenance", 0, "VERIFIED: pass for npm:notes@1.0.0"},
		{verify + " --target " + r.Target.Digest + " --require fail,pass --min-backend gvisor", 0, issued.ID},
		{verify + " --target other.tgz", 1, "NOT VERIFIED (wrong-target)"},
		{verify + " --revoked revoked", 1, "(revoked)"},
		{verify + " --require fail", 1, "(wrong-verdict)"},
		{verify + " --min-backend firecracker", 1, "(weak-backend)"},
		{"verify forged --key auditor.pub", 1, "(tampered)"},
		{"verify cut --key auditor.pub", 1, "(malformed)"},
		{"verify absent --key auditor.pub", 2, "cannot read absent"},
		{"verify cert", 2, `"key" not set`},
		{verify + " --revoked typo", 2, "typo: line 1"},
		{verify + " --target=", 2, "--target is empty"},
		{verify + " --threshold 2", 2, "the threshold is 2"},

		{"keygen --out second", 0, "second.pub"},
		{"keygen --out second", 2, "never overwritten"},
		{"verify cert --key second.pub", 1, "(wrong-key)"},
		{verify + " --key second.pub", 1, "(too-few-signers)"},
		{verify + " --key second.pub --threshold 1", 0, issued.ID},
		{"sign cert --key second.key", 0, issued.ID},
		{"sign cert --key second.key", 2, "signed it already"},
		{verify + " --key second.pub", 0, issued.ID},

		{"audit absent --sign auditor.key", 2, "takes both"},
		{"audit absent --sign auditor.pub --certificate new", 2, "is a public key"},
		{"audit absent --sign auditor.key --certificate ./auditor.key", 2, "would overwrite auditor.key"},
		{"audit absent --sign auditor.key --certificate new --output new", 2, "would overwrite new"},
		{"audit absent --sign auditor.key --certificate absent/new", 2, "cannot write absent/new"},
		{"audit absent --sign auditor.key --certificate new --valid-for 90", 2, "is not a time"},
	} {
		cmd := exec.CommandContext(t.Context(), binary, strings.Fields(step.command)...)
		cmd.Dir, cmd.Env = dir, []string{"PROOFCELL_HOME=" + filepath.Join(dir, "home")}
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != step.status || !strings.Contains(string(output), step.output) {
			t.Errorf("%s: %v, want status %d and %q in\n%s", step.command, err, step.status, step.output, output)
		}
	}
}
