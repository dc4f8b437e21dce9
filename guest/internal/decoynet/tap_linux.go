package decoynet

import (
	"bytes"
	"encoding/binary"
	"slices"

	"proofcell/guest/internal/feed"
	"proofcell/guest/wire"
)

const (
	httpsPort       = 443
	recordHeader    = 5
	applicationData = 0x17
	// The most that an encrypted record holds which is no request: TLS 1.3's
	// Finished, which comes first, and later an alert or an HTTP/2 ping.
	maxFinished, maxChatter = 69, 41
)

// A tap reports what the server sends on one connection to a real host, before
// the host gets it. Of HTTPS it can tell only that a request was made.
type tap struct {
	feed *feed.Feed
	to   wire.Destination

	begun, https bool
	header       []byte // of the next TLS record, as far as it has come
	body         int    // what is left of the current one
	encrypted    bool   // a record of application data has gone by
}

func (t *tap) sent(data []byte) {
	if !t.begun {
		offersHTTP := bytes.Contains(data, []byte("\x08http/1.1")) || bytes.Contains(data, []byte("\x00\x03\x02h2"))
		t.begun, t.https = true, data[0] == tlsRecord && (t.to.Addr.Port() == httpsPort || offersHTTP)
	}
	e := wire.Event{Kind: wire.Relayed, Addr: t.to.Addr, Host: t.to.Name}
	if !t.https {
		e.Data = slices.Clone(data)
	} else if !t.holdsRequest(data) {
		return
	}
	t.feed.Send(e)
}

// holdsRequest follows the TLS records, and reports whether one that is long enough for a request begins.
func (t *tap) holdsRequest(data []byte) (found bool) {
	for len(data) > 0 {
		if t.body > 0 {
			n := min(t.body, len(data))
			t.body, data = t.body-n, data[n:]
			continue
		}
		if t.header, data = append(t.header, data[0]), data[1:]; len(t.header) < recordHeader {
			continue
		}
		t.body = int(binary.BigEndian.Uint16(t.header[3:]))
		if t.header[0] == applicationData {
			found = found || t.body > maxFinished || t.encrypted && t.body > maxChatter
			t.encrypted = true
		}
		t.header = t.header[:0]
	}
	return found
}
