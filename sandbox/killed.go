package sandbox

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"proofcell/internal/fault"
)

// An agentConn is the connection to an agent. It notes whether it has broken.
type agentConn struct {
	io.ReadWriteCloser
	broken atomic.Bool
}

func (c *agentConn) Read(p []byte) (int, error)  { return c.note(c.ReadWriteCloser.Read(p)) }
func (c *agentConn) Write(p []byte) (int, error) { return c.note(c.ReadWriteCloser.Write(p)) }

func (c *agentConn) note(n int, err error) (int, error) {
	if err != nil {
		c.broken.Store(true)
	}
	return n, err
}

// end closes a cell, and fails if it had been killed from outside. A cell that
// crashed, or met one of its limits, may be the server's work and is no failure here.
func (s *Sandbox) end(b *boot) error {
	var err error
	if b.conn != nil && b.conn.broken.Load() && b.killed() {
		err = fault.Host(fmt.Errorf("something on this host killed a %s cell: look for an out-of-memory killer or a cleaner of processes, and try again", s.name))
		s.killed.Store(&err)
	}
	return errors.Join(err, b.cleanUp())
}

// Killed returns a [fault.Host] if any cell that has been closed had been killed
// from outside. What its server seemed to do then says nothing about it.
func (s *Sandbox) Killed() error {
	if err := s.killed.Load(); err != nil {
		return *err
	}
	return nil
}
