package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
)

// pair returns two sessions on a connection with a kernel's buffer, as every real one has.
func pair(t *testing.T) (host, agent *Session) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	accepted, err := listener.Accept()
	must(t, err)
	host, agent = NewSession(dialled, Host), NewSession(accepted, Agent)
	t.Cleanup(func() { _, _ = host.Close(), agent.Close() })
	return host, agent
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, host, agent *Session) (ours, theirs *Stream) {
	ours, err := host.Open()
	must(t, err)
	theirs, err = agent.Accept()
	must(t, err)
	return ours, theirs
}

func TestAStreamThatIsNotReadBlocksNoOther(t *testing.T) {
	host, agent := pair(t)
	stuck, _ := open(t, host, agent)
	go func() { _, _ = stuck.Write(make([]byte, 4*window)) }()

	ours, theirs := open(t, host, agent)
	want := bytes.Repeat([]byte("0123456789"), window)
	go func() { _, _ = ours.Write(want); _ = ours.CloseWrite() }()
	if got, err := io.ReadAll(theirs); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d of %d bytes: %v", len(got), len(want), err)
	}
}

func TestACutStreamNeverLooksComplete(t *testing.T) {
	host, agent := pair(t)
	for _, cut := range []func(*Stream) error{(*Stream).Close, func(*Stream) error { return agent.Close() }} {
		ours, theirs := open(t, host, agent)
		_, err := theirs.Write([]byte("half"))
		must(t, errors.Join(err, cut(theirs)))
		if got, err := io.ReadAll(ours); err == nil || string(got) != "half" {
			t.Errorf("got %q and %v", got, err)
		}
	}
}

type script struct {
	io.Reader
	io.Writer
}

func (script) Close() error { return nil }

// play returns the error that a host's session ends with, when the agent sends data.
func play(data []byte) error {
	s := NewSession(script{bytes.NewReader(data), io.Discard}, Host)
	<-s.done
	return s.err
}

func frames(list ...frame) (data []byte) {
	for _, f := range list {
		data = f.appendTo(data)
	}
	return data
}

func TestAPeerThatBreaksTheProtocolEndsTheSession(t *testing.T) {
	hello, opened := frame{kind: frameHello, stream: version}, frame{kind: frameOpen, stream: 2}
	var flood []frame
	for id := range uint32(maxStreams + 1) {
		flood = append(flood, frame{kind: frameOpen, stream: 2 + 2*id})
	}
	for want, data := range map[string][]byte{
		"does not speak version": frames(frame{kind: frameHello, stream: version + 1}),
		"over the limit":         frames(hello, frame{frameData, 2, make([]byte, maxPayload+1)}),
		"ours to open":           frames(hello, frame{kind: frameOpen, stream: 1}),
		"opened twice":           frames(hello, opened, opened),
		"streams are open":       frames(append([]frame{hello}, flood...)...),
		"more than its credit":   frames(append([]frame{hello, opened}, slices.Repeat([]frame{{frameData, 2, make([]byte, maxPayload)}}, window/maxPayload+1)...)...),
		"more credit than":       frames(hello, opened, frame{frameCredit, 2, []byte{0, 0, 0, 1}}),
		"has no meaning":         frames(hello, opened, frame{kind: 99, stream: 2}),
	} {
		if err := play(data); !errors.Is(err, ErrClosed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Read[Response](bytes.NewReader(binary.BigEndian.AppendUint32(nil, MaxResponse+1)), MaxResponse); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("an oversized message gave %v", err)
	}
}

func TestEventsOverTheLimitAreCounted(t *testing.T) {
	var in inbox
	in.add(Event{Kind: Lost}, 1)
	for range maxBatchEvents + 2 {
		in.add(Event{Kind: Exec}, 1)
	}
	if batch := in.take(); len(batch.Events) != maxBatchEvents || batch.Dropped != 3 {
		t.Errorf("kept %d and dropped %d", len(batch.Events), batch.Dropped)
	}
}

func TestSealed(t *testing.T) {
	lo := Interface{Name: "lo", Loopback: true, Up: true}
	for _, test := range []struct {
		network *Network
		want    string
	}{
		{&Network{Interfaces: []Interface{lo, {Name: "sit0"}}, Routes: []Route{{To: "127.0.0.0/8", Interface: "lo"}}}, ""},
		{nil, "did not list"},
		{&Network{}, "no loopback"},
		{&Network{Interfaces: []Interface{lo, {Name: "eth0"}}}, `"eth0"`},
		{&Network{Interfaces: []Interface{lo, {Name: "sit0", Up: true}}}, `"sit0"`},
		{&Network{Interfaces: []Interface{lo}, Routes: []Route{{To: "0.0.0.0/0", Interface: "lo", Gateway: "10.0.0.1"}}}, "a route"},
	} {
		if err := test.network.sealed(); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v, want %q", test.network, err, test.want)
		}
	}
}
