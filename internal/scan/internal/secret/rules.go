package secret

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
)

//go:embed gitleaks/gitleaks.toml
var ruleFile string

// A ruleSet is gitleaks' rule file, with the fields that it uses.
type ruleSet struct {
	Title      string
	MinVersion string
	Allowlist  allowlist
	Rules      []*rule

	keywords *keywordIndex
}

type rule struct {
	ID          string
	Description string
	Regex       string
	Path        *expression
	SecretGroup int
	Entropy     float64
	Keywords    []string
	Allowlists  []allowlist

	matcher func() *matcher
}

// loadRules reads the embedded file. A test does so too, so it cannot fail in a release.
var loadRules = sync.OnceValue(func() *ruleSet {
	var set ruleSet
	meta, err := toml.Decode(ruleFile, &set)
	if err != nil || len(meta.Undecoded()) > 0 {
		panic(fmt.Sprintf("read the secret rules: error %v, unknown keys %v", err, meta.Undecoded()))
	}
	for _, r := range set.Rules {
		r.matcher = sync.OnceValue(func() *matcher { return newMatcher(r.Regex) })
	}
	set.keywords = newKeywordIndex(set.Rules)
	return &set
})

// An expression is a regular expression that is compiled at its first use.
type expression struct{ compiled func() *regexp.Regexp }

func (e *expression) UnmarshalText(text []byte) error {
	source := string(text)
	e.compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
	return nil
}

func anyMatches(list []*expression, text string) bool {
	return slices.ContainsFunc(list, func(e *expression) bool { return e.compiled().MatchString(text) })
}

// A candidate is a match that an allowlist may still excuse.
type candidate struct{ path, secret, match, line string }

type allowlist struct {
	Description string
	Condition   string
	RegexTarget string
	Paths       []*expression
	Regexes     []*expression
	Stopwords   []string
}

func (a *allowlist) allows(c candidate) bool {
	target := c.secret
	switch a.RegexTarget {
	case "match":
		target = c.match
	case "line":
		target = c.line
	}
	stopped := func() bool {
		lower := strings.ToLower(c.secret)
		return slices.ContainsFunc(a.Stopwords, func(word string) bool { return strings.Contains(lower, word) })
	}
	if a.Condition == "AND" {
		return (len(a.Paths) == 0 || anyMatches(a.Paths, c.path)) &&
			(len(a.Regexes) == 0 || anyMatches(a.Regexes, target)) &&
			(len(a.Stopwords) == 0 || stopped())
	}
	return stopped() || anyMatches(a.Regexes, target) || anyMatches(a.Paths, c.path)
}
