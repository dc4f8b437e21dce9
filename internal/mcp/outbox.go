package mcp

import (
	"io"
	"slices"
	"sync"
)

// maxBacklog bounds the bytes that a server can make us queue by not reading.
const maxBacklog = 1 << 20

// An outbox queues lines for the server, so that neither a caller nor the
// reader ever blocks on a server that does not read.
type outbox struct {
	wake chan struct{}

	mu      sync.Mutex
	queue   []*letter
	backlog int // bytes in queue
}

type letter struct{ line []byte }

func newOutbox() *outbox { return &outbox{wake: make(chan struct{}, 1)} }

// post queues a line whatever the backlog. A caller that may post without
// bound must withdraw what it gives up on.
func (o *outbox) post(line []byte) *letter {
	l := &letter{line}
	o.mu.Lock()
	o.queue = append(o.queue, l)
	o.backlog += len(line)
	o.mu.Unlock()
	signal(o.wake)
	return l
}

// offer queues a line unless the backlog is full, and reports whether it did.
func (o *outbox) offer(line []byte) bool {
	o.mu.Lock()
	room := o.backlog < maxBacklog
	o.mu.Unlock()
	if room {
		o.post(line)
	}
	return room
}

// withdraw takes l back, and reports false if its writing has begun.
func (o *outbox) withdraw(l *letter) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.Index(o.queue, l)
	if i < 0 {
		return false
	}
	o.queue = slices.Delete(o.queue, i, i+1)
	o.backlog -= len(l.line)
	return true
}

func (o *outbox) next() *letter {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		return nil
	}
	l := o.queue[0]
	o.queue[0], o.queue = nil, o.queue[1:]
	o.backlog -= len(l.line)
	return l
}

// drain writes the queue to w until stop is closed or a write fails. A failed
// write ends no call: the server may still answer, and if it has died, the end
// of its output says so after its last words have been read.
func (o *outbox) drain(w io.Writer, stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-o.wake:
		}
		for l := o.next(); l != nil; l = o.next() {
			if _, err := w.Write(l.line); err != nil {
				return
			}
		}
	}
}
