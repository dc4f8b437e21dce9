package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/report"
	"proofcell/internal/testing/cases"
)

// A tally counts, for each measure, the rows that met it and all that it applies to.
type tally map[string]*[2]int

// Measures with this prefix are rates. The others are labels, which every row must meet.
const rate = "rate: "

func (t tally) count(measure string, met bool) string {
	if t[measure] == nil {
		t[measure] = new([2]int)
	}
	if t[measure][1]++; !met {
		return "MISS"
	}
	t[measure][0]++
	return "ok"
}

func (t tally) print() (missed int) {
	fmt.Println()
	for _, measure := range slices.Sorted(maps.Keys(t)) {
		met, all := t[measure][0], t[measure][1]
		fmt.Printf("%3d of %3d  %s\n", met, all, strings.TrimPrefix(measure, rate))
		if !strings.HasPrefix(measure, rate) {
			missed += all - met
		}
	}
	fmt.Println()
	return missed
}

// confirms reports whether the audit proved the row's flaw. A row names no tool if the flaw lies elsewhere, as in a resource.
func (r result) confirms(row cases.Row) bool {
	return slices.ContainsFunc(r.Findings, func(f finding.Finding) bool {
		inPlace := row["tool"] == "" || f.Tool == row["tool"]
		return f.Confidence == finding.Confirmed && string(f.Class) == row["class"] && inPlace
	})
}

func (r result) lists() bool { return r.Coverage.ToolsDiscovered > 0 }

func (r result) print(status, target, label string) {
	note := strings.Join(cases.Confirmed(r.Report), " ")
	if r.Verdict != report.Pass && r.Verdict != report.Fail {
		note = strings.TrimSpace(note + " " + string(r.Cause) + ": " + r.Reason)
	}
	if r.cost.seconds > 0 {
		note = fmt.Sprintf("%5.1f core-s %4d MiB  %s", r.cost.seconds, r.cost.disk>>20, note)
	}
	c := r.Coverage
	fmt.Printf("%-4s  %-62s %-20s %-12s %3d/%3d/%3d tools %6d calls %5.0fs  %s\n", status, target, label, r.Verdict,
		c.ToolsReached, c.ToolsProbed, c.ToolsDiscovered, c.Calls, float64(r.Timings.Total)/1000, inert.Line(inert.Clip(note, 200)))
}

func (r runner) flaw(row cases.Row, totals tally) {
	target := row["target"]
	flawed := r.audit(target, row)
	flawed.print(totals.count(row["checked"]+" flaws confirmed", flawed.confirms(row)), target, row["class"])
	if row["fixed"] != "" {
		target = target[:strings.LastIndex(target, "@")+1] + row["fixed"]
		fixed := r.audit(target, row)
		fixed.print(totals.count("fixed versions that list their tools and lack the flaw", fixed.lists() && !fixed.confirms(row)), target, "fixed")
	}
}

func (r runner) server(row cases.Row, totals tally) {
	target, expect := row["target"], row["expect"]
	registry, _, _ := strings.Cut(target, ":")
	measure := registry + " servers that meet their label"
	if expect == "hard" {
		measure = rate + "hard servers that list their tools"
	}
	show := func(status, target, label, text string) {
		fmt.Printf("%-4s  %-62s %-20s %s\n", status, target, label, inert.Line(inert.Clip(text, 300)))
	}
	var listed bool
	var last string
	if r.listOnly && (expect == "starts" || expect == "hard") {
		listed, last = r.list(target, row.Flags()...)
		show(totals.count(measure, listed), target, expect, last)
	} else {
		got := r.audit(target, row)
		listed = got.lists()
		met := map[string]bool{"pass": got.Verdict == report.Pass, "starts": listed, "hard": listed, "inconclusive": got.Verdict == report.Inconclusive}
		got.print(totals.count(measure, met[expect]), target, expect)
		if listed && expect != "hard" {
			totals.count(rate+registry+" servers with pass or fail, of those that start and are not hard", got.Verdict != report.Inconclusive)
		}
	}
	if !r.bare {
		return
	}
	measure = rate + registry + " servers that list their tools, given only the target"
	if row["args"]+row["env"]+row["with"] == "" {
		totals.count(measure, listed)
		return
	}
	listed, last = r.list(target)
	show(totals.count(measure, listed), "", "only the target", last)
}
