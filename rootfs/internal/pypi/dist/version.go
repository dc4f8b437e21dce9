// Package dist reads what Python's package indexes serve: listings, file names and versions.
package dist

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"proofcell/internal/lazy"
)

// A version is ordered as PEP 440 says. Its local part plays no role.
type version struct {
	epoch   int
	release []int
	suffix  [4]int // phase, its number, post-release, development release
}

const finalPhase = 4

var versionPattern = lazy.Regexp(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(a|alpha|b|beta|c|rc|pre|preview)[-_.]?(\d*))?` +
	`(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(?:\+[a-z0-9._-]+)?$`)

func parseVersion(text string) (version, bool) {
	const maxVersion = 256 // every comparison with it takes as long
	if len(text) > maxVersion {
		return version{}, false
	}
	m := versionPattern().FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return version{}, false
	}
	number := func(s string) int {
		n, _ := strconv.Atoi(strings.TrimLeft(s, "-_.postrevd")) // a missing number is 0
		return n
	}
	v := version{epoch: number(m[1]), suffix: [4]int{finalPhase, number(m[4]), -1, math.MaxInt}}
	for part := range strings.SplitSeq(m[2], ".") {
		v.release = append(v.release, number(part))
	}
	switch {
	case m[3] != "":
		v.suffix[0] = 1 + int(min(m[3][0], 'c')-'a')
	case m[5] == "" && m[6] != "":
		v.suffix[0] = 0
	}
	if m[5] != "" {
		v.suffix[2] = number(m[5])
	}
	if m[6] != "" {
		v.suffix[3] = number(m[6])
	}
	return v, true
}

func (v version) isFinal() bool { return v.suffix[0] == finalPhase && v.suffix[3] == math.MaxInt }

// first returns the first n numbers of the release, padded with zeros.
func (v version) first(n int) []int { return slices.Concat(v.release, make([]int, n))[:n] }

func (v version) compare(w version) int {
	n := max(len(v.release), len(w.release))
	return cmp.Or(cmp.Compare(v.epoch, w.epoch), slices.Compare(v.first(n), w.first(n)), slices.Compare(v.suffix[:], w.suffix[:]))
}

// A Specifier selects versions. The zero value selects all.
type Specifier struct{ clauses []clause }

// String returns s as a requirement has it.
func (s Specifier) String() string {
	var texts []string
	for _, c := range s.clauses {
		texts = append(texts, c.text)
	}
	return strings.Join(texts, ",")
}

type clause struct {
	text     string
	operator string
	version  version
	wildcard bool
}

// ParseSpecifier reads a version, or clauses such as ">=1.2,<2".
func ParseSpecifier(text string) (Specifier, bool) {
	var s Specifier
	for part := range strings.SplitSeq(strings.ReplaceAll(text, " ", ""), ",") {
		rest := strings.TrimLeft(part, "<>=!~")
		c := clause{operator: cmp.Or(part[:len(part)-len(rest)], "==")}
		c.text = c.operator + rest
		rest, c.wildcard = strings.CutSuffix(rest, ".*")
		var ok bool
		if c.version, ok = parseVersion(rest); !ok || !slices.Contains([]string{"==", "!=", "<", "<=", ">", ">=", "~="}, c.operator) {
			return Specifier{}, false
		}
		s.clauses = append(s.clauses, c)
	}
	return s, true
}

// IsPinned reports whether s selects one version only.
func (s Specifier) IsPinned() bool {
	return len(s.clauses) == 1 && s.clauses[0].operator == "==" && !s.clauses[0].wildcard
}

func (s Specifier) selects(v version) bool {
	return !slices.ContainsFunc(s.clauses, func(c clause) bool { return !c.selects(v) })
}

func (c clause) selects(v version) bool {
	order, n := v.compare(c.version), len(c.version.release)
	equal := order == 0 || c.wildcard && slices.Equal(v.first(n), c.version.release)
	switch c.operator {
	case "!=":
		return !equal
	case "~=":
		return order >= 0 && slices.Equal(v.first(n-1), c.version.first(n-1))
	}
	return equal && strings.Contains(c.operator, "=") || order < 0 && c.operator[0] == '<' || order > 0 && c.operator[0] == '>'
}
