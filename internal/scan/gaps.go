package scan

import (
	"fmt"
	"slices"
	"strings"

	"proofcell/internal/inert"
)

type layer string

const (
	dependencyLayer layer = "dependencies"
	secretLayer     layer = "secrets"
	behaviourLayer  layer = "behaviour"
)

// gaps collects what was not checked, in one entry for each layer and cause.
type gaps struct{ all []*gap }

type gap struct {
	layer        layer
	cause, first string
	count        int
}

func (g *gaps) add(cause, file string, layers ...layer) {
	for _, l := range layers {
		i := slices.IndexFunc(g.all, func(o *gap) bool { return o.layer == l && o.cause == cause })
		if i < 0 {
			i, g.all = len(g.all), append(g.all, &gap{layer: l, cause: cause, first: file})
		}
		g.all[i].count++
	}
}

func (g *gaps) list() []string {
	var lines []string
	for _, one := range g.all {
		line := fmt.Sprintf("%s: %s: %s", one.layer, one.cause, shown(one.first))
		if one.count > 1 {
			line += fmt.Sprintf(" and %d more", one.count-1)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// shown makes a name from the target fit for a sentence.
func shown(text string) string { return inert.Line(inert.Clip(text, 240)) }

func (f *Facts) isCut(l layer) bool {
	return slices.ContainsFunc(f.Incomplete, func(line string) bool { return strings.HasPrefix(line, string(l)+": ") })
}
