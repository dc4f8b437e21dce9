package main

import "testing"

func TestACertificateCoversOnePartOfAnArtifact(t *testing.T) {
	const repository = "git+https://forge.example/r#"
	for _, tt := range []struct {
		certified, target string
		other             bool
	}{
		{repository + "v1:a", repository + "v1:b", true},
		{repository + "v1:a", repository + "v1", true},
		{repository + "v1:a", repository + "main:a/", false},
		{"pypi:a@1", "pypi:a[shell]@1", true},
		{"pypi:a[shell]", "pypi:a[shell]@1", false},
		{"pypi:a[shell]", "./a-1-py3-none-any.whl", false},
	} {
		if got := otherPart(tt.certified, tt.target); (got != "") != tt.other {
			t.Errorf("a certificate of %s, for %s: got %q", tt.certified, tt.target, got)
		}
	}
}
