package render

import (
	"cmp"
	"io"
	"strings"
	"unicode/utf8"

	"proofcell/internal/inert"
	"proofcell/internal/report"
	"proofcell/internal/report/internal/phrase"
)

// maxEdit bounds the changed text that a terminal shows. The JSON has all of it.
const maxEdit = 4000

// Diff writes a diff for a terminal.
func Diff(w io.Writer, d report.Diff, color bool) error {
	t := &terminal{color: color}
	for i, s := range d.Servers {
		if i > 0 {
			t.WriteString("\n")
		}
		attribute := map[report.Outcome]string{report.Same: green, report.Different: red, report.Incomparable: yellow}[s.Outcome]
		t.printf("%s  %s\n", t.paint(attribute, strings.ToUpper(string(s.Outcome))), t.paint(bold, sideName(s.Old)+" -> "+sideName(s.New)))
		for _, note := range s.Notes {
			t.printf("  note: %s\n", t.paint("", inert.Clip(note, 600)))
		}
		for _, difference := range s.Differences {
			t.difference(difference)
		}
	}
	_, err := t.WriteTo(w)
	return err
}

func sideName(s *report.Side) string {
	if s == nil {
		return "none"
	}
	version := s.Version
	if strings.Contains(s.Target, version) {
		version = ""
	}
	return inert.Clip(phrase.Join(" ", s.Target, version), 200) + " (" + string(s.Verdict) + ")"
}

func (t *terminal) difference(d report.Difference) {
	sign := map[report.Change]string{report.Added: t.paint(green, "+"), report.Dropped: t.paint(red, "-"), report.Changed: t.paint(yellow, "~")}[d.Change]
	limit := 200
	if d.Change == report.Added && d.Kind == "tool" {
		limit = maxEdit
	}
	t.printf("%s %s%s", sign, t.paint(bold, phrase.Join(" ", d.Kind, inert.Clip(d.Name, 200))), phrase.Prefixed("   | ", t.paint("", inert.Clip(d.About, limit))))
	for _, e := range d.Edits {
		field := t.paint(dim, inert.Clip(e.Field, 200))
		before, after := focus(e.Old, e.New)
		if len(before)+len(after) <= 60 {
			if len(d.Edits) > 1 {
				t.WriteString("\n ")
			}
			t.printf("   | %s %s", field, t.paint("", cmp.Or(before, "(none)")+" -> "+cmp.Or(after, "(none)")))
			continue
		}
		t.printf("\n    | %s%s%s", field,
			phrase.Prefixed("\n      "+t.paint(red, "-")+" ", t.paint("", inert.Clip(before, maxEdit))),
			phrase.Prefixed("\n      "+t.paint(green, "+")+" ", t.paint("", inert.Clip(after, maxEdit))))
	}
	t.WriteString("\n")
}

// focus cuts the start and the end that two texts share down to a little context.
func focus(a, b string) (string, string) {
	const context = 40
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for end < min(len(a), len(b))-start && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	start, end = max(0, start-context), max(0, end-context)
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	for end > 0 && !utf8.RuneStart(a[len(a)-end]) {
		end--
	}
	cut := func(text string) string {
		return strings.Repeat("…", min(start, 1)) + text[start:len(text)-end] + strings.Repeat("…", min(end, 1))
	}
	return cut(a), cut(b)
}
