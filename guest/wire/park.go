package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// A cell outlives its session only through a snapshot. The agent ends the
// session with a frame of its own and then says nothing, so the snapshot holds
// no half-sent frame. Each clone gets a new session from whoever restored it.

// ErrParked is the end of a session that made way for a snapshot.
var ErrParked = fmt.Errorf("%w, for a snapshot", ErrClosed)

var errGreeted = errors.New("another host has greeted")

// Park ends the agent's side of the session, and leaves its connection open.
func (s *Session) Park() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.parked.Store(true)
	_, _ = s.conn.Write(frame{kind: framePark}.appendTo(nil)) // a host that misses it takes no snapshot
	s.stop(ErrParked)
}

// Successor waits for the session that follows a parked one. A restore either
// puts a new host behind the same connection, or breaks it, and then redial is called.
func (s *Session) Successor(redial func() (io.ReadWriteCloser, error)) (*Session, error) {
	if errors.Is(<-s.received, errGreeted) {
		return newSession(s.conn, s.side, true), nil
	}
	_ = s.conn.Close()
	conn, err := redial()
	if err != nil {
		return nil, err
	}
	return NewSession(conn, s.side), nil
}

// Park readies the cell for a snapshot, and ends the session. It returns the
// events since the last Sync; later ones go to each clone.
func (c *Client) Park(ctx context.Context) (Batch, error) {
	if _, err := c.call(ctx, Request{Op: OpPark}); err != nil {
		return c.inbox.take(), err
	}
	for _, ended := range []chan struct{}{c.session.done, c.inbox.ended} {
		if ended == nil {
			break // the cell is not set up
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return c.inbox.take(), context.Cause(ctx)
		}
	}
	if !errors.Is(c.session.err, ErrParked) {
		return c.inbox.take(), c.session.err
	}
	return c.inbox.take(), nil
}

// Attach takes over a clone of a cell that was parked while its program ran. It
// gives the clone the time and fresh entropy, and fails unless it is still sealed.
func (c *Client) Attach(ctx context.Context) (Stdio, error) {
	if err := c.Resume(ctx); err != nil {
		return Stdio{}, err
	}
	if err := c.follow(ctx); err != nil {
		return Stdio{}, err
	}
	return c.stdio(ctx, Request{Op: OpAttach})
}
