package streamable

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

type scripted struct {
	io.Reader
	io.Writer
}

func (scripted) Close() error { return nil }

// messagesOf returns the lines that a transport gives when a request gets the response.
func messagesOf(t *testing.T, response string) []string {
	transport := New(func(context.Context) (io.ReadWriteCloser, error) {
		return scripted{strings.NewReader(response), io.Discard}, nil
	}, "http://server.test/mcp")
	go func() {
		transport.exchange(http.MethodPost, []byte("{}"), message{ID: json.RawMessage("7"), Method: "ping"})
		_ = transport.Close()
	}()
	out, err := io.ReadAll(transport)
	if err != nil {
		t.Fatal(err)
	}
	lines := slices.Collect(strings.Lines(string(out)))
	for _, line := range lines {
		if !json.Valid([]byte(line)) || line[0] != '{' {
			t.Errorf("%q is no message", line)
		}
	}
	return lines
}

// Every line is one message, a plain response gives the request exactly one, and no event hides the next.
func FuzzResponse(f *testing.F) {
	const (
		reply  = `{"jsonrpc":"2.0","id":7,"result":{}}`
		events = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
	)
	for _, seed := range []string{
		"HTTP/1.1 200 OK\r\nMcp-Session-Id: a\r\n\r\n{\n\"id\":7,\"result\":{\"protocolVersion\":\"1\"}}", "HTTP/1.1 500 \"\r\n\r\n[]", "",
		": comment\r\nevent: message\r\ndata: {\"method\":\r\ndata: \"a\"}\r\n\r\ndata:{", events + "data:" + reply + "\n\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if lines := messagesOf(t, text); len(lines) != 1 && !strings.Contains(text, "text/event-stream") {
			t.Errorf("as a response it gives %q", lines)
		}
		if lines := messagesOf(t, events+text+"\n\ndata: "+reply+"\n\n"); len(lines) == 0 || lines[len(lines)-1] != reply+"\n" {
			t.Errorf("as events it hides the reply: %q", lines)
		}
	})
}
