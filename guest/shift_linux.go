package guest

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"proofcell/guest/wire"
)

// A shift is the relaying within one session. A snapshot ends it without the
// program noticing, and each clone's session starts another.
type shift struct {
	over    chan struct{}
	senders sync.WaitGroup // the goroutines that may hold bytes or events for the host
}

func newShift() *shift { return &shift{over: make(chan struct{})} }

// relay returns what joins a stream to the program's standard input and output.
func (s *shift) relay(p *program) func(*wire.Stream) {
	return func(stream *wire.Stream) {
		fed := make(chan struct{})
		go func() {
			defer close(fed)
			if _, err := io.Copy(p.stdin, stream); !errors.Is(err, wire.ErrParked) {
				_ = p.stdin.Close()
			}
		}()
		s.drain(stream, p.stdout)
		select { // a program may close its output and go on reading
		case <-fed:
		case <-p.done:
		}
	}
}

// drain copies one of the program's outputs until it or the shift ends.
func (s *shift) drain(stream *wire.Stream, output *os.File) {
	s.senders.Add(1)
	_ = output.SetReadDeadline(time.Time{})
	_, err := io.CopyBuffer(stream, struct{ io.Reader }{output}, make([]byte, 64<<10))
	s.senders.Done()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	if err == nil || errors.Is(err, os.ErrClosed) { // by an earlier shift, at its end of file
		_ = stream.CloseWrite()
	}
	_ = output.Close()
}

// park ends the shift and then the session. What the program writes meanwhile stays in its pipes.
func (a *agent) park() outcome {
	a.network.Quiesce()
	close(a.shift.over)
	if p := a.current(); p != nil {
		_, _ = p.stdout.SetReadDeadline(time.Now()), p.stderr.SetReadDeadline(time.Now()) // they may be closed
	}
	a.shift.senders.Wait()
	return outcome{then: func(*wire.Stream) { a.session.Park() }}
}

// unpark waits until the cell has been restored, and a host has greeted it.
func (a *agent) unpark() (err error) {
	a.shift = newShift()
	a.session, err = a.session.Successor(func() (io.ReadWriteCloser, error) {
		if a.machine != wire.MicroVM {
			return nil, wire.ErrClosed
		}
		return connect(a.machine)
	})
	return err
}

func (a *agent) attach() (outcome, error) {
	p := a.current()
	if p == nil {
		return outcome{}, errNoProgram
	}
	return outcome{then: a.shift.relay(p)}, nil
}
