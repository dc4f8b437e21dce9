package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/report"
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

func (r result) confirms(row row) bool {
	return slices.ContainsFunc(r.Findings, func(f finding.Finding) bool {
		return f.Confidence == finding.Confirmed && string(f.Class) == row["class"] && f.Tool == row["tool"]
	})
}

func (r result) lists() bool { return r.Coverage.ToolsDiscovered > 0 }

func (r result) print(status, target, label string) {
	var confirmed []string
	for _, f := range r.Findings {
		if f.Confidence == finding.Confirmed && !slices.Contains(confirmed, string(f.Class)) {
			confirmed = append(confirmed, string(f.Class))
		}
	}
	note := strings.Join(confirmed, " ")
	if r.Verdict != report.Pass && r.Verdict != report.Fail {
		note = strings.TrimSpace(note + " " + string(r.Cause) + ": " + r.Reason)
	}
	c := r.Coverage
	fmt.Printf("%-4s  %-62s %-20s %-12s %3d/%3d/%3d tools %6d calls %5.0fs  %s\n", status, target, label, r.Verdict,
		c.ToolsReached, c.ToolsProbed, c.ToolsDiscovered, c.Calls, float64(r.Timings.Total)/1000, inert.Line(inert.Clip(note, 200)))
}

func (r runner) flaw(row row, totals tally) {
	target := row["target"]
	flawed := r.audit(target, row)
	flawed.print(totals.count(row["checked"]+" flaws confirmed", flawed.confirms(row)), target, row["class"])
	if row["fixed"] != "" {
		target = target[:strings.LastIndex(target, "@")+1] + row["fixed"]
		fixed := r.audit(target, row)
		fixed.print(totals.count("fixed versions that list their tools and lack the flaw", fixed.lists() && !fixed.confirms(row)), target, "fixed")
	}
}

func (r runner) server(row row, totals tally) {
	got, expect := r.audit(row["target"], row), row["expect"]
	registry, _, _ := strings.Cut(row["target"], ":")
	var status string
	switch {
	case expect == "hard":
		status = totals.count(rate+"hard servers that list their tools", got.lists())
	default:
		met := map[string]bool{"pass": got.Verdict == report.Pass, "starts": got.lists(), "inconclusive": got.Verdict == report.Inconclusive}
		status = totals.count(registry+" servers that meet their label", met[expect])
		if got.lists() {
			totals.count(rate+registry+" servers with pass or fail, of those that start and are not hard", got.Verdict != report.Inconclusive)
		}
	}
	got.print(status, row["target"], expect)
	if !r.bare {
		return
	}
	listed, last := got.lists(), ""
	if row["args"]+row["env"]+row["with"] != "" {
		listed, last = r.listsBare(row["target"])
	}
	if status = totals.count(rate+registry+" servers that list their tools, given only the target", listed); last != "" {
		fmt.Printf("%-4s  %-62s %-20s %s\n", status, "", "only the target", inert.Line(inert.Clip(last, 300)))
	}
}
