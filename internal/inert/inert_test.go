package inert

import (
	"io"
	"strings"
	"sync"
	"testing"
)

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		`plain C:\dir é 日本 🙂`:      `plain C:\dir é 日本 🙂`,
		"a\r\nb\tc":                `a\r\nb\tc`,
		"\x1b[2Jx\x7f\u009b":       `\x1b[2Jx\x7f\u009b`,
		"a\u202eb\u200bc\u2028":    `a\u202eb\u200bc\u2028`,
		"\U000e0041\ufe0f\u3164":   `\U000e0041\ufe0f\u3164`,
		"bad\xff\xc3":              `bad\xff\xc3`,
		"  ::error::x":             `  \x3a:error::x`,
		"std::vector":              "std::vector",
		"x ##[error]y ##vso[task]": `x \x23#[error]y \x23#vso[task]`,
	} {
		got := Line(in)
		if got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
		if again := Line(got); again != got {
			t.Errorf("Line(%q) = %q, want it unchanged", got, again)
		}
	}
}

func TestClip(t *testing.T) {
	for _, c := range []struct {
		in    string
		limit int
		want  string
	}{
		{"abcdef", 6, "abcdef"},
		{"abcdef", 5, "ab…"},
		{"日本語です", 8, "日…"},
		{"abcdef", 2, ""},
		{"abcdef", -1, ""},
	} {
		if got := Clip(c.in, c.limit); got != c.want {
			t.Errorf("Clip(%q, %d) = %q, want %q", c.in, c.limit, got, c.want)
		}
	}
}

func TestTail(t *testing.T) {
	tail := NewTail(5)
	for _, step := range [][2]string{
		{"ab", "ab"}, {"cdef", "bcdef"}, {"ghijk", "ghijk"}, {"l", "hijkl"},
		{"0123456789abcdef", "bcdef"}, {"日本", "本"},
	} {
		if n, err := io.WriteString(tail, step[0]); n != len(step[0]) || err != nil {
			t.Fatalf("writing %q: %d, %v", step[0], n, err)
		}
		if got := tail.String(); got != step[1] {
			t.Errorf("after %q: %q, want %q", step[0], got, step[1])
		}
	}
}

func TestTailConcurrently(t *testing.T) {
	tail := NewTail(10)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 100 {
				_, _ = io.WriteString(tail, "ab")
			}
		})
	}
	wg.Wait()
	if got, want := tail.String(), strings.Repeat("ab", 5); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
