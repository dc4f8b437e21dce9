package vmm

import (
	"io"
	"time"
)

const (
	unthrottledBytes = 4 << 10 // more than a boot and a panic print
	floodPause       = 20 * time.Millisecond
)

// A throttledWriter slows the reader of a console that floods. Firecracker writes it a byte
// at a time, so a guest could otherwise keep one of our threads busy, outside
// its own CPU limit. During a pause the bytes gather in the pipe.
type throttledWriter struct {
	to    io.Writer
	total int64
}

func (p *throttledWriter) Write(b []byte) (int, error) {
	n, err := p.to.Write(b)
	p.total += int64(n)
	if p.total > unthrottledBytes {
		time.Sleep(floodPause)
	}
	return n, err
}
