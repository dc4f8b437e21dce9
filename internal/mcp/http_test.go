package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"proofcell/internal/mcp/streamable"
)

// overHTTP returns a client that has connected to handler.
func overHTTP(t *testing.T, handler http.Handler) (*Client, Server) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	transport := streamable.New(func(ctx context.Context) (io.ReadWriteCloser, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}, server.URL+"/mcp")
	c := New(transport, transport, Options{Fill: func(json.RawMessage) json.RawMessage { return json.RawMessage(`{"who":"Ann"}`) }})
	t.Cleanup(func() { equal(t, c.Close(), nil) })
	return c, must(c.Connect(t.Context()))(t)
}

func serving(s *sdk.Server, options sdk.StreamableHTTPOptions) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, &options)
}

func addTool(s *sdk.Server, name, schema string, run func(context.Context, *sdk.CallToolRequest)) {
	s.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(schema)}, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		run(ctx, req)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "ran"}}}, nil
	})
}

func TestOfficialServerOverHTTP(t *testing.T) {
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			server := sdkServer(revision)
			handler := serving(server, sdk.StreamableHTTPOptions{Stateless: revision == statelessRevision})
			if revision == "2024-11-05" {
				handler = sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return server }, nil)
			}
			c, info := overHTTP(t, handler)
			equal(t, info.Protocol, revision)
			equal(t, len(must(c.Tools(t.Context()))(t).Items), 5)
			equal(t, call(t, c, "tools/call", `{"name":"echo0","arguments":{"a":1}}`).Text, `{"a":1}`)
			contains(t, call(t, c, "tools/call", `{"name":"ask"}`).Text, "Ann")
			equal(t, call(t, c, "tools/call", `{"name":"absent"}`).Code, -32602)
		})
	}
}

func TestArgumentsInHeaders(t *testing.T) {
	server := sdkServer(statelessRevision)
	addTool(server, "query", `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"},
		"more":{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"},"on":{"type":"boolean","x-mcp-header":"On"}}}}}`,
		func(context.Context, *sdk.CallToolRequest) {})
	handler := serving(server, sdk.StreamableHTTPOptions{Stateless: true})
	names := make(chan string, 1)
	c, _ := overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "resources/read" {
			names <- r.Header.Get("Mcp-Name")
		}
		handler.ServeHTTP(w, r)
	}))
	// The first call comes before any listing.
	for _, arguments := range []string{
		`{"region":"west"}`, `{}`, `{"region":null}`, `{"region":""}`, `{"more":{"n":-7,"on":false}}`,
		`{"region":"a\nb"}`, `{"region":" 世界 "}`, `{"region":"=?base64?literal?="}`,
	} {
		if got := call(t, c, "tools/call", `{"name":"query","arguments":`+arguments+`}`).Text; got != "ran" {
			t.Errorf("%s: %s", arguments, got)
		}
	}
	call(t, c, "resources/read", `{"uri":"Hello, 世界"}`)
	equal(t, <-names, "=?base64?SGVsbG8sIOS4lueVjA==?=")
}

// More calls are given up than may be under way at once.
func TestCancelOverHTTP(t *testing.T) {
	for _, revision := range []string{handshakeRevision, statelessRevision} {
		server, started := sdkServer(revision), make(chan struct{})
		addTool(server, "hang", `{"type":"object"}`, func(context.Context, *sdk.CallToolRequest) {
			started <- struct{}{}
			<-t.Context().Done()
		})
		c, _ := overHTTP(t, serving(server, sdk.StreamableHTTPOptions{Stateless: revision == statelessRevision}))
		for range 20 {
			ctx, cancel := context.WithCancel(t.Context())
			go func() { <-started; cancel() }()
			_, err := c.Call(ctx, "tools/call", json.RawMessage(`{"name":"hang"}`))
			wraps(t, err, context.Canceled)
		}
		equal(t, call(t, c, "tools/call", `{"name":"echo0","arguments":{}}`).Text, "{}")
	}
}

func TestServerThatHangsUpToBePolled(t *testing.T) {
	server := sdkServer(handshakeRevision)
	addTool(server, "slow", `{"type":"object"}`, func(_ context.Context, req *sdk.CallToolRequest) {
		req.Extra.CloseSSEStream(sdk.CloseSSEStreamArgs{RetryAfter: time.Millisecond})
	})
	c, _ := overHTTP(t, serving(server, sdk.StreamableHTTPOptions{EventStore: sdk.NewMemoryEventStore(nil)}))
	equal(t, call(t, c, "tools/call", `{"name":"slow"}`).Text, "ran")
}

func TestSessionThatTheServerEnds(t *testing.T) {
	server := sdkServer(handshakeRevision)
	c, _ := overHTTP(t, serving(server, sdk.StreamableHTTPOptions{JSONResponse: true}))
	call(t, c, "ping", "")
	for session := range server.Sessions() {
		equal(t, session.Close(), nil)
	}
	equal(t, call(t, c, "prompts/get", `{"name":"greet","arguments":{"who":"Bo"}}`).Text, "Hello Bo")
}

// The handshake must not carry the revision of the discovery before it.
func TestOldRevisionOverHTTP(t *testing.T) {
	handler := serving(sdkServer("2025-06-18"), sdk.StreamableHTTPOptions{})
	_, info := overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte(handshakeRevision)) || r.Header.Get("Mcp-Protocol-Version") == statelessRevision {
			http.Error(w, "unknown revision", http.StatusNotAcceptable)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	equal(t, info.Protocol, "2025-06-18")
}

func TestOddRepliesOverHTTP(t *testing.T) {
	const events, ok = "text/event-stream", `{"jsonrpc":"2.0","id":$id,"result":{"content":[{"type":"text","text":"ok"}]}}`
	replies := []struct{ contentType, body, want string }{
		{"application/json", `[{"jsonrpc":"2.0","method":"notifications/x"},` + ok + `]`, "ok"},
		{"application/json", `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"why not"}}`, "why not"},
		{"application/json", `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"why not"}}`, "why not"},
		{"text/html", "<p>", "HTTP: 200 OK"},
		{"Text/Event-Stream", "\ufeffdata: [\r: note\r\ndata:" + ok + "]\r\r", "ok"},
		{events, "data: {}\n\n", "HTTP: the stream ended without a reply"},
		{events, "id: 1\n\ndata: " + strings.Repeat("a", maxLine), "HTTP: an event is longer than 8 MiB"},
	}
	handler := serving(sdkServer("2025-03-26"), sdk.StreamableHTTPOptions{})
	c, _ := overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); scalar(get(body, "method")) != "tools/call" {
			handler.ServeHTTP(w, r)
			return
		}
		reply := replies[integer(get(body, "params", "name"))]
		w.Header().Set("Content-Type", reply.contentType)
		_, _ = io.WriteString(w, strings.ReplaceAll(reply.body, "$id", string(get(body, "id"))))
	}))
	for i, reply := range replies {
		equal(t, call(t, c, "tools/call", fmt.Sprintf(`{"name":"%d"}`, i)).Text, reply.want)
	}
}
