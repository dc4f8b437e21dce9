package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"
)

// sentOn returns the bytes that frames carry on an open stream, and whether an end of file follows them.
func sentOn(id uint32, data []byte) (sent []byte, complete bool) {
	for opened := false; len(data) >= headerSize; {
		kind, stream, size := frameKind(data[0]), binary.BigEndian.Uint32(data[1:]), int(binary.BigEndian.Uint32(data[5:]))
		if data = data[headerSize:]; size > len(data) {
			break
		}
		payload := data[:size]
		switch data = data[size:]; {
		case stream != id:
		case !opened:
			opened = kind == frameOpen
		case kind == frameData:
			sent = append(sent, payload...)
		case kind == frameEOF || kind == frameClose:
			return sent, kind == frameEOF
		}
	}
	return sent, false
}

// Whatever the agent sends, the session ends, a stream gives only its own bytes, and one that was cut never looks complete.
func FuzzFrames(f *testing.F) {
	open2, open4 := frame{kind: frameOpen, stream: 2}, frame{kind: frameOpen, stream: 4}
	f.Add(frames(open2, frame{frameData, 2, []byte("x")}, frame{kind: frameEOF, stream: 2}, frame{kind: frameClose, stream: 2}))
	f.Add(frames(open2, open4, frame{frameData, 4, []byte("a")}, frame{frameCredit, 2, make([]byte, 4)}, frame{frameData, 2, []byte("b")}, frame{kind: framePark}))
	f.Add(frames(frame{frameData, 2, []byte("early")}, open2, frame{kind: frameClose, stream: 2}, frame{frameData, 2, []byte("late")}, frame{kind: frameEOF, stream: 2}))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := NewSession(script{bytes.NewReader(append(frames(frame{kind: frameHello, stream: version}), data...)), io.Discard}, Host)
		if <-s.done; !errors.Is(s.err, ErrClosed) {
			t.Errorf("the session ended with %v", s.err)
		}
		for range len(s.incoming) {
			stream := <-s.incoming
			got, err := io.ReadAll(stream)
			sent, complete := sentOn(stream.id, data)
			if stream.id%2 != 0 || len(got) > window || !bytes.HasPrefix(sent, got) || err == nil && (!complete || len(got) != len(sent)) {
				t.Errorf("stream %d gave %q and %v, and was sent %q", stream.id, got, err, sent)
			}
		}
	})
}
