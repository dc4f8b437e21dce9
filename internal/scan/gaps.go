package scan

import (
	"fmt"
	"slices"
	"strings"

	"proofcell/internal/inert"
	"proofcell/internal/report"
)

// A Gap is what a bound kept one layer from checking.
type Gap struct {
	Layer  report.Layer `json:"layer"`
	Reason string       `json:"reason"`
}

func (g Gap) String() string { return string(g.Layer) + ": " + g.Reason }

// gaps collects what was not checked, in one entry for each layer and cause.
type gaps struct{ all []*gap }

type gap struct {
	layer        report.Layer
	cause, first string
	count        int
}

func (g *gaps) add(cause, file string, layers ...report.Layer) {
	for _, l := range layers {
		i := slices.IndexFunc(g.all, func(o *gap) bool { return o.layer == l && o.cause == cause })
		if i < 0 {
			i, g.all = len(g.all), append(g.all, &gap{layer: l, cause: cause, first: file})
		}
		g.all[i].count++
	}
}

func (g *gaps) list() []Gap {
	var list []Gap
	for _, one := range g.all {
		reason := one.cause + ": " + shown(one.first)
		if one.count > 1 {
			reason += fmt.Sprintf(" and %d more", one.count-1)
		}
		list = append(list, Gap{one.layer, reason})
	}
	slices.SortFunc(list, func(a, b Gap) int { return strings.Compare(a.String(), b.String()) })
	return list
}

// shown makes a name from the target fit for a sentence.
func shown(text string) string { return inert.Line(inert.Clip(text, 240)) }

func (f *Facts) isCut(l report.Layer) bool {
	return slices.ContainsFunc(f.Incomplete, func(g Gap) bool { return g.Layer == l })
}
