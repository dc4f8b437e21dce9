package excerpt

import "testing"

func TestEnd(t *testing.T) {
	for output, want := range map[string]string{
		" \r\n":         "",
		"one":           "\n  | one",
		"a\r\nb\r\nc\n": "\n  | b\n  | c",
		"a\x1b[2Jb":     "\n  | a\\x1b[2Jb",
	} {
		if got := End(output, 2); got != want {
			t.Errorf("End(%q, 2) = %q, want %q", output, got, want)
		}
	}
}
