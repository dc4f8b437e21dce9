// Package lazy compiles regular expressions on first use. The binary is every
// cell's init, so what a package does as it starts is paid in each cell.
package lazy

import (
	"regexp"
	"sync"
)

var patterns []string

// Regexp returns a function that gives the compiled pattern. Call it only to
// initialise a package's variable.
func Regexp(pattern string) func() *regexp.Regexp {
	patterns = append(patterns, pattern)
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Patterns lists all that the program has, so that a test can compile them.
func Patterns() []string { return patterns }
