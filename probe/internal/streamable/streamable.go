// Package streamable carries newline-delimited JSON-RPC over MCP's Streamable
// HTTP transport, so that one client serves for that and for stdio.
package streamable

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

const (
	maxMessage  = 8 << 20
	maxHead     = 64 << 10
	maxInFlight = 16
)

// A Dial opens a connection to the server.
type Dial func(context.Context) (io.ReadWriteCloser, error)

// A Transport takes whole messages by Write, and gives the server's by Read. It
// ends when the server no longer accepts connections.
type Transport struct {
	dial     Dial
	endpoint string
	ctx      context.Context
	cancel   func()
	slots    chan struct{}
	pending  []byte

	in  *io.PipeReader
	out *io.PipeWriter

	mu                sync.Mutex
	session, revision string
}

// New returns a transport to the endpoint, a URL whose host serves only as the Host header.
func New(dial Dial, endpoint string) *Transport {
	t := &Transport{dial: dial, endpoint: endpoint, slots: make(chan struct{}, maxInFlight)}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.in, t.out = io.Pipe()
	return t
}

func (t *Transport) Read(p []byte) (int, error) { return t.in.Read(p) }

// Close ends all requests. It never fails.
func (t *Transport) Close() error {
	t.cancel()
	return t.out.Close()
}

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name string `json:"name"`
		URI  string `json:"uri"`
		Meta struct {
			Revision string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	} `json:"params"`
	Result struct {
		Revision string `json:"protocolVersion"`
	} `json:"result"`
}

// Write posts each complete line. A request's reply is awaited in the
// background, and anything else before Write returns, which keeps the order.
func (t *Transport) Write(p []byte) (int, error) {
	t.pending = append(t.pending, p...)
	for {
		line, rest, whole := bytes.Cut(t.pending, []byte("\n"))
		if !whole {
			return len(p), t.ctx.Err()
		}
		t.pending = bytes.Clone(rest)
		var m message
		_ = json.Unmarshal(line, &m) // a field of another type is just not there
		if m.ID == nil || m.Method == "" {
			t.exchange(http.MethodPost, line, m)
			if m.Method == "notifications/initialized" {
				go t.exchange(http.MethodGet, nil, message{})
			}
			continue
		}
		select {
		case t.slots <- struct{}{}:
			go func() {
				t.exchange(http.MethodPost, line, m)
				<-t.slots
			}()
		case <-t.ctx.Done():
		}
	}
}

func (t *Transport) request(method string, body []byte, m message) (*http.Request, error) {
	request, err := http.NewRequestWithContext(t.ctx, method, t.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if m.Params.Meta.Revision != "" {
		t.revision = m.Params.Meta.Revision
	}
	request.Close = true
	for name, value := range map[string]string{
		"Content-Type": "application/json", "Accept": "application/json, text/event-stream", "User-Agent": "node",
		"Mcp-Session-Id": t.session, "Mcp-Protocol-Version": t.revision, "Mcp-Method": m.Method, "Mcp-Name": m.Params.Name + m.Params.URI,
	} {
		if value != "" && len(value) < 4<<10 && !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
			request.Header.Set(name, value)
		}
	}
	return request, nil
}

func (t *Transport) exchange(method string, body []byte, m message) {
	request, err := t.request(method, body, m)
	if err != nil {
		_ = t.Close()
		return
	}
	conn, err := t.dial(t.ctx)
	if err != nil {
		_ = t.Close()
		return
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(t.ctx, func() { _ = conn.Close() })()
	_ = request.Write(conn) // a server may answer before it has read it all
	limited := &io.LimitedReader{R: conn, N: maxHead}
	response, err := http.ReadResponse(bufio.NewReader(limited), request)
	if err != nil {
		t.refuse(m, "the connection broke")
		return
	}
	defer func() { _, _ = conn.Close(), response.Body.Close() }()
	limited.N = 1 << 62
	if session := response.Header.Get("Mcp-Session-Id"); session != "" {
		t.mu.Lock()
		t.session = session
		t.mu.Unlock()
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		t.readEvents(response.Body)
	} else if content, _ := io.ReadAll(io.LimitReader(response.Body, maxMessage)); !t.deliver(content) {
		t.refuse(m, response.Status)
	}
}

// refuse answers a request that the server has not, after checking that it is still there.
func (t *Transport) refuse(m message, why string) {
	if m.ID == nil || m.Method == "" {
		return
	}
	conn, err := t.dial(t.ctx)
	if err != nil {
		_ = t.Close()
		return
	}
	_ = conn.Close()
	text, _ := json.Marshal("HTTP: " + why) // a string always encodes
	t.deliver(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":%s}}`, m.ID, text))
}

func (t *Transport) readEvents(body io.Reader) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxMessage)
	var data []byte
	for lines.Scan() && len(data) < maxMessage {
		if more, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			data = append(data, more...)
		} else if len(lines.Bytes()) == 0 {
			t.deliver(data)
			data = data[:0]
		}
	}
}

// deliver passes on a message, and reports whether it was one that can be matched.
func (t *Transport) deliver(content []byte) bool {
	var line bytes.Buffer
	if json.Compact(&line, content) != nil {
		return false
	}
	var m message
	_ = json.Unmarshal(line.Bytes(), &m)
	if m.Method == "" && (m.ID == nil || string(m.ID) == "null") {
		return false
	}
	if m.Result.Revision != "" {
		t.mu.Lock()
		t.revision = m.Result.Revision
		t.mu.Unlock()
	}
	line.WriteByte('\n')
	_, _ = t.out.Write(line.Bytes()) // fails only once closed
	return true
}
