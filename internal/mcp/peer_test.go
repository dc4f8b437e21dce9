package mcp

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

// bubble runs a subtest on a fake clock, and fails it if a goroutine is left.
func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

// A peer is a scripted server's side of one message from the client.
type peer struct {
	out        *io.PipeWriter
	line       []byte
	id, method string
}

// say writes text with $id replaced by the message's id.
func (p peer) say(text string) {
	_, _ = io.WriteString(p.out, strings.ReplaceAll(text, "$id", p.id)) // fails once the client has left
}

func (p peer) result(body string) { p.say(`{"jsonrpc":"2.0","id":$id,"result":` + body + "}\n") }

func (p peer) refuse(code int) {
	p.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":$id,"error":{"code":%d,"message":"no"}}`+"\n", code))
}

func (p peer) param(path ...string) string { return scalar(get(get(p.line, "params"), path...)) }

// scripted returns a client whose every message goes to script, in turn.
func scripted(t *testing.T, script func(peer)) *Client {
	inR, inW := io.Pipe()
	outR, outW := io.Pipe()
	go func() {
		for r := bufio.NewReader(inR); ; {
			line, err := r.ReadBytes('\n')
			if err != nil {
				return
			}
			if !json.Valid(line) {
				t.Errorf("the client sent %q", line)
			}
			script(peer{outW, line, string(get(line, "id")), scalar(get(line, "method"))})
		}
	}()
	c := New(inW, outR, Options{})
	t.Cleanup(func() { equal(t, c.Close(), nil) })
	return c
}

func call(t *testing.T, c *Client, method, params string) Reply {
	t.Helper()
	return must(c.Call(t.Context(), method, json.RawMessage(params)))(t)
}

func names(l Listing[Tool]) []string {
	var names []string
	for _, tool := range l.Items {
		names = append(names, tool.Name)
	}
	return names
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%.2000s", diff)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%.300q lacks %q", got, want)
	}
}

func wraps(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got the error %v, want %v", got, want)
	}
}
