package behaviour

import (
	"slices"
	"strings"
	"testing"
)

func nothingHidden(int) bool { return false }

func scan(lang Language, text string) []Hit {
	hits, _ := new(Scanner).Scan(lang, []byte(text), nothingHidden)
	return hits
}

func TestPatterns(t *testing.T) {
	for _, r := range Rules() {
		for i, p := range r.patterns {
			if len(p.match) == 0 || len(p.miss) == 0 {
				t.Errorf("%s, pattern %d: it needs a case of each kind", r.Name, i)
			}
			for _, text := range slices.Concat(p.match, p.miss) {
				got := slices.ContainsFunc(scan(p.lang, text), func(h Hit) bool { return h.Rule == r })
				if got != slices.Contains(p.match, text) {
					t.Errorf("%s, pattern %d: matched is %v for %s", r.Name, i, got, text)
				}
			}
		}
	}
}

func TestMinifiedNamesNeedABuiltString(t *testing.T) {
	start := `var t=require("child_process");` + strings.Repeat("a=b;", 100)
	if hits := scan(JavaScript, start+`function f(t,e){return t.exec(e)}`); len(hits) > 0 {
		t.Errorf("a reused name matched: %v", hits)
	}
	if hits := scan(JavaScript, start+`t.exec("ls "+e)`); len(hits) != 1 {
		t.Errorf("got %v", hits)
	}
}

func TestExcerpt(t *testing.T) {
	for text, want := range map[string]string{
		"eval(`first ${a} second` /* note */ + 'third')": "eval(`firs…${a}…` + 'thir…')",
		"eval(a + b1c2d3e4f5g6 + /pattern/)":             "eval(a + … + …)",
		"eval(a" + strings.Repeat("+a", 200) + ")":       ("eval(a" + strings.Repeat("+a", 200))[:maxExcerpt] + "…",
	} {
		if hits := scan(JavaScript, text); len(hits) != 1 || hits[0].Excerpt != want {
			t.Errorf("got %v, want %s", hits, want)
		}
	}
	hits, _ := new(Scanner).Scan(Python, []byte("eval(a + secret)"), func(i int) bool { return 9 <= i && i < 15 })
	if len(hits) != 1 || hits[0].Excerpt != "eval(a + …)" {
		t.Errorf("got %v", hits)
	}
}

func TestLanguageOf(t *testing.T) {
	for file, want := range map[[2]string]Language{
		{"a.MTS"}: JavaScript, {"a.py"}: Python, {"a.md", "eval(a)"}: 0, {"run", "#!/bin/sh\nnode a"}: 0,
		{"run", "#!/usr/bin/env node\n"}: JavaScript, {"run", "#!/usr/bin/python3\n"}: Python,
	} {
		if got := LanguageOf(file[0], []byte(file[1])); got != want {
			t.Errorf("%q: got %v", file, got)
		}
	}
}

func TestFloodsAreBounded(t *testing.T) {
	for _, unit := range []string{"eval(", "eval(a);", "`${", "=/[", `"vm"`, "_0x", `"~/.ssh/",`} {
		var sc Scanner
		hits, _ := sc.Scan(JavaScript, []byte(strings.Repeat(unit, 200_000)), nothingHidden)
		if len(hits) > maxPerRule || sc.work > fileWork+1<<20 {
			t.Errorf("%q: %d hits, work %d", unit, len(hits), sc.work)
		}
	}
	spent := Scanner{work: totalWork + 1}
	if _, complete := spent.Scan(Python, []byte("a"), nothingHidden); complete {
		t.Error("a scanner without work left claims a complete scan")
	}
}

func FuzzScan(f *testing.F) {
	for _, r := range Rules() {
		for _, p := range r.patterns {
			for _, text := range slices.Concat(p.match, p.miss) {
				f.Add(text)
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, lang := range []Language{JavaScript, Python} {
			for _, h := range scan(lang, text) {
				if h.Offset >= len(text) || len(h.Excerpt) > maxExcerpt+2*len(ellipsis) {
					t.Errorf("got %+v", h)
				}
			}
		}
	})
}
