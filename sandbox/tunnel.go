package sandbox

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"proofcell/guest/wire"
)

// serveTunnel answers the HTTP requests that are sent to addr inside the cell.
func (c *Cell) serveTunnel(ctx context.Context, addr string, handler http.Handler) (stop func(), err error) {
	if err := c.Listen(ctx, addr); err != nil {
		return nil, fmt.Errorf("open the tunnel: %w", err)
	}
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(io.Discard, "", 0), // it would quote the cell
	}
	go func() { _ = server.Serve(tunnelListener{c.Client}) }() // until stop
	return func() { _ = server.Close() }, nil
}

type tunnelListener struct{ client *wire.Client }

func (l tunnelListener) Accept() (net.Conn, error) {
	stream, err := l.client.Accept()
	if err != nil {
		return nil, err
	}
	ours, theirs := net.Pipe() // which adds the deadlines that a stream lacks
	go wire.Splice(stream, theirs)
	return ours, nil
}

// Close ends the cell's session, the only way to end a wait in Accept.
func (l tunnelListener) Close() error { return l.client.Close() }

func (tunnelListener) Addr() net.Addr { return &net.UnixAddr{Name: "tunnel"} }
