package streamable

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

type scripted struct {
	io.Reader
	io.Writer
}

func (scripted) Close() error { return nil }

// Whatever the response, each line is JSON, and the request gets a reply.
func FuzzResponse(f *testing.F) {
	const events = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
	for _, seed := range []string{
		"HTTP/1.1 200 OK\r\nMcp-Session-Id: a\r\n\r\n{\n\"id\":7,\"result\":{}}", "HTTP/1.1 500 \"\r\n\r\n[]", "",
		"HTTP/1.1 400 No\r\n\r\n" + `{"id":null,"error":{"code":1}}`,
		events + ": note\r\nevent: message\r\ndata: {\"method\":\r\ndata: \"a\"}\r\n\r\ndata:{",
		events + "id: 1\rretry: 5\r\rdata:[1,{\"id\":7}]\n\n", events + "id: 1\n\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		synctest.Test(t, func(t *testing.T) {
			transport := New(func(context.Context) (io.ReadWriteCloser, error) {
				conn := scripted{strings.NewReader(text), io.Discard}
				text = "" // later connections break
				return conn, nil
			}, "http://server.test/mcp")
			defer func() { _ = transport.Close() }()
			_, _ = io.WriteString(transport, `{"id":7,"method":"ping"}`+"\n")
			// Without a reply, the bubble's deadlock fails the test.
			for lines := bufio.NewReader(transport); ; {
				line, err := lines.ReadBytes('\n')
				if err != nil || !json.Valid(line) {
					t.Fatalf("%q is no message (%v)", line, err)
				}
				batch := []json.RawMessage{line}
				_ = json.Unmarshal(line, &batch)
				for _, one := range batch {
					var r reply
					if _ = json.Unmarshal(one, &r); r.answers(message{ID: json.RawMessage("7")}) {
						return
					}
				}
			}
		})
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
