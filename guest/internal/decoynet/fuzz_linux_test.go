package decoynet

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"proofcell/guest/internal/feed"
	"proofcell/guest/wire"
)

// eventsOf returns what the host gets while do runs.
func eventsOf(t *testing.T, do func(*feed.Feed)) (events []wire.Event) {
	queue, stop := feed.New(), make(chan struct{})
	defer close(stop)
	r, w := io.Pipe()
	go queue.SendTo(w, stop)
	go func() {
		do(queue)
		queue.Send(wire.Event{Kind: wire.Synced})
	}()
	for {
		e, err := wire.Read[wire.Event](r, wire.MaxResponse)
		if err != nil {
			t.Fatal(err)
		}
		if e.Kind == wire.Synced {
			return events
		}
		events = append(events, e)
	}
}

// A query that is answered is reported, and its answer is a public address that leads back to the name.
func FuzzQuery(f *testing.F) {
	for _, kind := range []dnsmessage.Type{dnsmessage.TypeA, dnsmessage.TypeAAAA, dnsmessage.TypeTXT} {
		m := dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName("Data.example.com."), Type: kind, Class: dnsmessage.ClassINET}}}
		query, err := m.Pack()
		if err != nil {
			f.Fatal(err)
		}
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query []byte) {
		var network *Network
		var packed []byte
		events := eventsOf(t, func(queue *feed.Feed) {
			network = New(queue, nil)
			packed = network.resolve(query)
		})
		var asked, reply dnsmessage.Message
		if isQuery := asked.Unpack(query) == nil && !asked.Response && len(asked.Questions) == 1; isQuery != (packed != nil) {
			t.Fatalf("%+v got the reply %q", asked, packed)
		} else if !isQuery {
			return
		}
		if err := reply.Unpack(packed); err != nil || !reply.Response || reply.ID != asked.ID || !slices.Equal(reply.Questions, asked.Questions) {
			t.Fatalf("%+v got the reply %+v: %v", asked, reply, err)
		}
		name := strings.TrimSuffix(asked.Questions[0].Name.String(), ".")
		if len(events) != 1 || events[0].Kind != wire.Lookup || events[0].Host != string([]rune(name)) {
			t.Errorf("%q gave the events %+v", name, events)
		}
		if asked.Questions[0].Type == dnsmessage.TypeA {
			addr := netip.AddrFrom4(reply.Answers[0].Body.(*dnsmessage.AResource).A)
			if !addr.IsGlobalUnicast() || addr.IsPrivate() || network.NameOf(addr) != strings.ToLower(name) {
				t.Errorf("%q is %s, which is %q", name, addr, network.NameOf(addr))
			}
		}
	})
}

// A client sends all that it has, and hangs up.
type client struct {
	net.Conn
	sent     io.Reader
	received bytes.Buffer
}

func (c *client) Read(p []byte) (int, error)    { return c.sent.Read(p) }
func (c *client) Write(p []byte) (int, error)   { return c.received.Write(p) }
func (*client) Close() error                    { return nil }
func (*client) SetDeadline(time.Time) error     { return nil }
func (*client) SetReadDeadline(time.Time) error { return nil }

// converse returns what a decoy records of a connection, and what it replies.
func converse(t *testing.T, sent string) (recorded string, reply *bytes.Buffer) {
	c := &client{sent: strings.NewReader(sent)}
	events := eventsOf(t, func(queue *feed.Feed) {
		conversation{feed: queue, answers: []wire.Answer{{Status: http.StatusTeapot}}}.hold(c)
	})
	if len(events) != 1 || events[0].Kind != wire.Received {
		t.Fatalf("%q gave the events %+v", sent, events)
	}
	return string(events[0].Data), &c.received
}

// A decoy records what a connection sends, be that a request, the body of one, or neither.
func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		"GET /a HTTP/1.1\r\nHost: [::1]:80\r\n\r\nextra", "POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\ncut",
		"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\nzz", "GET key\r\n", "\x16\x03\x01",
		"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;key\r\na\r\n0\r\nTrailer: key\r\n\r\n",
		"GET / HTTP/1.1\r\n\r\n" + strings.Repeat("a", 5000) + "key",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sent string) {
		if end := strings.LastIndex(sent[:min(len(sent), 4096)], "\n"); sent == "" || len(sent) > 4096 && (end == 4095 || len(sent) > 8000 || strings.Contains(strings.ToLower(sent), "content-length")) {
			t.Skip("a request that ends with the buffer is answered at once")
		}
		_, afterHead, _ := strings.Cut(sent, "\r\n\r\n")
		if recorded, _ := converse(t, sent); recorded != sent && (!strings.Contains(strings.ToLower(sent), "chunked") || !strings.HasSuffix(recorded, afterHead)) {
			t.Errorf("it recorded %q", recorded)
		}
		const head = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
		recorded, reply := converse(t, fmt.Sprintf("%s1\r\n<\r\n%x\r\n%s\r\n0\r\n\r\n", head, len(sent), sent))
		response, err := http.ReadResponse(bufio.NewReader(reply), nil)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close() != nil || response.StatusCode != http.StatusTeapot || !strings.HasPrefix(recorded, head+"<"+sent) {
			t.Errorf("as a body it was recorded as %q, and got %s", recorded, response.Status)
		}
	})
}

// A server cannot hide a request by how it splits its TLS records between writes.
func FuzzRecords(f *testing.F) {
	f.Add([]byte("\x16\x03\x01\x00\x01a\x17\x03\x03\x00\x00\x17\x03\x03\x00\x2a"), uint8(3))
	f.Add([]byte("\x16\x03\x01\x00\x05\x17\x03\x03\xff\xff"), uint8(0))
	f.Fuzz(func(t *testing.T, records []byte, size uint8) {
		var split tap
		found := false
		for piece := range slices.Chunk(records, int(size)+1) {
			found = split.holdsRequest(piece) || found
		}
		if whole := new(tap).holdsRequest(records); found != whole {
			t.Errorf("in one write a request is seen: %t; in several: %t", whole, found)
		}
	})
}
