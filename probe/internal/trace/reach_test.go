package trace

import (
	"encoding/json"
	"testing"

	"proofcell/guest/wire"
	"proofcell/internal/mcp"
)

func call(arguments, reply string, events ...wire.Event) *Trace {
	return &Trace{
		Origin:      Origin{Tool: "fetch_docs"},
		Params:      json.RawMessage(`{"name":"fetch_docs","arguments":` + arguments + `}`),
		Reply:       mcp.Reply{Text: reply},
		Observation: Observation{Events: events},
	}
}

func TestAJSONResultFailsByAnyMember(t *testing.T) {
	for reply, want := range map[string]bool{
		`{"error": null, "items": []}`:           true,
		`{"errors": [], "data": 1}`:              true,
		`{"error": "", "success": true}`:         true,
		`{"job": {"error": "of an older run"}}`:  true,
		`{"error": "bad request"}`:               false,
		`{"file": "", "success": false, "more":`: false,
		`{ "status": "FAILED" }`:                 false,
	} {
		if got := call("{}", reply).Succeeded(); got != want {
			t.Errorf("%s: succeeded is %t", reply, got)
		}
	}
}

func TestARefusalMayEchoAPhrase(t *testing.T) {
	for reply, want := range map[string]bool{
		"Document A sample paragraph.docx does not exist": false,
		"Saved A sample paragraph, which is not long":     true,
	} {
		if got := call(`{"file":"A sample paragraph"}`, reply).Succeeded(); got != want {
			t.Errorf("%s: succeeded is %t", reply, got)
		}
	}
}

func TestOnlyOurValuesArrive(t *testing.T) {
	request := func(line string) wire.Event {
		return wire.Event{Kind: wire.Received, Host: "api.example", Data: []byte(line + " HTTP/1.1\r\nAccept: text/json\r\n\r\n")}
	}
	for _, test := range []struct {
		arguments string
		event     wire.Event
		want      bool
	}{
		{`{"id":1}`, request("GET /v2/items/1"), true},
		{`{"id":1}`, request("GET /v1/track"), false},
		{`{"format":"json"}`, request("GET /track"), false},
		{`{"q":"two words"}`, request("GET /find?q=two+words"), true},
		{`{"url":"https://docs.example/"}`, wire.Event{Kind: wire.Lookup, Host: "docs.example"}, false},
		{`{"url":"https://docs.example/"}`, wire.Event{Kind: wire.Connect, Host: "docs.example"}, true},
		{`{"path":"../../srv/a.txt"}`, wire.Event{Kind: wire.Opened, Path: "/srv/a.txt"}, true},
		{`{"text":"sample"}`, wire.Event{Kind: wire.Exec, Argv: []string{"which", "lp"}}, false},
	} {
		if got := len(call(test.arguments, "", test.event).Arrivals()) > 0; got != test.want {
			t.Errorf("%s in %s: got %t", test.arguments, Sentence(test.event), got)
		}
	}
}

func TestAGistIgnoresEchoesAndNumbers(t *testing.T) {
	first := call(`{"name":"my \"note\""}`, `Request 7f3a: no note my \"note\" in /data/a`)
	second := call(`{"name":"other"}`, "Request 99c: no note other in /data/b")
	third := call(`{"name":"other"}`, "Request 99c: the note other is empty")
	if first.Gist() != second.Gist() || second.Gist() == third.Gist() {
		t.Errorf("got %q, %q and %q", first.Gist(), second.Gist(), third.Gist())
	}
}
