package decoynet

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"proofcell/guest/wire"
)

func looksLikeHTTP(first []byte) bool {
	method, _, _ := bytes.Cut(first, []byte(" "))
	line, _, whole := bytes.Cut(first, []byte("\n"))
	return len(method) >= 3 && len(bytes.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) == 0 &&
		(!whole || bytes.Contains(line, []byte(" HTTP/1.")))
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

// serveHTTP records one request, and answers it. It reports whether another may follow.
func (c conversation) serveHTTP(conn net.Conn, client *io.LimitedReader) bool {
	request, data, more := readRequest(client, conn)
	if more {
		_ = conn.SetReadDeadline(time.Now().Add(rawPause))
		data = append(data, readRaw(client, conn)...)
		_ = conn.SetDeadline(time.Now().Add(c.patience))
	}
	if request == nil {
		c.record(data, client)
		c.talkBack(conn, client)
		return false
	}
	c.host = cmp.Or(c.host, hostOf(request))
	c.record(data, client)
	answer := wire.Choose(c.answers, hostOf(request), request.URL.Path)
	if answer.Delay > 0 {
		c.conn.settle()
		time.Sleep(answer.Delay)
		_ = conn.SetDeadline(time.Now().Add(c.patience))
	}
	switch {
	case answer.Raw != "" && strings.EqualFold(request.Header.Get("Upgrade"), "websocket"):
		c.serveWebSocket(conn, request, answer.Raw)
	case answer.Status != 0:
		keepAlive := !more && mayReuse(request) && c.conn != nil && c.conn.pool.keep(c.conn)
		_, _ = conn.Write(response(request, answer, keepAlive)) // the client may have gone
		return keepAlive
	}
	return false
}

// mayReuse reports whether a request is a library's that leaves its connection open. A client
// that is written by hand often reads until the connection ends.
func mayReuse(request *http.Request) bool {
	return !request.Close && (request.UserAgent() != "" || strings.EqualFold(request.Header.Get("Connection"), "keep-alive"))
}

func response(request *http.Request, answer wire.Answer, keepAlive bool) []byte {
	body := append([]byte(answer.Body), answer.Binary...)
	var out bytes.Buffer
	fmt.Fprintf(&out, "HTTP/1.1 %d %s\r\n", answer.Status, http.StatusText(answer.Status))
	if !keepAlive {
		out.WriteString("Connection: close\r\n")
	}
	fmt.Fprintf(&out, "Content-Length: %d\r\n", len(body))
	// A browser would ask for the page's icon once the call is over, and the request would pass for the next call's.
	if request.Header.Get("Upgrade-Insecure-Requests") != "" {
		out.WriteString("Content-Security-Policy: img-src data:\r\n")
	}
	for name, value := range answer.Header {
		fmt.Fprintf(&out, "%s: %s\r\n", name, value)
	}
	out.WriteString("\r\n")
	if request.Method != http.MethodHead {
		out.Write(body)
	}
	return out.Bytes()
}

// serveWebSocket accepts the upgrade and sends one text message, as RFC 6455 has them.
func (c conversation) serveWebSocket(conn net.Conn, request *http.Request, message string) {
	const (
		keySuffix = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
		wholeText = 0x81
		longForm  = 126 // a length of 16 bits follows
	)
	accept := sha1.Sum([]byte(request.Header.Get("Sec-WebSocket-Key") + keySuffix))
	out := fmt.Appendf(nil, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"+
		"Sec-WebSocket-Accept: %s\r\n\r\n", base64.StdEncoding.EncodeToString(accept[:]))
	message = message[:min(len(message), math.MaxUint16)]
	if len(message) < longForm {
		out = append(out, wholeText, byte(len(message)))
	} else {
		out = binary.BigEndian.AppendUint16(append(out, wholeText, longForm), uint16(len(message)))
	}
	_, _ = conn.Write(append(out, message...)) // the client may have gone
	_ = conn.SetDeadline(time.Now().Add(c.patience))
	_, _ = conn.Read(make([]byte, 4<<10)) // stay until the client has had its say
}
