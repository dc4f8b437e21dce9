package wire

import (
	"encoding/binary"
	"fmt"
	"io"
)

type frameKind byte

const (
	frameHello  frameKind = iota + 1 // first from each side; the stream field holds the version
	frameOpen                        // a new stream
	frameData                        // bytes, within the receiver's credit
	frameCredit                      // four bytes: how much more the sender may send
	frameEOF                         // the sender has no more to send
	frameClose                       // the sender neither sends nor reads any more
	framePark                        // the agent's last frame before a snapshot
)

const (
	headerSize = 9 // kind, stream and length, big-endian
	maxPayload = 64 << 10
	window     = 256 << 10 // the credit that a stream starts with
	maxStreams = 128
)

type frame struct {
	kind    frameKind
	stream  uint32
	payload []byte
}

func (f frame) appendTo(b []byte) []byte {
	b = append(b, byte(f.kind))
	b = binary.BigEndian.AppendUint32(b, f.stream)
	b = binary.BigEndian.AppendUint32(b, uint32(len(f.payload)))
	return append(b, f.payload...)
}

// readFrame reads one frame, whose payload lies in buf until the next call.
func readFrame(r io.Reader, buf *[maxPayload]byte) (frame, error) {
	header := buf[:headerSize]
	if _, err := io.ReadFull(r, header); err != nil {
		return frame{}, err
	}
	f := frame{kind: frameKind(header[0]), stream: binary.BigEndian.Uint32(header[1:])}
	size := binary.BigEndian.Uint32(header[5:])
	if size > maxPayload {
		return frame{}, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, maxPayload)
	}
	f.payload = buf[:size]
	_, err := io.ReadFull(r, f.payload)
	return f, err
}
