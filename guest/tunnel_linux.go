package guest

import (
	"fmt"
	"net"
	"net/netip"

	"proofcell/guest/wire"
)

// maxTunnels leaves half of a session's streams to the host's requests.
const maxTunnels = 64

func loopback(addr string) (*net.TCPAddr, error) {
	parsed, err := netip.ParseAddrPort(addr)
	if err != nil || !parsed.Addr().IsLoopback() {
		return nil, fmt.Errorf("%q is not a port on loopback", addr)
	}
	return net.TCPAddrFromAddrPort(parsed), nil
}

// listen relays each connection to addr to the host.
func (a *agent) listen(addr string) error {
	local, err := loopback(addr)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", local)
	if err != nil {
		return err
	}
	for range maxTunnels {
		go func() {
			for {
				conn, err := listener.Accept()
				if err != nil {
					return
				}
				if stream, err := a.session.Open(); err == nil {
					wire.Splice(stream, conn)
				} else {
					_ = conn.Close()
				}
			}
		}()
	}
	return nil
}

// dial connects the host to a port in the cell.
func dial(addr string) (outcome, error) {
	remote, err := loopback(addr)
	if err != nil {
		return outcome{}, err
	}
	conn, err := net.DialTCP("tcp", nil, remote)
	return outcome{then: func(s *wire.Stream) { wire.Splice(s, conn) }}, err
}
