package sandbox

import (
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"

	"proofcell/guest/wire"
	"proofcell/internal/egress"
)

// The test plays an agent that has been taken over.
func TestACellCannotSelectAnAddress(t *testing.T) {
	var listeners [3]net.Listener // the two ends of the session, an allowed host, and another
	for i := range listeners {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = listener.Close() }()
		listeners[i] = listener
	}
	allowed, other := listeners[1].Addr().String(), listeners[2].Addr().String()
	host, _ := egress.ParseHost(allowed)
	notices := make(chan string, 8)
	tunnel, err := NewTunnel(egress.New([]egress.Host{host}, nil), func(text string) { notices <- text })
	if err != nil {
		t.Fatal(err)
	}
	near, err := net.Dial("tcp", listeners[0].Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	far, err := listeners[0].Accept()
	if err != nil {
		t.Fatal(err)
	}
	agent := wire.NewSession(far, wire.Agent)
	defer func() { _ = agent.Close() }()
	go tunnel.serve(wire.NewSession(near, wire.Host).Accept)

	for _, test := range []struct {
		event wire.Event
		want  bool
	}{
		{wire.Event{Kind: wire.Connect, Addr: netip.MustParseAddrPort(allowed)}, true},
		{wire.Event{Kind: wire.Connect, Addr: netip.MustParseAddrPort(other), Host: allowed}, false},
		{wire.Event{Kind: wire.Connect, Host: other}, false},
		{wire.Event{Kind: wire.Connect, Addr: netip.MustParseAddrPort(allowed), Data: make([]byte, maxOpening)}, false},
		{wire.Event{Kind: wire.Lookup, Host: "a.test; reboot"}, false},
		{wire.Event{Kind: wire.Lookup, Host: "b.test"}, false},
	} {
		stream, err := agent.Open()
		if err != nil {
			t.Fatal(err)
		}
		_ = wire.Write(stream, test.event)
		if _, err := io.ReadFull(stream, make([]byte, 1)); (err == nil) != test.want {
			t.Errorf("%s to %s %q gave %v", test.event.Kind, test.event.Addr, test.event.Host, err)
		}
		_ = stream.Close()
	}
	if len(notices) != 1 || !strings.Contains(<-notices, "--allow-host b.test") {
		t.Error("the one plain name is not the one notice")
	}
}
