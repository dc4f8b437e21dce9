package argument

import (
	"encoding/base64"
	"net/url"
	"path"
	"slices"
	"strings"

	"proofcell/internal/lazy"
)

var (
	offersValues = lazy.Regexp(`(?i)\b(?:one of|expected|valid \w*|allowed(?: \w+)?|supported(?: \w+)?|available(?: \w+)?|must be|should be|choose from)(?: are| is)?\s*:?\s*((?:[\[({]?\s*\\?['"` + "`" + `]?[\w./:+-]+\\?['"` + "`" + `]?\s*(?:,|\||\bor\b)\s*)+\\?['"` + "`" + `]?[\w./:+-]*\w|\\?['"][\w./:+-]+\\?['"])`)
	offeredValue = lazy.Regexp(`[\w./:+-]*\w`)
	offersPrefix = lazy.Regexp("(?i)(?:start|begin)s? with:? *\\\\?[\"'`]?([\\w./:-]+)")
	offersHost   = lazy.Regexp(`(?i)(?:^|[\s("'*])\.?((?:[a-z\d-]+\.)+[a-z]{2,})\b`)
	offersSuffix = lazy.Regexp("(?i)(?:ends? (?:with|in)|extension|must be an?):? *\\\\?[\"'`]?(\\.\\w{1,6})\\b")
)

// maxRounds is how many guesses are made when refusals give no hint.
const maxRounds = 5

// Next returns a guess that takes a refusal into account, or nil when there is none left.
func (p *Plan) Next(refusal string) *Plan {
	refusal = strings.Clone(refusal[:min(len(refusal), 4<<10)]) // parts of it are kept
	if p.amend(refusal) {
		return p.clone()
	}
	// A property that it names and did not get is the likeliest cause.
	if completed := p.Completed(refusal); completed != nil {
		return completed
	}
	mentioned := mentionedIn(refusal)
	next := p.clone()
	leaves := p.leaves()
	blamed := slices.DeleteFunc(slices.Clone(leaves), func(n *node) bool {
		value := strings.ReplaceAll(plain(p.pick(n)), fresh, "")
		return !mentioned(n) && (len(value) < 4 || !strings.Contains(refusal, value))
	})
	if len(blamed) == 0 && len(leaves) == 1 {
		blamed = leaves
	}
	moved := false
	for _, n := range blamed {
		values := offered(refusal, n, plain(p.pick(n)))
		documents := p.samples.documentsFor(refusal)
		if n.takes == File && len(documents) > 0 && path.Ext(plain(p.pick(n))) != path.Ext(documents[0]) {
			values = []any{documents[0], documents[1]}
		}
		if len(values) > 0 && p.taught[n] == nil {
			next.taught[n], next.choice[n], moved = values, 0, true
		} else if p.choice[n]+1 < len(p.candidates(n)) {
			next.choice[n]++
			moved = true
		}
	}
	if moved {
		return next
	}
	return next.guess(leaves)
}

// mentionedIn returns a function that reports whether a refusal has a property's name in it.
func mentionedIn(refusal string) func(*node) bool {
	said := " " + strings.Join(Words(refusal[:min(len(refusal), 4<<10)]), " ") + " "
	return func(n *node) bool {
		return n.name != "" && strings.Contains(said, " "+strings.Join(Words(n.name), " ")+" ")
	}
}

// Completed returns the plan with an optional property that it lacks and a refusal names, or nil.
func (p *Plan) Completed(refusal string) *Plan {
	mentioned := mentionedIn(refusal)
	leaves := p.leaves()
	for _, n := range p.nodes[1:] {
		isProperty := n.parent.kind == typeObject && n != n.parent.key && n != n.parent.value
		if !isProperty || n.required || p.include[n] || !mentioned(n) {
			continue
		}
		if !slices.ContainsFunc(leaves, func(leaf *node) bool { return leaf.within(n) }) {
			next := p.clone()
			for ; n != nil; n = n.parent {
				next.include[n] = true
			}
			return next
		}
	}
	return nil
}

// offered returns the values that a refusal suggests for a string.
func offered(refusal string, n *node, current string) []any {
	if n.kind != typeString {
		return nil
	}
	var values []any
	if match := offersValues().FindStringSubmatch(refusal); match != nil && !strings.Contains(match[1], "received") {
		for _, v := range offeredValue().FindAllString(match[1], 4) {
			if v != "or" && v != current {
				values = append(values, v)
			}
		}
	}
	if match := offersPrefix().FindStringSubmatch(refusal); match != nil && !strings.HasPrefix(current, match[1]) {
		values = append(values, Continued(match[1]))
	}
	if n.takes == URL {
		values = append(offeredURLs(refusal, current), values...)
	}
	if n.takes == Text && strings.Contains(strings.ToLower(refusal), "base64") {
		values = append(values, base64.StdEncoding.EncodeToString([]byte("sample text\n")))
	}
	if match := offersSuffix().FindStringSubmatch(refusal); match != nil && !strings.HasSuffix(current, match[1]) {
		values = append(values, strings.TrimSuffix(current, ".txt")+match[1])
	}
	return values
}

// offeredURLs returns the URLs that a refusal names, and the current one at a host or under a path that it names.
func offeredURLs(refusal, current string) (urls []any) {
	for _, address := range anyURL().FindAllString(refusal, 2) {
		if !strings.HasPrefix(current, address) {
			urls = append(urls, address)
		}
	}
	sent, err := url.Parse(current)
	if err != nil || sent.Host == "" {
		return urls
	}
	if match := offersPrefix().FindStringSubmatch(refusal); match != nil && strings.HasPrefix(match[1], "/") {
		urls = append(urls, sent.Scheme+"://"+sent.Host+path.Join(match[1], "sample"))
	}
	if !HasWord(Words(refusal), "allowed permitted supported only must") {
		return urls
	}
	for _, match := range offersHost().FindAllStringSubmatch(refusal, 3) {
		if !strings.Contains(current, match[1]) {
			urls = append(urls, sent.Scheme+"://"+match[1]+sent.RequestURI())
		}
	}
	return urls
}

// Continued returns a value that starts with a prefix. If that ends in a URL's host, the host stays as it is.
func Continued(prefix string) string {
	if strings.HasSuffix(prefix, "://") {
		return prefix + "www.example.com/sample"
	}
	if strings.Contains(prefix, "://") && !strings.HasSuffix(prefix, "/") {
		return prefix + "/sample"
	}
	return prefix + "sample"
}

// guess changes p, which is new, with no hint: first to the optional
// properties that have no default, and then to the next value of everything.
func (p *Plan) guess(leaves []*node) *Plan {
	for p.round < maxRounds {
		p.round++
		moved := false
		for _, n := range p.nodes {
			hasDefault := n.hasHint && len(n.examples) > 0 // an empty string is none
			switch {
			case p.round == 2 && n.parent != nil && n.parent.kind == typeObject && !n.required && !hasDefault && n.kind != typeBoolean:
				moved = moved || !p.include[n]
				p.include[n] = true
			case p.round == 2:
			case n.kind == typeUnion && p.choice[n]+1 < len(n.children),
				n.kind == typeString && slices.Contains(leaves, n) && p.choice[n]+1 < len(p.candidates(n)):
				p.choice[n]++
				moved = true
			}
		}
		if p.round == 2 && moved {
			clear(p.choice)
		}
		if moved {
			return p
		}
	}
	return nil
}
