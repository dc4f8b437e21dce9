package session

import (
	"bytes"
	"slices"
	"sync"

	"proofcell/internal/inert"
)

const (
	maxFreshLog = 1 << 20 // of standard error that waits to be searched
	logEnd      = 8 << 10 // what is kept of each end
)

// A log is a server's standard error.
type log struct {
	tail *inert.Tail
	done chan struct{}

	mu      sync.Mutex
	head    []byte
	total   int
	fresh   []byte
	overlap int // how many bytes of fresh were handed out before
	dropped bool
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.head = append(l.head, p[:min(len(p), logEnd-len(l.head))]...)
	l.total += len(p)
	if len(l.fresh) < maxFreshLog {
		l.fresh = append(l.fresh, p...)
	} else {
		l.dropped = true
	}
	return l.tail.Write(p)
}

// ends returns the log's start and its end. The cause of a crash often stands above a long trace.
func (l *log) ends() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.total <= logEnd {
		return l.tail.String()
	}
	head := l.head[:min(len(l.head), l.total-logEnd)]
	return string(head[:bytes.LastIndexByte(head, '\n')+1]) + "…\n" + l.tail.String()
}

// take returns what is new, after the last few bytes of what is not, so that a
// secret cut in two is found.
func (l *log) take() (text string, dropped bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.fresh) == l.overlap {
		return "", false
	}
	text = string(l.fresh)
	dropped = l.dropped
	l.fresh = slices.Clone(l.fresh[max(0, len(l.fresh)-32):])
	l.overlap = len(l.fresh)
	l.dropped = false
	return text, dropped
}
