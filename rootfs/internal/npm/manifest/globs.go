package manifest

import (
	"path"
	"slices"
	"strings"

	"proofcell/rootfs/internal/part"
)

// globs are patterns in which "**" stands for any number of folders, partway through
// matching a path. Each folder is compared with each level at most once, whatever the patterns.
type globs struct {
	levels []string // of all patterns in a row, with "" after each
	next   []int    // the levels that the next folder may match, in rising order
}

// add takes a pattern, before any folder is entered.
func (g *globs) add(pattern string) {
	first := len(g.levels)
	g.levels = append(g.levels, strings.Split(path.Join("/", pattern)[1:]+"/", "/")...)
	g.reach(first)
}

// reach adds a level to next, and those after any "**" there, which may match no folder.
func (g *globs) reach(level int) {
	for ; len(g.next) == 0 || level > g.next[len(g.next)-1]; level++ {
		g.next = append(g.next, level)
		if g.levels[level] != "**" {
			return
		}
	}
}

// enter returns the globs as they are one folder further down.
func (g globs) enter(folder string) globs {
	inner := globs{levels: g.levels}
	for _, level := range g.next {
		if g.levels[level] == "**" {
			inner.reach(level)
		} else if part.MatchesAny(g.levels[level:level+1], folder) {
			inner.reach(level + 1)
		}
	}
	return inner
}

// matched reports whether a pattern matches the folders that were entered.
func (g globs) matched() bool {
	return slices.ContainsFunc(g.next, func(level int) bool { return g.levels[level] == "" })
}

// failed reports whether no pattern matches those folders, or any under them.
func (g globs) failed() bool { return len(g.next) == 0 }
