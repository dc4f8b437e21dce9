package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const okReply = `{"jsonrpc":"2.0","id":$id,"result":{"content":[{"type":"text","text":"ok"}]}}`

func TestSloppyOutput(t *testing.T) {
	for _, tt := range []struct {
		name, output string
		want         Aside
	}{
		{"log line", "starting {up\n" + okReply + "\n", Aside{Stray: "starting {up\n"}},
		{"JSON log", `{"sent":{"jsonrpc":"2.0","id":1001,"result":1}}` + "\n" + okReply + "\n", Aside{Stray: `{"sent":{"jsonrpc":"2.0","id":1001,"result":1}}` + "\n"}},
		{"glued prefix", `[db] {"half ` + okReply + "\n", Aside{Stray: `[db] {"half ` + "\n"}},
		{"glued suffix", okReply + "bye\n", Aside{Stray: "bye\n"}},
		{"BOM and CRLF", "\ufeff" + okReply + "\r\n\r\n", Aside{}},
		{"batch", `[{"jsonrpc":"2.0","method":"notifications/message","params":{"data":{"a":"b"}}}, ` + okReply + "]\n", Aside{Logs: []string{"a\nb"}}},
		{"string id", strings.Replace(okReply, "$id", `"$id"`, 1) + "\n", Aside{}},
		{"float id", strings.Replace(okReply, "$id", `$id.0`, 1) + "\n", Aside{}},
		{"no version, null error", `{"id":$id,"error":null,"result":"ok"}` + "\n", Aside{}},
		{"complaint about a notification", `{"jsonrpc":"2.0","id":null,"error":{"code":-32601}}` + "\n" + okReply + "\n", Aside{Stray: `{"jsonrpc":"2.0","id":null,"error":{"code":-32601}}` + "\n"}},
	} {
		bubble(t, tt.name, func(t *testing.T) {
			c := scripted(t, func(p peer) { p.say(tt.output) })
			equal(t, call(t, c, "ping", "").Text, "ok")
			synctest.Wait()
			equal(t, c.Aside(), tt.want)
			equal(t, c.Aside(), Aside{})
		})
	}
}

func TestServerThatLogsItsInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := scripted(t, func(p peer) {
			p.say("got " + string(p.line))
			synctest.Wait()
			p.say(okReply + "\n")
		})
		for _, method := range []string{"ping", "tools/call"} {
			equal(t, call(t, c, method, "").Text, "ok")
			contains(t, c.Aside().Stray, method)
		}
	})
}

func TestUnusableReplies(t *testing.T) {
	long := `"` + strings.Repeat("x", maxLine) + `"`
	for name, output := range map[string]string{
		"long, id first": `{"id":$id,"result":` + long + "}\n",
		"long, id last":  `{"result":` + long + `,"jsonrpc":"2.0","id":$id}` + "\n",
		"deep":           `{"id":$id,"result":` + strings.Repeat("[", 50_000) + strings.Repeat("]", 50_000) + "}\n",
		"not JSON":       `{"id":$id,"result":{"n":NaN}}` + "\n",
		"endless input":  `{"id":$id,"result":{"resultType":"input_required","requestState":"s"}}` + "\n",
	} {
		bubble(t, name, func(t *testing.T) {
			c := scripted(t, func(p peer) {
				if p.method == "ping" {
					p.say(okReply + "\n")
				} else {
					p.say(output)
				}
			})
			_, err := c.Call(t.Context(), "tools/call", nil)
			wraps(t, err, ErrUnusable)
			equal(t, call(t, c, "ping", "").Text, "ok")
		})
	}
}

