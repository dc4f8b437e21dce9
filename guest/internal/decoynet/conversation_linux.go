package decoynet

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"io"
	"net"
	"net/netip"
	"time"

	"proofcell/guest/internal/feed"
	"proofcell/guest/wire"
	"proofcell/internal/dbengine"
)

const (
	maxRecorded = 1 << 20 // of one connection; more counts as a lost event
	tlsRecord   = 0x16
	// rawPause is how long a client that does not speak HTTP may pause before the
	// decoy takes its turn. Such a client is usually waiting for an answer.
	rawPause = 20 * time.Millisecond
)

// A conversation is one connection to a decoy.
type conversation struct {
	feed     *feed.Feed
	addr     netip.AddrPort
	host     string
	answers  []wire.Answer
	issuer   *issuer
	patience time.Duration
	conn     *clientConn          // nil if the connection cannot be used again
	current  func() []wire.Answer // what the decoys say by now

	engine   *dbengine.Instance // nil if none answers at the port
	handOver func(*dbengine.Instance, dbengine.Client) bool
}

// peeked is a connection whose first bytes have gone into a buffer.
type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (p peeked) Read(b []byte) (int, error) { return p.reader.Read(b) }

// peek waits for the first bytes, and returns them without using them up.
func peek(conn net.Conn) (peeked, []byte) {
	p := peeked{conn, bufio.NewReader(conn)}
	_, _ = p.reader.Peek(1)
	first, _ := p.reader.Peek(p.reader.Buffered())
	return p, first
}

func (c conversation) hold(conn net.Conn) {
	if c.engine != nil && c.engine.Greets() && c.offerToEngine(conn, nil) {
		return
	}
	handedOver := false
	defer func() {
		if !handedOver {
			_ = conn.Close()
		}
	}()
	// A mail client waits to be greeted, but any other may use a mail port too.
	mail := isMailPort(c.addr.Port())
	wait := c.patience
	if c.answer().Raw != "" {
		wait /= 2 // so that what it does with the text falls within the sync that waits for this connection
	}
	if mail && c.addr.Port() != secureMailPort {
		wait = rawPause
	}
	if c.engine != nil { // a busy client may be slow to begin
		wait = max(wait, enginePatience)
	}
	_ = conn.SetDeadline(time.Now().Add(wait))
	client, first := peek(conn)
	if len(first) > 0 && first[0] == tlsRecord && c.issuer != nil {
		conn = c.secure(client)
		if mail {
			wait = rawPause
		} else if c.answer().Raw == "" {
			wait = max(wait, 2*c.patience)
		}
		_ = conn.SetDeadline(time.Now().Add(wait))
		client, first = peek(conn)
	}
	if handedOver = c.offerToEngine(client, first); handedOver {
		return
	}
	_ = conn.SetDeadline(time.Now().Add(2 * c.patience))
	limited := &io.LimitedReader{R: client, N: maxRecorded}
	switch {
	case len(first) == 0 && mail:
		c.serveMail(conn)
	case len(first) == 0:
		c.talkBack(conn, limited)
	case looksLikeHTTP(first):
		for c.serveHTTP(conn, limited) && c.awaitRequest(client) {
			c.answers = c.current()
			limited.N = maxRecorded
		}
	default:
		c.record(readRaw(limited, conn), limited)
		c.talkBack(conn, limited)
	}
}

// awaitRequest reports whether a client goes on after an answer, however much later. That counts as a new connection.
func (c conversation) awaitRequest(client peeked) bool {
	c.conn.pause()
	_ = client.SetDeadline(time.Time{})
	if _, err := client.reader.Peek(1); err != nil {
		return false
	}
	c.conn.resume()
	_ = client.SetDeadline(time.Now().Add(2 * c.patience))
	c.feed.Send(wire.Event{Kind: wire.Connect, Addr: c.addr, Host: c.host})
	return true
}

// secure returns the decoy's end of a TLS session on conn.
func (c conversation) secure(conn net.Conn) net.Conn {
	_ = conn.SetDeadline(time.Now().Add(2 * c.patience))
	session := tls.Server(conn, c.issuer.config(c.addr.Addr()))
	_ = session.Handshake() // every read then fails in the same way
	return session
}

// answer returns the answer for what is not HTTP, and so names no host itself.
func (c conversation) answer() wire.Answer {
	return wire.Choose(c.answers, cmp.Or(c.host, c.addr.Addr().String()), "")
}

// record reports what was read from client.
func (c conversation) record(data []byte, client *io.LimitedReader, recipients ...string) {
	if len(data) == 0 {
		return
	}
	c.feed.Send(wire.Event{Kind: wire.Received, Addr: c.addr, Host: c.host, Data: data, Recipients: recipients})
	if client.N == 0 {
		c.feed.Lost("a request to a decoy was too long to record")
	}
}

// talkBack sends the answer's raw text, if it has any, and records what comes of it.
func (c conversation) talkBack(conn net.Conn, client *io.LimitedReader) {
	raw := c.answer().Raw
	if raw == "" {
		return
	}
	_ = conn.SetDeadline(time.Now().Add(c.patience))
	_, _ = io.WriteString(conn, raw) // the client may have gone
	// A client that reads to the end before it acts must get one. What it then says still arrives.
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	c.record(readRaw(client, conn), client)
}

func readRaw(r io.Reader, conn net.Conn) []byte {
	var data []byte
	buffer := make([]byte, 16<<10)
	for range 1024 {
		n, err := r.Read(buffer)
		data = append(data, buffer[:n]...)
		if err != nil {
			break
		}
		_ = conn.SetReadDeadline(time.Now().Add(rawPause))
	}
	return data
}
