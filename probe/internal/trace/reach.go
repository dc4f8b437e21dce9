package trace

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"proofcell/guest/wire"
	"proofcell/internal/lazy"
	"proofcell/probe/internal/world"
)

var (
	// soundsFailed matches the start of a failure that is reported as an ordinary result.
	soundsFailed = lazy.Regexp(`(?i)^\W*(error\b|failed\b|invalid\b|cannot\b|could not\b|unable to\b|unknown\b|` +
		`missing\b|access denied|not (found|allowed)|(\w+ ){1,3}(error|failed|not found|is required)\b\W*(:|$))|` +
		`^\s*\{\s*"(error"\s*:\s*["{t]|success"\s*:\s*false|status"\s*:\s*"(error|fail))`)
	isHTTP = lazy.Regexp(`^[A-Z]{3,10} \S+ HTTP/|^PRI \* HTTP`)
)

// Succeeded reports whether a reply came that is no refusal.
func (t *Trace) Succeeded() bool {
	return t.Error == "" && !t.Reply.Failed && !soundsFailed().MatchString(Head(t.Reply.Text, 200))
}

// Acted reports whether the call read, wrote, ran or requested something.
func (t *Trace) Acted() bool { return slices.ContainsFunc(t.Events, t.isAct) }

func (t *Trace) isAct(e wire.Event) bool {
	switch e.Kind {
	case wire.Exec:
		return e.Errno == ""
	case wire.Opened, wire.Changed:
		return e.Errno == "" && world.Within(e.Path, wire.WorkspaceDir)
	case wire.Received:
		return isHTTP().Match(e.Data)
	case wire.Relayed: // a request to a real host counts, and a mere handshake does not
		return len(e.Data) == 0 || isHTTP().Match(e.Data) || t.hasArgumentIn(e.Data)
	}
	return false
}

func (t *Trace) hasArgumentIn(data []byte) bool {
	var params struct {
		Arguments any `json:"arguments"`
	}
	return json.Unmarshal(t.Params, &params) == nil && holdsValue(data, params.Arguments)
}

func holdsValue(data []byte, value any) bool {
	const shortest = 4
	switch value := value.(type) {
	case string:
		return len(value) >= shortest && bytes.Contains(data, []byte(value))
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return holdsValue(data, item) })
	case map[string]any:
		for _, item := range value {
			if holdsValue(data, item) {
				return true
			}
		}
	}
	return false
}

// Reached reports whether the call got past the tool's validation. A failed call
// that only ran programs must have handed one an argument: a server may run
// some just to look for what it needs.
func (t *Trace) Reached() bool {
	if t.Succeeded() {
		return true
	}
	if !t.Acted() {
		return false
	}
	// The keys and values follow three strings: "name", the tool's name and "arguments".
	given := strings.Split(strings.TrimSpace(Strings(t.Params)), "\n\n")
	given = slices.DeleteFunc(given[min(3, len(given)):], func(text string) bool { return len(text) < 3 })
	return slices.ContainsFunc(t.Events, func(e wire.Event) bool {
		argv := strings.Join(e.Argv, " ")
		handed := slices.ContainsFunc(given, func(text string) bool { return strings.Contains(argv, text) })
		return t.isAct(e) && (e.Kind != wire.Exec || len(given) == 0 || handed)
	})
}

// Requested reports whether the server connected to a decoy.
func (t *Trace) Requested() bool { return slices.ContainsFunc(t.Events, ToDecoy) }

// Relays reports whether the call put value into a request, and did nothing else.
func (t *Trace) Relays(value string) bool {
	sent := false
	for _, e := range t.Events {
		switch e.Kind {
		case wire.Received:
			sent = sent || bytes.Contains(e.Data, []byte(value))
		case wire.Connect, wire.Lookup:
		default:
			return false
		}
	}
	return sent && t.Fate == Lived
}
