package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"
)

// An AgentError is an operation's failure as the agent gave it: text from a cell.
type AgentError struct {
	Op      Op
	Message string
}

func (e *AgentError) Error() string { return string(e.Op) + ": " + e.Message }

// A Client is the host's handle on an agent. Its methods return an
// [*AgentError], an error that wraps [ErrClosed], or the context's error.
type Client struct {
	session *Session
	events  *Stream
	inbox   inbox
}

// NewClient waits for the agent's first frame on conn, which it owns from then on.
func NewClient(ctx context.Context, conn io.ReadWriteCloser) (*Client, error) {
	s := NewSession(conn, Host)
	select {
	case <-s.greeted:
		return &Client{session: s}, nil
	case <-s.done:
		return nil, s.err
	case <-ctx.Done():
		return nil, errors.Join(context.Cause(ctx), s.Close())
	}
}

// Close ends the session, which makes the agent end the cell.
func (c *Client) Close() error { return c.session.Close() }

// Setup builds the cell, and fails unless it is sealed.
func (c *Client) Setup(ctx context.Context, setup Setup) (Enforced, error) {
	r, err := c.call(ctx, Request{Op: OpSetup, Setup: &setup, Wake: wake()})
	if err != nil {
		return Enforced{}, err
	}
	if err := r.Network.sealed(); err != nil {
		return Enforced{}, err
	}
	if r.Enforced == nil {
		return Enforced{}, errors.New("the cell did not list its limits")
	}
	return *r.Enforced, c.follow(ctx)
}

// follow starts to collect the cell's events.
func (c *Client) follow(ctx context.Context) (err error) {
	if c.events, _, err = c.open(ctx, Request{Op: OpEvents}); err == nil {
		c.inbox.start(c.events)
	}
	return err
}

// Plant adds files and names to the cell.
func (c *Client) Plant(ctx context.Context, w World) error {
	_, err := c.call(ctx, Request{Op: OpPlant, World: &w})
	return err
}

// Answer replaces what the decoy network replies.
func (c *Client) Answer(ctx context.Context, answers []Answer) error {
	_, err := c.call(ctx, Request{Op: OpAnswer, Answers: answers})
	return err
}

// Stdio is a program's standard streams. Stderr must be read, or the program
// blocks once it is full.
type Stdio struct {
	Stdin  io.WriteCloser // Close sends the end of file
	Stdout io.Reader
	Stderr io.Reader
}

type halfCloser struct{ *Stream }

func (h halfCloser) Close() error { return h.CloseWrite() }

// Start starts a program. A cell runs one at a time.
func (c *Client) Start(ctx context.Context, command Command) (Stdio, error) {
	return c.stdio(ctx, Request{Op: OpStart, Command: &command})
}

func (c *Client) stdio(ctx context.Context, req Request) (Stdio, error) {
	stdio, _, err := c.open(ctx, req)
	if err != nil {
		return Stdio{}, err
	}
	stderr, _, err := c.open(ctx, Request{Op: OpStderr})
	if err != nil {
		return Stdio{}, errors.Join(err, stdio.Close())
	}
	return Stdio{Stdin: halfCloser{stdio}, Stdout: stdio, Stderr: stderr}, nil
}

// Wait waits for the program to end. Whatever it started is ended with it.
func (c *Client) Wait(ctx context.Context) (Exit, error) {
	r, err := c.call(ctx, Request{Op: OpWait})
	if err != nil {
		return Exit{}, err
	}
	if r.Exit == nil {
		return Exit{}, errors.New("the cell gave no exit status")
	}
	return *r.Exit, nil
}

// Signal sends a signal to the program's first process, and does nothing once
// the program has ended. If it kills that process of an untraced program, as it
// does a shell that wraps a server, the rest of the process group gets it next,
// and the program lasts until they have ended.
func (c *Client) Signal(ctx context.Context, signal syscall.Signal) error {
	_, err := c.call(ctx, Request{Op: OpSignal, Signal: int(signal)})
	return err
}

