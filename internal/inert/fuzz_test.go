package inert

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// active matches what a terminal or a CI runner would act on, but for a line's end.
var active = regexp.MustCompile(`(?m)[^\P{Cc}\n]|[\p{Cf}\p{Zl}\p{Zp}]|^ *::|##(vso|teamcity)?\[`)

func FuzzText(f *testing.F) {
	for _, seed := range []string{"plain é 日本", "\x1b[2J\u009b\u202e\u2028", "bad\xff\xc3", " ::error::x\r\n::y", "##[a] ##vso[b] ##teamcity[c]"} {
		f.Add(seed, uint8(5))
	}
	f.Add("##vso[task]", uint8(3))
	f.Add("#\r#[error]", uint8(2))
	f.Add(":\r:error::x", uint8(2))
	f.Fuzz(func(t *testing.T, text string, n uint8) {
		size := max(1, int(n))
		line := Line(text)
		if active.MatchString(line) || strings.Contains(line, "\n") || !utf8.ValidString(line) || Line(line) != line {
			t.Errorf("the line is %q, and then %q", line, Line(line))
		}

		clipped := Clip(text, size)
		if len(clipped) > size || !strings.HasPrefix(text, strings.TrimSuffix(clipped, "…")) || utf8.ValidString(text) && !utf8.ValidString(clipped) {
			t.Errorf("clipped to %d bytes it is %q", size, clipped)
		}

		var shown strings.Builder
		tail := NewTail(size)
		both := io.MultiWriter(NewWriter(&shown), tail)
		for at := 0; at < len(text); at += size {
			if _, err := io.WriteString(both, text[at:min(at+size, len(text))]); err != nil {
				t.Fatal(err)
			}
		}
		if out := shown.String(); active.MatchString(out) || !utf8.ValidString(out) || strings.Count(out, "\n") != strings.Count(text, "\n") {
			t.Errorf("written %d bytes at a time it shows as %q", size, out)
		}
		if kept := tail.String(); len(kept) > size || len(kept) <= min(size, len(text))-utf8.UTFMax || !strings.HasSuffix(text, kept) {
			t.Errorf("its tail of %d bytes is %q", size, kept)
		}
	})
}
