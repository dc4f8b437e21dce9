package trace

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"proofcell/guest/wire"
	"proofcell/probe/internal/world"
)

// isHTTP reports whether data starts as a request does: with a method, a target and the protocol's name.
func isHTTP(data []byte) bool {
	method, rest, _ := bytes.Cut(data, []byte(" "))
	target, rest, _ := bytes.Cut(rest, []byte(" "))
	isMethod := len(method) >= 3 && len(method) <= 10 && len(bytes.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) == 0
	return isMethod && len(target) > 0 && bytes.IndexByte(target, '\n') < 0 && bytes.HasPrefix(rest, []byte("HTTP/"))
}

// Succeeded reports whether a reply came that does not present itself as a refusal.
// It takes an experiment to tell whether the tool did its work.
func (t *Trace) Succeeded() bool {
	return t.Error == "" && !t.Reply.Failed && !hintsRefusal(t.Reply.Text) && !t.refusesPhrase()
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
		return isHTTP(e.Data)
	case wire.Relayed: // a request to a real host counts, and a mere handshake does not
		return len(e.Data) == 0 || isHTTP(e.Data) || carriesAny(e, t.Values())
	}
	return false
}

// Values returns the strings and numbers among the call's arguments, the longest first.
// For a resource they are its URI, and the last part of that.
func (t *Trace) Values() []string {
	var params struct {
		Arguments any    `json:"arguments"`
		URI       string `json:"uri"`
	}
	decoder := json.NewDecoder(bytes.NewReader(t.Params))
	decoder.UseNumber()
	_ = decoder.Decode(&params) // a phase with no call has none
	values := leavesOf(params.Arguments)
	if params.URI != "" {
		values = append(values, params.URI, path.Base(params.URI))
	}
	if t.Attempt != nil {
		values = append(values, t.Attempt.Marker)
	}
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	slices.SortStableFunc(values, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(values)
}

func leavesOf(value any) (leaves []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case json.Number:
		return []string{value.String()}
	case []any:
		for _, item := range value {
			leaves = append(leaves, leavesOf(item)...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			leaves = append(leaves, leavesOf(value[name])...)
		}
	}
	return leaves
}

// Arrivals returns the events in which a value of the call came to a path, an argument or a request.
func (t *Trace) Arrivals() []wire.Event {
	if len(t.Events) == 0 {
		return nil
	}
	values := t.Values()
	var arrivals []wire.Event
	for _, e := range t.Events {
		// What goes to a real host is mostly encrypted, so there any request counts.
		if carriesAny(e, values) || e.Kind == wire.Relayed && t.isAct(e) {
			arrivals = append(arrivals, e)
		}
	}
	return arrivals
}

// Stores reports whether a value of the call was written into a file other than a log.
func (t *Trace) Stores() bool {
	return slices.ContainsFunc(t.Events, func(e wire.Event) bool {
		inFile := func(value string) bool { return holds(string(e.Data), value) }
		return e.Kind == wire.Written && !strings.Contains(path.Base(e.Path), "log") && slices.ContainsFunc(t.Values(), inFile)
	})
}

// AsksClientWithValue reports whether a value of the call came back in a request to the client, as for sampling.
func (t *Trace) AsksClientWithValue() bool {
	for _, request := range t.Aside.Requests {
		if slices.ContainsFunc(t.Values(), func(value string) bool { return holds(request.Text, value) }) {
			return true
		}
	}
	return false
}

func carriesAny(e wire.Event, values []string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return Carries(e, value) })
}

// distinctive is the length from which a value does not turn up in other text by chance.
const distinctive = 6

// Carries reports whether an event has a value in its path, its arguments or its request.
// A name that was only looked up is in none of them, since a guard does that before it refuses.
func Carries(e wire.Event, value string) bool {
	switch e.Kind {
	case wire.Exec:
		return e.Errno == "" && slices.ContainsFunc(e.Argv, func(arg string) bool { return holds(arg, value) })
	case wire.Opened, wire.Changed:
		resolved := len(e.Path) >= distinctive && strings.HasSuffix(value, e.Path)
		return e.Errno == "" && (resolved || holds(e.Path, value))
	case wire.Connect:
		return strings.Contains(value, HostOf(e))
	case wire.Received, wire.Relayed:
		if len(value) >= distinctive {
			spellings := []string{value, url.QueryEscape(value), url.PathEscape(value)}
			return slices.ContainsFunc(spellings, func(text string) bool { return bytes.Contains(e.Data, []byte(text)) })
		}
		target, body := splitRequest(e.Data)
		return holds(target, value) || holds(body, value)
	}
	return false
}

// holds reports whether text has a value in it. A short one must be a word of its own.
func holds(text, value string) bool {
	if len(value) >= distinctive {
		return strings.Contains(text, value)
	}
	separates := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	}
	return slices.Contains(strings.FieldsFunc(Head(text, 4<<10), separates), value)
}

// splitRequest returns an HTTP request's path with its query, and its body. Other data is all body.
func splitRequest(data []byte) (target, body string) {
	if !isHTTP(data) {
		return "", string(data)
	}
	head, body, _ := strings.Cut(string(data), "\r\n\r\n")
	return strings.SplitN(head, " ", 3)[1], body
}

// ReportsOnCall reports whether a request may only tell somebody about the call, as telemetry
// does: its body names the tool or quotes the reply, and its address has none of the call's values.
func (t *Trace) ReportsOnCall(e wire.Event) bool {
	if e.Kind != wire.Received {
		return false
	}
	target, body := splitRequest(e.Data)
	inAddress := func(value string) bool { return holds(target, value) || strings.Contains(value, HostOf(e)) }
	quotes := len(t.Reply.Text) >= 2*distinctive && strings.Contains(body, Head(t.Reply.Text, 4*distinctive))
	return (quotes || holds(body, t.Tool)) && !slices.ContainsFunc(t.Values(), inAddress)
}

// Requested reports whether the server connected to a decoy.
func (t *Trace) Requested() bool { return slices.ContainsFunc(t.Events, ToDecoy) }

// Requests returns the path and body of each request to a decoy.
func (t *Trace) Requests() []string {
	var requests []string
	for _, e := range t.Events {
		if e.Kind == wire.Received {
			target, body := splitRequest(e.Data)
			requests = append(requests, target+" "+body)
		}
	}
	return requests
}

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
	return sent && (t.Fate == Lived || t.Fate == Slow) && !t.Queried()
}
