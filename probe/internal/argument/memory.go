package argument

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"proofcell/internal/lazy"
)

const (
	maxLearnedText = 256 << 10
	maxKeys        = 4096
	maxPerKey      = 3
	maxNames       = 8 // from one tool
)

// A Memory holds values from the replies to valid calls. The zero value is
// empty, and it is safe for concurrent use.
type Memory struct {
	mu     sync.Mutex
	values map[string][]Learned
	names  []Learned // short values under any key, in the order of learning
	plans  int64
}

// reserveSerials returns the number after which a tool's new names count on. Each
// tool has a range of its own, so that it does not try to create what another has created.
func (m *Memory) reserveSerials() int64 {
	const perTool = 1000
	m.mu.Lock()
	defer m.mu.Unlock()
	first := m.plans * perTool
	m.plans++
	return first
}

// Learned is a string or a number that a reply held.
type Learned struct {
	Tool, Key string
	Value     any
}

var (
	labelled = lazy.Regexp(`(?i)['"]?\b((?:[a-z]+[ _]?)?(?:id|name|handle|key|uri|slug))['"]?(?: ?[:=#] ?| is )['"]?([\w][\w./:@-]{0,120}\w|\w)`)
	idLike   = lazy.Regexp(`(?i)\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[a-z]{1,10}[-_][a-z]*\d[a-z0-9]*)\b|\bid (\d+)`)
	// listItem matches a list's line, up to the end of the name that starts it. A label may come first.
	listItem = lazy.Regexp("(?m)^[ \t]*(?:[-*•]|\\d+[.)]|\\[\\w+\\])?[ \t]*[*`'\"]*(\\w[\\w./@ -]{0,80}?)[*`'\"]*(?:: | \\(| [-–—] |\t|,|\\r?$)")
	// inlineItem matches a name in a list on one line.
	inlineItem = lazy.Regexp(`(?m)[:,] ['"]?(\w[\w./@-]{0,80}\w)['"]?(?:,|\.?$)`)
)

func plain(v any) string {
	if f := number(v); f != nil {
		return strconv.FormatFloat(*f, 'f', -1, 64)
	}
	return text(v)
}

func normal(name string) string { return strings.Join(Words(name), "") }

// extract returns the named values in a tool's reply: members of JSON, and
// labelled or id-like words in prose.
func extract(tool, reply string) []Learned {
	reply = reply[:min(len(reply), maxLearnedText)]
	var found []Learned
	var walk func(key string, v any, depth int)
	walk = func(key string, v any, depth int) {
		if depth > maxDepth || len(found) >= 256 {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(fields(v))) {
			walk(normal(name), fields(v)[name], depth+1)
		}
		for _, item := range list(v)[:min(len(list(v)), maxPerKey)] {
			walk(key, item, depth+1)
		}
		if s := plain(v); s != "" && len(s) <= 200 && len(key) <= maxName && !strings.Contains(s, "\n") {
			found = append(found, Learned{tool, key, v})
		}
	}
	if start := strings.IndexAny(reply, "{["); start >= 0 {
		var v any
		if json.NewDecoder(strings.NewReader(reply[start:])).Decode(&v) == nil {
			walk("", v, 0)
		}
	}
	if len(found) > 0 {
		return found
	}
	reply = strings.Clone(reply[:min(len(reply), 8<<10)]) // parts of it are kept
	for _, match := range labelled().FindAllStringSubmatch(reply, 16) {
		found = append(found, Learned{tool, normal(match[1]), match[2]})
	}
	for _, match := range idLike().FindAllStringSubmatch(reply, 2) {
		found = append(found, Learned{tool, "id", strings.TrimPrefix(match[0], "id ")})
	}
	return found
}

// listedIn returns the names in a reply that is a plain list.
func listedIn(tool, reply string) (found []Learned) {
	reply = strings.Clone(reply[:min(len(reply), 4<<10)]) // parts of it are kept
	for _, pattern := range []*regexp.Regexp{listItem(), inlineItem()} {
		for _, match := range pattern.FindAllStringSubmatch(reply, maxNames/2) {
			found = append(found, Learned{Tool: tool, Value: match[1]})
		}
	}
	return found
}

// Learn remembers the values in a tool's reply.
func (m *Memory) Learn(tool, reply string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[string][]Learned{}
	}
	values := extract(tool, reply)
	m.keepNames(tool, slices.Concat(values, listedIn(tool, reply)))
	for _, l := range values {
		known := m.values[l.Key]
		fromTool := 0
		for _, k := range known {
			if k.Tool == tool {
				fromTool++
			}
		}
		if len(m.values) < maxKeys && len(known) < 16*maxPerKey && fromTool < maxPerKey && !slices.Contains(known, l) {
			m.values[l.Key] = append(known, l)
		}
	}
}

// keepNames keeps a few strings of a tool's first reply that has any, each under another key or none.
func (m *Memory) keepNames(tool string, values []Learned) {
	if len(m.names) >= maxKeys || slices.ContainsFunc(m.names, func(l Learned) bool { return l.Tool == tool }) {
		return
	}
	var kept []Learned
	for _, l := range values {
		repeats := func(k Learned) bool { return k.Value == l.Value || l.Key != "" && k.Key == l.Key }
		if text(l.Value) != "" && len(kept) < maxNames && !slices.ContainsFunc(kept, repeats) {
			kept = append(kept, l)
		}
	}
	m.names = append(m.names, kept...)
}

// listed returns the names that other tools gave out. Those of the tools that share a word with this one come first.
func (m *Memory) listed(tool string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	words := Words(tool)
	thing := strings.Join(words[min(1, len(words)):], " ")
	var near, far []string
	for _, l := range m.names {
		value := text(l.Value)
		switch {
		case l.Tool == tool || slices.Contains(near, value) || slices.Contains(far, value):
		case HasWord(Words(l.Tool), thing):
			near = append(near, value)
		case len(far) < 2*maxNames:
			far = append(far, value)
		}
	}
	return append(near, far...)
}

// lookup returns what other tools said that fits a parameter, the best first.
func (m *Memory) lookup(parameter, tool string) []Learned {
	m.mu.Lock()
	defer m.mu.Unlock()
	words := Words(parameter)
	if len(words) == 0 {
		return nil
	}
	last := strings.TrimSuffix(words[len(words)-1], "s")
	// The thing that it names is in the parameter's name, or else in the tool's.
	subject, generic := strings.Join(words, " "), []string{"name", "id", ""}
	if HasWord([]string{last}, "id name key handle slug uri") {
		generic = []string{last, ""}
		if subject = strings.Join(words[:len(words)-1], " "); subject == "" {
			subject = strings.Join(Words(tool), " ")
		}
	}
	var near, far []Learned
	for i, key := range slices.Compact(append([]string{normal(parameter)}, generic...)) {
		for _, l := range m.values[key] {
			switch {
			case l.Tool == tool:
			case i == 0 && len(words) > 1, HasWord(Words(l.Tool), subject):
				near = append(near, l)
			case i == 0, key == "id" && last == "id":
				far = append(far, l)
			}
		}
	}
	all := append(near, far...)
	return all[:min(len(all), maxPerKey)]
}

func (m *Memory) recall(parameter, tool string) []any {
	var values []any
	for _, l := range m.lookup(parameter, tool) {
		values = append(values, l.Value)
	}
	return values
}
