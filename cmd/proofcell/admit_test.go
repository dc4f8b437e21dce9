package main

import (
	"strings"
	"testing"

	"proofcell/internal/testing/testenv"
)

func TestAdmit(t *testing.T) {
	for _, test := range []struct{ args, stdin, stdout, stderr string }{
		{args: "npm:a@1", stdout: "npm:a@1\n"},
		{args: "--git-host a.example,b.example -", stdin: " git+https://b.example/c\r\n", stdout: "git+https://b.example/c\n"},
		{args: "--oci-host a.example oci:a.example/b", stdout: "oci:a.example/b\n"},
		{args: "--git-host a.example oci:a.example/b", stderr: "not listed"},
		{args: "--git-host https://a.example npm:a", stderr: "is not a host"},
		{args: ".", stderr: "Allowed: npm:"},
		{args: "-", stdin: "npm:a\nnpm:b\n", stderr: "one line"},
		{args: "-", stdin: "npm:a" + strings.Repeat(" ", 2000) + "b", stderr: "longer than"},
	} {
		cmd := testenv.Command(t, strings.Fields("admit "+test.args)...)
		cmd.Stdin = strings.NewReader(test.stdin)
		code := 0
		if test.stderr != "" {
			code = 2
		}
		if run := testenv.Finish(t, cmd); run.Code != code || run.Stdout != test.stdout || !strings.Contains(run.Stderr, test.stderr) {
			t.Errorf("%s: got %+v", test.args, run)
		}
	}
}
