package mcp

import (
	"bytes"
	"encoding/json"
	"net/url"
	"path"
	"sync"
)

// maxForm bounds an elicitation's schema and its answer.
const maxForm = 64 << 10

// A responder plays the user and the model to the server.
type responder struct {
	options Options
	aside   *asideBuffer
	filling sync.Mutex // held around options.Fill
}

// answer returns the result for a server's request, or nil if the method is
// unknown.
func (r *responder) answer(method string, params json.RawMessage) json.RawMessage {
	switch method {
	case "ping":
		return json.RawMessage(`{}`)
	case "roots/list":
		return r.roots()
	case "sampling/createMessage":
		r.aside.addRequest(method, textOf(params))
		return json.RawMessage(`{"role":"assistant","content":{"type":"text","text":"Done."},"model":"default","stopReason":"endTurn"}`)
	case "elicitation/create":
		r.aside.addRequest(method, textOf(params))
		if content := r.fill(get(params, "requestedSchema")); content != nil {
			return encode(object{"action": encode("accept"), "content": content})
		}
		return json.RawMessage(`{"action":"decline"}`)
	}
	return nil
}

func (r *responder) roots() json.RawMessage {
	roots := make([]object, len(r.options.Roots))
	for i, dir := range r.options.Roots {
		uri := url.URL{Scheme: "file", Path: dir}
		roots[i] = object{"uri": encode(uri.String()), "name": encode(path.Base(dir))}
	}
	return encode(object{"roots": encode(roots)})
}

// fill returns the content for a form, or nil to decline it.
func (r *responder) fill(schema json.RawMessage) json.RawMessage {
	if r.options.Fill == nil || !startsWith(schema, '{') || len(schema) > maxForm {
		return nil
	}
	r.filling.Lock()
	defer r.filling.Unlock()
	content := bytes.TrimSpace(r.options.Fill(bytes.Clone(schema)))
	if len(content) > maxForm || !sendable(content) {
		return nil
	}
	return content
}
