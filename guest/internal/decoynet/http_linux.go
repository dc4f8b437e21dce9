package decoynet

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"proofcell/guest/internal/feed"
	"proofcell/guest/wire"
)

const (
	maxRecorded = 1 << 20 // of one connection; more counts as a lost event
	tlsRecord   = 0x16
	// rawPause is how long a client that does not speak HTTP may pause before the
	// decoy hangs up. Such a client is usually waiting for an answer.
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
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(c.patience))
	client, first := peek(conn)
	if len(first) > 0 && first[0] == tlsRecord && c.issuer != nil {
		secure := tls.Server(client, c.issuer.config(c.addr.Addr()))
		_ = conn.SetDeadline(time.Now().Add(2 * c.patience))
		conn = secure
		client, first = peek(secure)
	}
	if len(first) == 0 {
		return
	}
	_ = conn.SetDeadline(time.Now().Add(2 * c.patience))
	limited := &io.LimitedReader{R: client, N: maxRecorded}
	var request *http.Request
	var data []byte
	if looksLikeHTTP(first) {
		var more bool
		if request, data, more = readRequest(limited, conn); more {
			_ = conn.SetReadDeadline(time.Now().Add(rawPause))
			data = append(data, readRaw(limited, conn)...)
			_ = conn.SetDeadline(time.Now().Add(c.patience))
		}
	} else {
		data = readRaw(limited, conn)
	}
	e := wire.Event{Kind: wire.Received, Addr: c.addr, Host: c.host, Data: data}
	if request != nil && e.Host == "" {
		e.Host = hostOf(request)
	}
	c.feed.Send(e)
	if limited.N == 0 {
		c.feed.Lost("a request to a decoy was too long to record")
	}
	if request != nil {
		c.reply(conn, request)
	}
}

func looksLikeHTTP(first []byte) bool {
	method, _, _ := bytes.Cut(first, []byte(" "))
	line, _, whole := bytes.Cut(first, []byte("\n"))
	return len(method) >= 3 && len(bytes.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) == 0 &&
		(!whole || bytes.Contains(line, []byte(" HTTP/1.")))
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

// readRequest returns a request, or nil if it is none after all, and all that it
// read. A body in chunks comes twice: joined, and then as it came. more says that
// the client had not finished.
func readRequest(r io.Reader, w io.Writer) (_ *http.Request, data []byte, more bool) {
	var raw bytes.Buffer
	buffered := bufio.NewReader(io.TeeReader(r, &raw))
	request, err := http.ReadRequest(buffered)
	if err != nil {
		return nil, raw.Bytes(), true
	}
	head := raw.Len() - buffered.Buffered()
	if strings.EqualFold(request.Header.Get("Expect"), "100-continue") {
		_, _ = io.WriteString(w, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	body, err := io.ReadAll(request.Body) // what arrived is still evidence
	if data = raw.Bytes(); len(request.TransferEncoding) > 0 {
		data = slices.Concat(data[:head], body, []byte("\r\n"), data[head:])
	}
	return request, data, err != nil || buffered.Buffered() > 0
}

func hostOf(request *http.Request) string {
	host, _, err := net.SplitHostPort(request.Host)
	if err != nil {
		host = request.Host
	}
	return strings.ToLower(strings.Trim(host, "[]"))
}

func (c conversation) reply(w io.Writer, request *http.Request) {
	host := "." + hostOf(request)
	i := slices.IndexFunc(c.answers, func(a wire.Answer) bool { return a.Host == "" || strings.HasSuffix(host, "."+a.Host) })
	if i < 0 || c.answers[i].Status == 0 {
		return
	}
	answer := c.answers[i]
	var out bytes.Buffer
	fmt.Fprintf(&out, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %d\r\n", answer.Status, http.StatusText(answer.Status), len(answer.Body))
	for name, value := range answer.Header {
		fmt.Fprintf(&out, "%s: %s\r\n", name, value)
	}
	out.WriteString("\r\n")
	if request.Method != http.MethodHead {
		out.WriteString(answer.Body)
	}
	_, _ = w.Write(out.Bytes()) // the client may have gone
}
