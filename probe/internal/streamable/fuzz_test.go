package streamable

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

type scripted struct {
	io.Reader
	io.Writer
}

func (scripted) Close() error { return nil }

// Whatever the response, each line that is passed on is JSON, and the request gets a reply or a failure.
func FuzzResponse(f *testing.F) {
	for _, seed := range []string{
		"HTTP/1.1 200 OK\r\n\r\n[{\"method\":\"a\"},\n{\"id\":7,\"result\":{}}]", "HTTP/1.1 500 \"\r\n\r\n[]", "HTTP/1.1 400 No\r\n\r\n{\"error\":{\n}}", "",
		"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: {\"method\":\r\ndata: \"a\"}\r\n\r\nid: 1\ndata:{\"id\":\"7\"}\n\n",
	} {
		f.Add(seed)
	}
	m := message{line: []byte("{}"), ID: json.RawMessage("7"), Method: "ping"}
	m.Params.Meta.Revision = "stateless" // so that no stream is resumed
	f.Fuzz(func(t *testing.T, response string) {
		transport := New(func(context.Context) (io.ReadWriteCloser, error) {
			return scripted{strings.NewReader(response), io.Discard}, nil
		}, "http://server.test/mcp")
		var failure failure
		go func() {
			_, failure = transport.post(t.Context(), http.Header{}, m)
			_ = transport.Close()
		}()
		out, err := io.ReadAll(transport)
		if err != nil || failure != nil && !json.Valid(failure) {
			t.Fatalf("it gives %v and the failure %q", err, failure)
		}
		last := ""
		for last = range strings.Lines(string(out)) {
			if !json.Valid([]byte(last)) {
				t.Errorf("%q is not JSON", last)
			}
		}
		if failure == nil && !strings.Contains(last, "7") {
			t.Errorf("it counts as answered by %q", last)
		}
	})
}

// Events are the same however their bytes arrive, and none hides the next.
func FuzzEvents(f *testing.F) {
	f.Add("\ufeff: comment\r\nevent: endpoint\rdata: a\r\ndata\nretry: 1\nid: 2\r\r\ndata:{")
	f.Add("data: a\r")
	eventsOf := func(r io.Reader) (events []string) {
		for kind, data := range new(stream).events(r) {
			events = append(events, kind+"|"+string(data))
		}
		return events
	}
	f.Fuzz(func(t *testing.T, text string) {
		text += "\n\n\ndata: last\n\n" // the first LF may complete a CRLF
		whole, trickled := eventsOf(strings.NewReader(text)), eventsOf(iotest.OneByteReader(strings.NewReader(text)))
		if len(whole) == 0 || whole[len(whole)-1] != "|last" || !slices.Equal(whole, trickled) {
			t.Errorf("at once it gives %q, and byte by byte %q", whole, trickled)
		}
	})
}
