package streamable

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"strconv"
	"time"
)

const (
	defaultRetry = time.Second
	minRetry     = 20 * time.Millisecond
)

// A stream is one of server-sent events, which may span connections.
type stream struct {
	lastID   string
	retry    time.Duration // how long to wait before the next connection
	overlong bool
}

// events yields the type and the data of each event on one connection.
func (s *stream) events(body io.Reader) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, maxMessage)
		lines.Split(eventLines())
		kind, id := "", s.lastID
		var data []byte
		for len(data) < maxMessage && lines.Scan() {
			if len(lines.Bytes()) == 0 {
				s.lastID = id
				if len(data) > 0 && !yield(kind, data[:len(data)-1]) {
					return
				}
				kind, data = "", data[:0]
				continue
			}
			field, value, _ := bytes.Cut(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")), []byte(":"))
			value = bytes.TrimPrefix(value, []byte(" "))
			switch string(field) {
			case "data":
				data = append(append(data, value...), '\n')
			case "event":
				kind = string(value)
			case "id":
				id = string(value)
			case "retry":
				if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
					s.retry = max(time.Duration(ms)*time.Millisecond, minRetry)
				}
			}
		}
		s.overlong = len(data) >= maxMessage || errors.Is(lines.Err(), bufio.ErrTooLong)
	}
}

// eventLines splits at CR, LF or both, and does not wait to see what follows a CR.
func eventLines() bufio.SplitFunc {
	afterCR, searched := false, 0
	return func(b []byte, _ bool) (int, []byte, error) {
		start := 0
		if afterCR && bytes.HasPrefix(b, []byte("\n")) {
			start = 1
		}
		from := max(start, searched)
		i := bytes.IndexAny(b[from:], "\r\n")
		if i < 0 {
			searched = len(b)
			return 0, nil, nil
		}
		afterCR, searched = b[from+i] == '\r', 0
		return from + i + 1, b[start : from+i], nil
	}
}

// follow passes on a stream's messages up to the reply to m, and closes r. A server
// may hang up early, and then expects to be asked for the rest.
func (t *Transport) follow(ctx context.Context, r response, m message) failure {
	for s := (stream{retry: defaultRetry}); ; {
		for _, data := range s.events(r.Body) {
			if t.deliver(data, m) {
				r.close()
				return nil
			}
		}
		r.close()
		switch {
		case s.overlong:
			t.overlong.Add(1)
			return failed("an event is longer than " + strconv.Itoa(maxMessage>>20) + " MiB")
		case m.ID != nil && (s.lastID == "" || m.isStateless()):
			return failed("the stream ended without a reply")
		}
		select {
		case <-time.After(s.retry):
		case <-ctx.Done():
		}
		var open bool
		if r, open = t.openStream(ctx, s.lastID); !open {
			return failed("the stream ended without a reply, and could not be resumed")
		}
	}
}

// listen passes on what the server says outside any request, if it offers to.
func (t *Transport) listen() {
	if r, open := t.openStream(t.ctx, ""); open {
		t.follow(t.ctx, r, message{})
	}
}

func (t *Transport) openStream(ctx context.Context, lastID string) (r response, open bool) {
	if ctx.Err() != nil {
		return r, false
	}
	header := t.header(message{})
	header.Set("Accept", "text/event-stream")
	setPlain(header, "Last-Event-Id", lastID)
	r, err := t.send(ctx, t.endpoint, header, nil)
	if err == nil && !r.isEvents() {
		r.close()
		return r, false
	}
	return r, err == nil
}
