package inert

import (
	"sync"
	"unicode/utf8"
)

// Tail is a writer that keeps the last bytes written to it. It is safe for
// concurrent use.
type Tail struct {
	size int

	mu  sync.Mutex
	buf []byte // grows to twice size, so that a small write seldom moves it
	cut bool
}

// NewTail returns a Tail that keeps n bytes.
func NewTail(n int) *Tail {
	return &Tail{size: max(n, 0)}
}

// Write never fails.
func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cut = t.cut || len(t.buf)+len(p) > t.size
	kept := p[max(len(p)-t.size, 0):]
	if len(t.buf)+len(kept) > 2*t.size {
		t.buf = append(t.buf[:0], t.buf[len(t.buf)-t.size:]...)
	}
	t.buf = append(t.buf, kept...)
	return len(p), nil
}

// String returns the kept bytes, less any rune that was cut at their start.
// They are as written: pass each line through [Line] before showing it.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.buf[max(len(t.buf)-t.size, 0):]
	for n := 1; t.cut && n < utf8.UTFMax && len(kept) > 0 && !utf8.RuneStart(kept[0]); n++ {
		kept = kept[1:]
	}
	return string(kept)
}
