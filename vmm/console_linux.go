package vmm

import (
	"io"
	"time"
)

const (
	calmBytes  = 4 << 10 // more than a boot and a panic print
	floodPause = 20 * time.Millisecond
)

// paced slows the reader of a console that floods. Firecracker writes it a byte
// at a time, so a guest could otherwise keep one of our threads busy, outside
// its own CPU limit. During a pause the bytes gather in the pipe.
type paced struct {
	to    io.Writer
	total int64
}

func (p *paced) Write(b []byte) (int, error) {
	n, err := p.to.Write(b)
	if p.total += int64(n); p.total > calmBytes {
		time.Sleep(floodPause)
	}
	return n, err
}
