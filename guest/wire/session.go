package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

// ErrClosed is wrapped by every error that the end of a session causes.
var ErrClosed = errors.New("the connection to the cell has ended")

// A Side is one end of a session. The host numbers its streams oddly and the
// agent evenly, so that they never collide.
type Side uint32

// The two sides.
const (
	Host  Side = 1
	Agent Side = 2
)

// A Session carries many streams over one connection.
//
// Lock order: writing, then mu, then a stream's mu. The goroutine that reads
// never writes, so two sides with full pipes cannot block each other.
type Session struct {
	conn     io.ReadWriteCloser
	side     Side
	incoming chan *Stream
	greeted  chan struct{}
	done     chan struct{}
	received chan error // why reading ended
	parked   atomic.Bool

	writing sync.Mutex
	out     []byte

	mu      sync.Mutex
	streams map[uint32]*Stream
	nextID  uint32
	err     error
}

// NewSession starts a session on conn, and owns conn from then on. Closing
// conn must unblock its reads and writes.
func NewSession(conn io.ReadWriteCloser, side Side) *Session { return newSession(conn, side, false) }

// newSession is told whether the peer's first frame has been read already.
func newSession(conn io.ReadWriteCloser, side Side, greeted bool) *Session {
	s := &Session{
		conn:     conn,
		side:     side,
		incoming: make(chan *Stream, maxStreams),
		greeted:  make(chan struct{}),
		done:     make(chan struct{}),
		received: make(chan error, 1),
		streams:  map[uint32]*Stream{},
		nextID:   uint32(side),
	}
	go func() {
		err := s.receive(greeted)
		s.received <- err
		if errors.Is(err, ErrParked) {
			s.stop(err) // the agent would take a closed connection for the end of the cell
		} else if !s.parked.Load() {
			s.end(err)
		}
	}()
	_ = s.send(frame{kind: frameHello, stream: version}) // a failure ends the session
	return s
}

// Open starts a new stream.
func (s *Session) Open() (*Stream, error) {
	s.mu.Lock()
	id := s.nextID
	s.nextID += 2
	stream, err := s.add(id)
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return stream, s.send(frame{kind: frameOpen, stream: id})
}

// Accept waits for the peer to start a stream.
func (s *Session) Accept() (*Stream, error) {
	select {
	case stream := <-s.incoming:
		return stream, nil
	case <-s.done:
		return nil, s.err
	}
}

// Close ends the session and all its streams.
func (s *Session) Close() error {
	s.end(nil)
	return nil
}

// add registers a stream. The caller holds mu.
func (s *Session) add(id uint32) (*Stream, error) {
	switch {
	case s.err != nil:
		return nil, s.err
	case s.streams[id] != nil:
		return nil, fmt.Errorf("stream %d was opened twice", id)
	case len(s.streams) >= maxStreams:
		return nil, fmt.Errorf("more than %d streams are open", maxStreams)
	}
	s.streams[id] = newStream(s, id)
	return s.streams[id], nil
}

func (s *Session) forget(id uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.streams, id)
}

func (s *Session) send(f frame) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.parked.Load() {
		return ErrParked
	}
	s.out = f.appendTo(s.out[:0])
	if _, err := s.conn.Write(s.out); err != nil {
		s.end(err)
		return s.err
	}
	return nil
}

// end stops the session, and closes its connection.
func (s *Session) end(cause error) {
	err := ErrClosed
	if cause != nil && !errors.Is(cause, io.EOF) {
		err = fmt.Errorf("%w: %s", ErrClosed, cause.Error())
	}
	s.stop(err)
	_ = s.conn.Close() // the cause is already known
}

// stop fails all streams with err, unless that has happened before.
func (s *Session) stop(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return
	}
	s.err = err
	for _, stream := range s.streams {
		stream.abandon(err)
	}
	close(s.done)
}

func (s *Session) receive(greeted bool) error {
	r := bufio.NewReaderSize(s.conn, maxPayload+headerSize)
	buf := new([maxPayload]byte)
	if !greeted {
		hello, err := readFrame(r, buf)
		if err != nil {
			return err
		}
		if hello.kind != frameHello || hello.stream != version {
			return fmt.Errorf("the peer does not speak version %d of the protocol", version)
		}
	}
	close(s.greeted)
	for {
		f, err := readFrame(r, buf)
		switch {
		case err != nil:
		case f.kind == framePark && s.side == Host:
			err = ErrParked
		case !s.parked.Load():
			err = s.dispatch(f)
		case f.kind == frameHello:
			err = errGreeted // and it sends no more until it is greeted back, so r is empty
		}
		if err != nil {
			return err
		}
	}
}

func (s *Session) dispatch(f frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.kind == frameOpen {
		if f.stream%2 == uint32(s.side)%2 {
			return fmt.Errorf("the peer opened stream %d, which is ours to open", f.stream)
		}
		stream, err := s.add(f.stream)
		if err == nil {
			s.incoming <- stream // never blocks: a queued stream counts towards maxStreams
		}
		return err
	}
	stream := s.streams[f.stream]
	if stream == nil {
		return nil // closed here while the frame was on its way
	}
	switch {
	case f.kind == frameData:
		return stream.deliver(f.payload)
	case f.kind == frameCredit && len(f.payload) == 4:
		return stream.grant(binary.BigEndian.Uint32(f.payload))
	case f.kind == frameEOF:
		stream.finish()
	case f.kind == frameClose:
		stream.abandon(io.ErrClosedPipe)
	default:
		return fmt.Errorf("a frame of kind %d and %d bytes has no meaning", f.kind, len(f.payload))
	}
	return nil
}
