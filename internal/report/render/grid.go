package render

import (
	"slices"

	"proofcell/internal/finding"
	"proofcell/internal/report"
)

// A grid crosses the tools, prompts and resources with the classes that they were tested for or showed.
// A last row without a name holds what was seen of the server as a whole.
type grid struct {
	Classes []finding.Class
	Rows    []gridRow
}

type gridRow struct {
	report.Tested
	Cells []gridCell
}

type gridCell struct {
	Class  finding.Class
	Inputs int
	Worst  *finding.Finding
}

func gridOf(r *report.Report) grid {
	type place struct {
		tool  string
		class finding.Class
	}
	weight := func(f *finding.Finding) int {
		if f.Confidence == finding.Confirmed {
			return len(finding.Severities()) + f.Severity.Rank()
		}
		return f.Severity.Rank()
	}
	worst, toolless := map[place]*finding.Finding{}, false
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.Evidence.Phase == finding.Static {
			continue
		}
		if p := (place{f.Tool, f.Class}); worst[p] == nil || weight(f) > weight(worst[p]) {
			worst[p] = f
		}
		toolless = toolless || f.Tool == ""
	}
	var g grid
	tested := slices.Concat(r.Coverage.Tools, r.Coverage.Others)
	if toolless && len(tested) > 0 {
		tested = append(tested, report.Tested{Probed: true, Reached: true})
	}
	for _, about := range finding.Classes() {
		if slices.ContainsFunc(tested, func(t report.Tested) bool {
			return t.Inputs[about.Class] > 0 || worst[place{t.Name, about.Class}] != nil
		}) {
			g.Classes = append(g.Classes, about.Class)
		}
	}
	for _, t := range tested {
		row := gridRow{Tested: t}
		for _, class := range g.Classes {
			row.Cells = append(row.Cells, gridCell{class, t.Inputs[class], worst[place{t.Name, class}]})
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}