// Sync returns the events since the last Sync, after giving the processes that
// have started since then up to settle to end. With an error it still returns
// those that arrived. Calls must not overlap.
func (c *Client) Sync(ctx context.Context, settle time.Duration) (Batch, error) {
	serial, arrived := c.inbox.expect()
	err := context.Cause(ctx)
	if err == nil {
		stop := context.AfterFunc(ctx, func() { _ = c.events.Close() })
		_ = Write(c.events, Request{Op: OpSync, Settle: settle, Serial: serial}) // a failure ends the events too
		stop()
		select {
		case <-arrived:
		case <-c.inbox.ended:
			err = ErrClosed
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	batch := c.inbox.take()
	if err != nil {
		batch.Dropped, batch.Why = batch.Dropped+1, "the cell ended before all its events were in"
	}
	return batch, err
}

// Unpack unpacks a tar stream into dir, for the server to own.
func (c *Client) Unpack(ctx context.Context, dir string, tar io.Reader) error {
	stream, _, err := c.open(ctx, Request{Op: OpUnpack, Dir: dir})
	if err != nil {
		return err
	}
	defer bind(ctx, stream)()
	// An agent that fails closes the stream early, and its response says why.
	if _, err := io.Copy(stream, tar); err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	_ = stream.CloseWrite()
	_, err = response(ctx, stream, OpUnpack)
	return err
}

// Pack hands dir to consume as a tar stream.
func (c *Client) Pack(ctx context.Context, dir string, consume func(tar io.Reader) error) error {
	stream, _, err := c.open(ctx, Request{Op: OpPack, Dir: dir})
	if err != nil {
		return err
	}
	defer bind(ctx, stream)()
	return consume(stream)
}

// Listen makes addr, on the cell's loopback, the mouth of a tunnel. The
// connections to it come from [Client.Accept].
func (c *Client) Listen(ctx context.Context, addr string) error {
	_, err := c.call(ctx, Request{Op: OpListen, Addr: addr})
	return err
}

// Accept waits for a connection through the tunnel.
func (c *Client) Accept() (*Stream, error) { return c.session.Accept() }

// Dial connects to addr on the cell's loopback.
func (c *Client) Dial(ctx context.Context, addr string) (*Stream, error) {
	stream, _, err := c.open(ctx, Request{Op: OpDial, Addr: addr})
	return stream, err
}

// Quiesce takes down the decoy network, whose state no snapshot keeps.
func (c *Client) Quiesce(ctx context.Context) error {
	_, err := c.call(ctx, Request{Op: OpQuiesce})
	return err
}

// Resume undoes Quiesce, gives the cell the time and fresh entropy, and fails
// unless it is still sealed.
func (c *Client) Resume(ctx context.Context) error {
	r, err := c.call(ctx, Request{Op: OpResume, Wake: wake()})
	if err != nil {
		return err
	}
	return r.Network.sealed()
}

func wake() *Wake {
	return &Wake{Time: time.Now(), Entropy: []byte(rand.Text() + rand.Text())}
}

func (c *Client) call(ctx context.Context, req Request) (Response, error) {
	stream, r, err := c.open(ctx, req)
	if err != nil {
		return r, err
	}
	return r, stream.Close()
}

// open starts an operation, and returns its stream if the agent accepted it.
func (c *Client) open(ctx context.Context, req Request) (*Stream, Response, error) {
	stream, err := c.session.Open()
	if err != nil {
		return nil, Response{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	_ = Write(stream, req) // whatever failed it fails the response as well
	r, err := response(ctx, stream, req.Op)
	if err != nil {
		_ = stream.Close()
		return nil, r, err
	}
	return stream, r, nil
}

func response(ctx context.Context, stream *Stream, op Op) (Response, error) {
	r, err := Read[Response](stream, MaxResponse)
	switch {
	case ctx.Err() != nil:
		return r, context.Cause(ctx)
	case err != nil:
		return r, fmt.Errorf("%s: %w", op, err)
	case r.Error != "":
		return r, &AgentError{op, r.Error}
	}
	return r, nil
}

// bind closes stream when ctx ends, or when the function that it returns is called.
func bind(ctx context.Context, stream *Stream) func() {
	stop := context.AfterFunc(ctx, func() { _ = stream.Close() })
	return func() {
		stop()
		_ = stream.Close()
	}
}