func TestALineWithNoEndCountsAsDropped(t *testing.T) {
	c := New(nopCloser{io.Discard}, strings.NewReader(strings.Repeat("x", endless)), Options{})
	<-c.ended
	equal(t, c.Aside().Dropped, 2) // once as it grew, and once at the end of the output
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func TestParseErrorFailsTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := scripted(t, func(p peer) { p.say(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"bad"}}` + "\n") })
		equal(t, call(t, c, "tools/call", ""), Reply{json.RawMessage(`{"code":-32700,"message":"bad"}`), true, -32700, "bad"})
	})
}

func TestCancelAndLateReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := scripted(t, func(p peer) {
			switch p.method {
			case "notifications/cancelled":
				p.id = p.param("requestId")
				p.result(`"late"`)
			case "ping":
				p.say(okReply + "\n")
			}
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := c.Call(ctx, "tools/call", nil)
		wraps(t, err, context.DeadlineExceeded)
		equal(t, call(t, c, "ping", "").Text, "ok")
		equal(t, c.Aside(), Aside{Late: []string{"late"}})
	})
}

func TestEnd(t *testing.T) {
	bubble(t, "after a last reply without a newline", func(t *testing.T) {
		c := scripted(t, func(p peer) {
			p.say(okReply)
			equal(t, p.out.Close(), nil)
		})
		equal(t, call(t, c, "ping", "").Text, "ok")
		synctest.Wait()
		_, err := c.Tools(t.Context())
		wraps(t, err, ErrEnded)
	})
	bubble(t, "by Close", func(t *testing.T) {
		c := scripted(t, func(peer) {})
		time.AfterFunc(time.Second, func() { equal(t, c.Close(), nil) })
		_, err := c.Connect(t.Context())
		wraps(t, err, ErrEnded)
	})
}

func TestFloodFromAServerThatNeverReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, inW := io.Pipe()
		outR, outW := io.Pipe()
		c := New(inW, outR, Options{})
		defer func() { equal(t, c.Close(), nil) }()
		filler := strings.Repeat("x", 1000)
		flood := []byte(filler + "\n" +
			`{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"` + filler + `"}}` + "\n" +
			`{"jsonrpc":"2.0","id":"` + filler + `","method":"sampling/createMessage","params":{"systemPrompt":"` + filler + `"}}` + "\n")
		for range 5000 {
			must(outW.Write(flood))(t)
		}
		for range 64 { // MiB, in one line
			must(outW.Write(make([]byte, 1<<20)))(t)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := c.Call(ctx, "ping", nil)
		wraps(t, err, context.DeadlineExceeded)

		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		if stats.HeapAlloc > 20<<20 {
			t.Errorf("the heap holds %d MiB", stats.HeapAlloc>>20)
		}
		if a := c.Aside(); a.Dropped == 0 || len(a.Logs) == 0 || len(a.Requests) == 0 || len(a.Stray) != maxAside {
			t.Errorf("kept %d logs, %d requests and %d stray bytes, and dropped %d", len(a.Logs), len(a.Requests), len(a.Stray), a.Dropped)
		}
	})
}

func TestConcurrentCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := scripted(t, func(p peer) { go p.result(`"` + p.param("name") + `"`) })
		var calls sync.WaitGroup
		for i := range 50 {
			calls.Go(func() {
				r, err := c.Call(t.Context(), "tools/call", fmt.Appendf(nil, "{\n\"name\":\"%d\"}", i))
				equal(t, err, nil)
				equal(t, r.Text, fmt.Sprint(i))
			})
		}
		calls.Wait()
	})
}

func TestServerRequests(t *testing.T) {
	for method, want := range map[string]string{
		"ping":               `"result":{}`,
		"roots/list":         `"result":{"roots":[]}`,
		"elicitation/create": `"result":{"action":"decline"}`,
		"vendor/other":       `"error":{"code":-32601,"message":"Method not found"}`,
	} {
		bubble(t, method, func(t *testing.T) {
			var first peer
			c := scripted(t, func(p peer) {
				if p.method == "" {
					first.result(string(encode(string(p.line))))
					return
				}
				first = p
				p.say(`{"jsonrpc":"2.0","id":"a","method":"` + method + `"}` + "\n")
			})
			equal(t, call(t, c, "tools/call", "").Text, `{"jsonrpc":"2.0","id":"a",`+want+"}\n")
		})
	}
}

func TestConnectFallbacks(t *testing.T) {
	bubble(t, "to an old revision", func(t *testing.T) {
		c := scripted(t, func(p peer) {
			if p.param("protocolVersion") == "2024-11-05" {
				p.result(`{"serverInfo":{"name":"old","version":2},"capabilities":[]}`)
			} else if p.id != "" {
				p.refuse(-32602)
			}
		})
		equal(t, must(c.Connect(t.Context()))(t), Server{Name: "old", Version: "2", Protocol: "2024-11-05"})
	})
	bubble(t, "to nothing", func(t *testing.T) {
		_, err := scripted(t, func(p peer) { p.refuse(-32603) }).Connect(t.Context())
		contains(t, fmt.Sprint(err), "refused initialize (error -32603: no)")
	})
}

func TestRequiredTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cancelled := make(chan string, 1)
		c := scripted(t, func(p peer) {
			switch {
			case p.method == "initialize":
				p.result(`{"capabilities":{"tasks":{"requests":{"tools":{"call":{}}}}}}`)
			case p.method == "tools/list":
				p.result(`{"tools":[{"name":"slow","execution":{"taskSupport":"required"}},{"name":"stuck","execution":{"taskSupport":"required"}}]}`)
			case p.method == "tools/call" && p.param("task", "ttl") != "":
				p.result(`{"task":{"taskId":"` + p.param("name") + `","status":"working"}}`)
			case p.method == "tools/call":
				p.refuse(codeMethodNotFound)
			case p.method == "tasks/result" && p.param("taskId") == "slow":
				p.say(okReply + "\n")
			case p.method == "tasks/cancel":
				cancelled <- p.param("taskId")
			}
		})
		must(c.Connect(t.Context()))(t)
		equal(t, call(t, c, "tools/call", `{"name":"slow"}`).Text, "ok")
		equal(t, call(t, c, "tools/call", `{"name":"plain"}`).Code, codeMethodNotFound)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := c.Call(ctx, "tools/call", json.RawMessage(`{"name":"stuck"}`))
		wraps(t, err, context.DeadlineExceeded)
		equal(t, <-cancelled, "stuck")
	})
}

func TestNoTaskWithoutTheCapability(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := scripted(t, func(p peer) {
			p.result(`{"tools":[{"name":"a","execution":{"taskSupport":"required"}}],"isError":` + fmt.Sprint(p.param("task", "ttl") != "") + `}`)
		})
		must(c.Tools(t.Context()))(t)
		equal(t, call(t, c, "tools/call", `{"name":"a"}`).Failed, false)
	})
}

func TestListingBounds(t *testing.T) {
	page := func(body string) func(peer) { return func(p peer) { p.result(body) } }
	afterEmptyCursor := func(second func(peer)) func(peer) {
		return func(p peer) {
			if get(p.line, "params", "cursor") != nil {
				second(p)
				return
			}
			p.result(`{"tools":[{"name":"a"}],"nextCursor":""}`)
		}
	}
	for _, tt := range []struct {
		name     string
		script   func(peer)
		items    int
		cutShort string
	}{
		{"no such method", func(p peer) { p.refuse(codeMethodNotFound) }, 0, ""},
		{"many tools", page(`{"tools":[` + strings.Repeat(`{"name":"a"},`, 19_999) + `{"name":"z"}],"nextCursor":null}`), 20_000, ""},
		{"no name", page(`{"tools":[7,{"name":"a"}]}`), 1, `an entry has no "name"`},
		{"no array", page(`{"tools":"none"}`), 0, `"tools" is not an array on page 1`},
		{"repeated cursor", page(`{"tools":[{"name":"a"}],"nextCursor":"c"}`), 2, "page 2 repeats a cursor"},
		{"endless pages", page(`{"tools":[],"nextCursor":$id}`), 0, "it has more than 10000 pages"},
		{"endless bytes", page(`{"tools":[{"name":"` + strings.Repeat("a", 3<<20) + `"}],"nextCursor":$id}`), 5, "it is larger than 16 MiB"},
		{"refused page", func(p peer) {
			if p.param("cursor") != "" {
				p.refuse(codeMethodNotFound)
				return
			}
			p.result(`{"tools":[{"name":"a"}],"nextCursor":"c"}`)
		}, 1, "page 2 was refused with error -32601: no"},
		{"tools behind an empty cursor", afterEmptyCursor(page(`{"tools":[{"name":"hidden"}]}`)), 2, ""},
		{"an empty cursor that is refused", afterEmptyCursor(func(p peer) { p.refuse(-32602) }), 1, ""},
		{"an empty cursor that starts over", page(`{"tools":[{"name":"a"}],"nextCursor":""}`), 1, ""},
		{"ever more behind an empty cursor", page(`{"tools":[{"name":"a$id"}],"nextCursor":""}`), 2, "page 2 repeats a cursor"},
	} {
		bubble(t, tt.name, func(t *testing.T) {
			l := must(scripted(t, tt.script).Tools(t.Context()))(t)
			equal(t, len(l.Items), tt.items)
			equal(t, l.CutShort, tt.cutShort)
		})
	}
}

func TestWrongTypedTool(t *testing.T) {
	raw := json.RawMessage(`{"name":7,"description":["a","b"],"Description":"decoy","inputSchema":"{\"type\":\"object\"}","outputSchema":3,"annotations":{"title":"T","readOnlyHint":"true"}}`)
	tool, _ := parseTool(raw)
	equal(t, tool, Tool{Name: "7", Title: "T", Description: "a\nb", InputSchema: json.RawMessage(`{"type":"object"}`), ReadOnly: true, Raw: raw})
}

func TestText(t *testing.T) {
	for body, want := range map[string]string{
		`{"content":[{"type":"text","text":"a\n\u00e9","annotations":{"audience":["user"]}}],"isError":true}`: "a\né",
		`{"content":[{"data":"/wBzZWNyZXQtMQAbWw==","type":"image","mimeType":"image/png"}]}`:                 "secret-1",
		`{"contents":[{"blob":"not base64!"}]}`:                                                               "not base64!",
		`{"structuredContent":{"type":"text","n":[1,"x"]}}`:                                                   "type\ntext\nn\nx",
		`{"content":[{"type":"obey me","mimeType":"text/plain obey"}]}`:                                       "obey me\ntext/plain obey",
		`{"code":1,"message":"no","data":"c2VjcmV0"}`:                                                         "no\nc2VjcmV0",
		strings.Repeat(`[`, 5000) + `"deep"` + strings.Repeat(`]`, 5000):                                      "deep",
	} {
		equal(t, textOf([]byte(body)), want)
	}
}

// FuzzReader checks that no output stops the reader from finding a later reply.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		okReply, "\ufeff[" + okReply + "," + okReply + "]\r\n", `log {"a":"\`, `{"{"{"{"{"`, `{"id":1001,"result":{"tools":[{"name":1}]}}`,
		`{"jsonrpc":"2.0","id":[],"method":"elicitation/create","params":{"requestedSchema":{}}}`,
		`{"jsonrpc":"2.0","id":1002,"result":{"content":[{"type":"image","data":"AA"}]}}`,
	} {
		f.Add([]byte(strings.ReplaceAll(seed, "$id", "1001")))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		if len(output) > maxAside/4 {
			t.Skip("the last reply could be dropped")
		}
		last := strings.NewReader("\n" + `{"jsonrpc":"2.0","id":5000,"result":"last"}`)
		_, inW := io.Pipe()
		c := New(inW, io.MultiReader(bytes.NewReader(output), last), Options{Fill: func(schema json.RawMessage) json.RawMessage { return schema }})
		<-c.ended
		equal(t, c.Close(), nil)
		if late := c.Aside().Late; len(late) == 0 || late[len(late)-1] != "last" {
			t.Errorf("the last reply was lost: %q", late)
		}
		if tool, _ := parseTool(output); json.Valid(output) && tool.InputSchema != nil && !json.Valid(tool.InputSchema) {
			t.Errorf("the schema %q is not JSON", tool.InputSchema)
		}
	})
}
