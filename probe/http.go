package probe

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"slices"

	"proofcell/internal/lazy"
	"proofcell/internal/mcp"
	"proofcell/internal/mcp/streamable"
)

var loggedPath = lazy.Regexp(`https?://[\w.\[\]:-]+:\d+(/[\w/-]+)`)

// connectHTTP tries the HTTP transports on the ports that the server has opened,
// and leaves in ports those that do not accept connections yet.
func (w *worker) connectHTTP(ctx context.Context, ports *[]netip.AddrPort) bool {
	s := w.server
	var waiting []netip.AddrPort
	defer func() { *ports = waiting }()
	for _, bound := range *ports {
		addr := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), bound.Port())
		if bound.Addr().IsLoopback() {
			addr = bound
		}
		dial := func(ctx context.Context) (io.ReadWriteCloser, error) { return s.cell.Dial(ctx, addr.String()) }
		conn, err := dial(ctx)
		if err != nil {
			waiting = append(waiting, bound)
			continue
		}
		_ = conn.Close()
		paths := []string{"/mcp", "/", "/mcp/", "/sse"}
		for _, match := range loggedPath().FindAllStringSubmatch(s.log.tail.String(), 4) {
			if !slices.Contains(paths, match[1]) {
				paths = append(paths, match[1])
			}
		}
		for _, path := range paths {
			transport := streamable.New(dial, "http://"+addr.String()+path)
			client := mcp.New(transport, transport, w.clientOptions())
			attempt, cancel := context.WithTimeout(ctx, w.waits.hostile)
			info, err := client.Connect(attempt)
			cancel()
			if err == nil {
				s.client, s.http, s.info = client, transport, info
				return true
			}
			_ = client.Close()
			if errors.Is(err, context.DeadlineExceeded) {
				break
			}
		}
	}
	return false
}
