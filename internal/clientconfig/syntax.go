package clientconfig

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tidwall/gjson"
	"gopkg.in/yaml.v3"

	"proofcell/internal/lazy"
	"proofcell/internal/textfile"
)

// This file finds where a setting is written, in each format.

// A span is a stretch of a config's decoded text. An end of zero means that it is not known.
type span struct{ start, end int }

// A written is a setting's value, as it stands in the text.
type written struct {
	span          // of a list, only the start is known
	isList bool   // and not an alias of one
	items  []span // of a list
	// isBlock says that a list's items each have a line that starts with a dash.
	isBlock bool
	// beside returns the edit that adds another setting after this one.
	beside func(name, value string) textfile.Edit
}

// A finder returns the value that the names of objects and the indexes of lists lead to. It is nil if there is none.
type finder func(text []byte, path []string) *written

// lineBefore returns what stands between the start of a place's line and that place.
func lineBefore(text []byte, at int) string {
	return string(text[bytes.LastIndexByte(text[:at], '\n')+1 : at])
}

func lineEnd(text []byte, at int) int {
	line, _, _ := bytes.Cut(text[at:], []byte("\n"))
	return at + len(line)
}

// gapBefore returns the space that sets an item off as the one at a place is set off.
func gapBefore(text []byte, at int) string {
	if before := lineBefore(text, at); strings.TrimSpace(before) == "" {
		return "\n" + before
	}
	return " "
}

func insertion(at int, text string) textfile.Edit {
	return textfile.Edit{Start: at, End: at, Text: text}
}

// quote returns a string in a form that JSON, TOML and YAML all read.
func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

func findInJSON(text []byte, path []string) *written {
	standard, err := textfile.StandardJSON(bytes.Clone(text))
	if err != nil {
		return nil
	}
	var key gjson.Result
	value := view(standard)
	for _, step := range path {
		key, value = jsonChild(value, step)
		if !value.Exists() {
			return nil
		}
	}
	w := &written{span: jsonSpan(value), isList: value.IsArray()}
	w.beside = func(name, added string) textfile.Edit {
		return insertion(w.end, ","+gapBefore(text, key.Index)+quote(name)+": "+added)
	}
	if w.isList {
		for _, item := range value.ForEach {
			w.items = append(w.items, jsonSpan(item))
		}
	}
	return w
}

// jsonChild takes the last of a repeated name, as clients do.
func jsonChild(parent gjson.Result, step string) (key, value gjson.Result) {
	for k, v := range parent.ForEach {
		if parent.IsObject() && nameOf(k) == step || parent.IsArray() && k.String() == step {
			key = k
			value = v
		}
	}
	return key, value
}

func jsonSpan(value gjson.Result) span { return span{value.Index, value.Index + len(value.Raw)} }

func findInTOML(text []byte, path []string) *written {
	var parser unstable.Parser
	parser.Reset([]byte(plainSpaces(text)))
	var table []string
	for parser.NextExpression() {
		expression := parser.Expression()
		if expression.Kind != unstable.KeyValue {
			table, _ = tomlKey(expression)
		} else if w := findInPair(text, expression, table, path, false); w != nil {
			return w
		}
	}
	return nil
}

// tomlKey returns the names in a dotted key, and where each is written.
func tomlKey(n *unstable.Node) (names []string, places []span) {
	for key := n.Key(); key.Next(); {
		names = append(names, string(key.Node().Data))
		places = append(places, tomlSpan(key.Node()))
	}
	return names, places
}

func tomlSpan(n *unstable.Node) span {
	return span{int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)}
}

func findInPair(text []byte, pair *unstable.Node, table, path []string, inline bool) *written {
	names, places := tomlKey(pair)
	names = slices.Concat(table, names)
	value := pair.Value()
	if value.Kind == unstable.InlineTable {
		for inner := value.Children(); inner.Next(); {
			if w := findInPair(text, inner.Node(), names, path, true); w != nil {
				return w
			}
		}
	}
	if !slices.Equal(names, path) {
		return nil
	}
	last := places[len(places)-1]
	w := &written{span: tomlSpan(value)}
	w.beside = func(name, added string) textfile.Edit {
		if inline {
			return insertion(w.end, ", "+string(text[places[0].start:last.start])+name+" = "+added)
		}
		return insertion(lineEnd(text, w.end), "\n"+lineBefore(text, last.start)+name+" = "+added)
	}
	if value.Kind == unstable.Array {
		w.isList = true
		w.start = last.end + bytes.IndexByte(text[last.end:], '[')
		for item := value.Children(); item.Next(); {
			w.items = append(w.items, tomlSpan(item.Node()))
		}
	}
	return w
}

func findInYAML(text []byte, path []string) *written {
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return nil
	}
	var parent, key *yaml.Node
	value := document.Content[0]
	for _, step := range path {
		parent = value
		key, value = yamlChild(parent, step)
		if value == nil {
			return nil
		}
	}
	w := &written{span: yamlSpan(text, value)}
	w.beside = func(name, added string) textfile.Edit {
		if parent.Style == yaml.FlowStyle {
			return insertion(w.end, ", "+name+": "+added)
		}
		return insertion(lineEnd(text, w.end), "\n"+strings.Repeat(" ", key.Column-1)+name+": "+added)
	}
	if value.Kind == yaml.SequenceNode {
		w.isList = true
		w.isBlock = value.Style != yaml.FlowStyle
		for _, item := range value.Content {
			w.items = append(w.items, yamlSpan(text, item))
		}
	}
	return w
}

// yamlChild follows no alias, since what that leads to belongs to another entry too.
func yamlChild(parent *yaml.Node, step string) (key, value *yaml.Node) {
	if i, err := strconv.Atoi(step); err == nil && parent.Kind == yaml.SequenceNode && i < len(parent.Content) {
		return parent.Content[i], parent.Content[i]
	}
	for i := 0; parent.Kind == yaml.MappingNode && i+1 < len(parent.Content); i += 2 {
		if parent.Content[i].Value == step {
			return parent.Content[i], parent.Content[i+1]
		}
	}
	return nil, nil
}

var quotedYAML = lazy.Regexp(`\A(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\n]|'')*')`)

// yamlSpan knows the end only of an alias, and of a scalar on one line with no anchor or tag.
func yamlSpan(text []byte, n *yaml.Node) span {
	start := 0
	for range n.Line - 1 {
		start = min(lineEnd(text, start)+1, len(text))
	}
	for range n.Column - 1 {
		_, size := utf8.DecodeRune(text[start:])
		start += size
	}
	token := n.Value
	switch {
	case n.Kind == yaml.AliasNode:
		token = "*" + n.Value
	case n.Style == yaml.DoubleQuotedStyle || n.Style == yaml.SingleQuotedStyle:
		token = string(quotedYAML().Find(text[start:]))
	}
	if token == "" || !bytes.HasPrefix(text[start:], []byte(token)) {
		return span{start: start}
	}
	return span{start, start + len(token)}
}
