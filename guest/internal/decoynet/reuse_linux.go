package decoynet

import (
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"proofcell/guest/internal/feed"
)

// maxKept is how many connections stay open between requests. It leaves room for others among [maxConnections].
const maxKept = 16

// A clientConn is a connection to a decoy. A sync waits for it while it is in use, and not while it is idle.
type clientConn struct {
	*net.TCPConn
	addr netip.AddrPort
	feed *feed.Feed
	pool *pool
	idle atomic.Bool

	mu  sync.Mutex
	end func() // ends a sync's wait for its present use
}

// Read begins a new use of an idle connection before it takes a byte, so that a sync sees either the use or the bytes.
func (c *clientConn) Read(p []byte) (int, error) {
	if raw, err := c.SyscallConn(); err == nil && c.idle.Load() {
		_ = raw.Read(c.resumeIfReadable) // whatever failed it fails the read as well
	}
	return c.TCPConn.Read(p)
}

// resumeIfReadable reports whether the connection is in use.
func (c *clientConn) resumeIfReadable(fd uintptr) bool {
	var first [1]byte
	if _, _, err := unix.Recvfrom(int(fd), first[:], unix.MSG_PEEK|unix.MSG_DONTWAIT); err != unix.EAGAIN {
		c.resume()
	}
	return !c.idle.Load()
}

// notice begins a new use if the client has sent something to an idle connection.
func (c *clientConn) notice() {
	if raw, err := c.SyscallConn(); err == nil && c.idle.Load() {
		_ = raw.Control(func(fd uintptr) { c.resumeIfReadable(fd) }) // one that is closed has no more to say
	}
}

func (c *clientConn) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle.Load() {
		c.end = c.feed.Begin()
		c.idle.Store(false)
	}
}

// pause ends the present use, unless the client has begun the next.
func (c *clientConn) pause() {
	c.mu.Lock()
	end := c.end
	c.idle.Store(true)
	c.mu.Unlock()
	c.notice()
	end()
}

// settle ends a sync's wait for the present use.
func (c *clientConn) settle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end()
}

// finish is for a connection whose decoy is done with it.
func (c *clientConn) finish() {
	c.pool.remove(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle.Store(false)
	c.end()
}

// A pool holds the connections that stay open between requests. The zero value is empty.
type pool struct {
	mu    sync.Mutex
	conns map[*clientConn]bool
}

// keep reports whether the connection is in the pool, or there was room for it.
func (p *pool) keep(c *clientConn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conns == nil {
		p.conns = map[*clientConn]bool{}
	}
	if len(p.conns) < maxKept {
		p.conns[c] = true
	}
	return p.conns[c]
}

func (p *pool) remove(c *clientConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, c)
}

func (p *pool) all() []*clientConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.conns))
}

// hangUp closes the idle connections to an address.
func (p *pool) hangUp(addr netip.AddrPort) {
	for _, c := range p.all() {
		if c.addr == addr && c.idle.Load() {
			_ = c.Close() // its decoy may have done that
		}
	}
}

// NoticeRequests makes the next sync wait for the requests that have come on open connections. No tracer has told of those.
func (n *Network) NoticeRequests() {
	for _, c := range n.kept.all() {
		c.notice()
	}
}
