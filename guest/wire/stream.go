package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

// A Stream is a two-way byte stream within a [Session]. One goroutine may read
// while another writes. Read returns io.EOF only if the peer called CloseWrite,
// so a stream that was cut short never looks complete.
type Stream struct {
	session *Session
	id      uint32

	mu       sync.Mutex
	changed  sync.Cond
	unread   bytes.Buffer
	owed     int   // bytes read for which the peer has not got its credit back
	credit   int   // bytes that we may still send
	readErr  error // returned once unread is empty
	writeErr error
	closed   bool
}

func newStream(s *Session, id uint32) *Stream {
	stream := &Stream{session: s, id: id, credit: window}
	stream.changed.L = &stream.mu
	return stream
}

func (s *Stream) Read(p []byte) (int, error) {
	s.mu.Lock()
	for s.unread.Len() == 0 && s.readErr == nil {
		s.changed.Wait()
	}
	if s.unread.Len() == 0 {
		defer s.mu.Unlock()
		return 0, s.readErr
	}
	n := copy(p, s.unread.Next(len(p)))
	s.owed += n
	repay := 0
	if s.owed >= window/2 && s.readErr == nil {
		repay, s.owed = s.owed, 0
	}
	s.mu.Unlock()
	if repay > 0 {
		// A failure ends the session, which the next Read reports.
		_ = s.session.send(frame{frameCredit, s.id, binary.BigEndian.AppendUint32(nil, uint32(repay))})
	}
	return n, nil
}

func (s *Stream) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) {
		n, err := s.spend(min(len(p)-written, maxPayload))
		if err == nil {
			err = s.session.send(frame{frameData, s.id, p[written : written+n]})
		}
		if err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// spend waits for credit, and takes up to want of it.
func (s *Stream) spend(want int) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.credit == 0 && s.writeErr == nil {
		s.changed.Wait()
	}
	if s.writeErr != nil {
		return 0, s.writeErr
	}
	n := min(want, s.credit)
	s.credit -= n
	return n, nil
}

// CloseWrite sends the end of file. The stream can still be read.
func (s *Stream) CloseWrite() error {
	s.mu.Lock()
	err := s.writeErr
	s.writeErr = io.ErrClosedPipe
	s.changed.Broadcast()
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return s.session.send(frame{kind: frameEOF, stream: s.id})
}

// Close frees the stream and unblocks its reads and writes. The peer can still
// read what was sent before. It never fails.
func (s *Stream) Close() error {
	s.mu.Lock()
	again := s.closed
	s.closed = true
	s.unread = bytes.Buffer{}
	s.mu.Unlock()
	if !again {
		s.abandon(io.ErrClosedPipe)
		s.session.forget(s.id)
		_ = s.session.send(frame{kind: frameClose, stream: s.id}) // an ended session has closed it too
	}
	return nil
}

func (s *Stream) deliver(p []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unread.Len()+s.owed+len(p) > window {
		return errors.New("the peer sent more than its credit")
	}
	if s.readErr == nil {
		s.unread.Write(p)
		s.changed.Broadcast()
	}
	return nil
}

func (s *Stream) grant(n uint32) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if int64(s.credit)+int64(n) > window {
		return errors.New("the peer granted more credit than was spent")
	}
	s.credit += int(n)
	s.changed.Broadcast()
	return nil
}

func (s *Stream) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.readErr == nil {
		s.readErr = io.EOF
	}
	s.changed.Broadcast()
}

// abandon fails what has not yet ended with err.
func (s *Stream) abandon(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.readErr == nil {
		s.readErr = err
	}
	if s.writeErr == nil {
		s.writeErr = err
	}
	s.changed.Broadcast()
}

// Splice copies both ways between a stream and a connection until both
// directions have ended, and then closes the two.
func Splice(s *Stream, conn io.ReadWriteCloser) {
	both := func() { _, _ = s.Close(), conn.Close() }
	defer both()
	relay := func(dst io.Writer, src io.Reader) {
		_, err := io.Copy(dst, src)
		half, ok := dst.(interface{ CloseWrite() error })
		if err != nil || !ok || half.CloseWrite() != nil {
			both()
		}
	}
	var wg sync.WaitGroup
	wg.Go(func() { relay(s, conn) })
	relay(conn, s)
	wg.Wait()
}
