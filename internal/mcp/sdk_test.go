package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// sdkServer returns a server of the official SDK that speaks one revision.
func sdkServer(revision string) *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "notes", Version: "1.2"}, &sdk.ServerOptions{
		Instructions: "Be brief.", PageSize: 2, SupportedProtocolVersions: []string{revision},
	})
	if revision == statelessRevision {
		// Left alone, the SDK answers initialize even so.
		s.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
				if method == "initialize" {
					return nil, &jsonrpc.Error{Code: -32022, Message: "unsupported protocol version"}
				}
				return next(ctx, method, req)
			}
		})
	}
	for i := range 4 {
		addEcho(s, fmt.Sprint("echo", i))
	}
	s.AddTool(&sdk.Tool{Name: "ask", InputSchema: json.RawMessage(`{"type":"object"}`)}, ask)
	read := func(_ context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: req.Params.URI, MIMEType: "text/plain", Blob: []byte("a blob")}}}, nil
	}
	s.AddResource(&sdk.Resource{URI: "note://first", Name: "first"}, read)
	s.AddResourceTemplate(&sdk.ResourceTemplate{URITemplate: "note://all/{id}", Name: "any"}, read)
	s.AddPrompt(&sdk.Prompt{Name: "greet", Arguments: []*sdk.PromptArgument{{Name: "who", Description: "A name.", Required: true}}},
		func(_ context.Context, req *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: &sdk.TextContent{Text: "Hello " + req.Params.Arguments["who"]}}}}, nil
		})
	return s
}

func addEcho(s *sdk.Server, name string) {
	s.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
		func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			err := req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Message: "halfway"})
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(req.Params.Arguments)}}}, err
		})
}

// ask wants every kind of input. Under the old revisions the SDK turns that
// into requests of the server's own.
func ask(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	if len(req.Params.InputResponses) > 0 {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: req.Params.RequestState + string(encode(req.Params.InputResponses))}}}, nil
	}
	var inputs sdk.InputRequestMap
	err := json.Unmarshal([]byte(`{
		"r":{"method":"roots/list","params":{}},
		"s":{"method":"sampling/createMessage","params":{"maxTokens":9,"messages":[{"role":"user","content":{"type":"text","text":"Sum up."}}]}},
		"e":{"method":"elicitation/create","params":{"message":"Who?","requestedSchema":{"type":"object","properties":{"who":{"type":"string"}}}}}}`), &inputs)
	return &sdk.CallToolResult{InputRequests: inputs, RequestState: "state-1"}, err
}

func TestOfficialServer(t *testing.T) {
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		bubble(t, revision, func(t *testing.T) {
			ctx, server := t.Context(), sdkServer(revision)
			inR, inW := io.Pipe()
			outR, outW := io.Pipe()
			session := must(server.Connect(ctx, &sdk.IOTransport{Reader: inR, Writer: outW}, nil))(t)
			c := New(inW, outR, Options{
				Roots: []string{"/my work"},
				Fill:  func(json.RawMessage) json.RawMessage { return json.RawMessage(`{"who":"Ann"}`) },
			})
			defer func() {
				equal(t, c.Close(), nil)
				_ = session.Wait() // it reports the closed pipe
			}()

			equal(t, must(c.Connect(ctx))(t), Server{"notes", "1.2", revision, "Be brief.", Capabilities{Tools: true, Resources: true, Prompts: true, Logging: true}})
			tools := must(c.Tools(ctx))(t)
			equal(t, names(tools), []string{"ask", "echo0", "echo1", "echo2", "echo3"})
			equal(t, []bool{tools.Items[0].ReadOnly, tools.Items[1].ReadOnly}, []bool{false, true})
			equal(t, must(c.Resources(ctx))(t).Items[0].URI, "note://first")
			equal(t, must(c.Templates(ctx))(t).Items[0].URITemplate, "note://all/{id}")
			equal(t, must(c.Prompts(ctx))(t).Items[0].Arguments, []Argument{{"who", "A name.", true}})

			equal(t, call(t, c, "ping", "").Failed, false)
			equal(t, call(t, c, "tools/call", `{"name":"echo0","arguments":{"a":"<b>"}}`).Text, `{"a":"<b>"}`)
			equal(t, c.Aside(), Aside{Logs: []string{"halfway"}})
			equal(t, call(t, c, "resources/read", `{"uri":"note://all/7"}`).Text, "note://all/7\na blob")
			equal(t, call(t, c, "prompts/get", `{"name":"greet","arguments":{"who":"Bo"}}`).Text, "Hello Bo")
			equal(t, call(t, c, "tools/call", `{"name":"absent"}`).Code, -32602)

			asked := call(t, c, "tools/call", `{"name":"ask"}`).Text
			for _, want := range []string{"state-1", "file:///my%20work", "Done.", "Ann"} {
				contains(t, asked, want)
			}
			requests := c.Aside().Requests
			slices.SortFunc(requests, func(a, b Request) int { return strings.Compare(a.Method, b.Method) })
			equal(t, requests, []Request{{"elicitation/create", "Who?"}, {"sampling/createMessage", "Sum up."}})

			addEcho(server, "new")
			time.Sleep(time.Second) // of the bubble's clock; the SDK delays the notification
			synctest.Wait()
			equal(t, c.Aside().ListChanged, true)
			equal(t, len(must(c.Tools(ctx))(t).Items), 6)
		})
	}
}
