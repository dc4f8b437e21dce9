package decoynet

import (
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"proofcell/guest/internal/feed"
	"proofcell/guest/wire"
	"proofcell/internal/dbengine"
)

const (
	maxDecoys       = 256 // beyond it the oldest makes room
	maxConnections  = 32  // served at once; the others wait
	defaultPatience = 2 * time.Second
)

// A Network is safe for concurrent use.
type Network struct {
	feed       *feed.Feed
	openStream func() (*wire.Stream, error)
	slots      chan struct{}
	liveSlots  chan struct{}
	kept       pool

	mu       sync.Mutex
	decoys   []*decoy // oldest first
	names    names
	answers  []wire.Answer
	issuer   *issuer
	patience time.Duration

	live      []wire.Destination
	undecoyed bool
	refusals  atomic.Pointer[refusals]

	engineAt func(port uint16) *dbengine.Instance
	served   []netip.Addr // one for each open connection to a database engine
}

type decoy struct {
	addr     netip.AddrPort
	udp      bool
	socket   io.Closer
	expected []func() // ends the wait for a connection that is on its way
}

// New returns a network with no decoys yet. openStream starts a stream to the host.
func New(events *feed.Feed, openStream func() (*wire.Stream, error)) *Network {
	return &Network{
		feed: events, openStream: openStream, patience: defaultPatience,
		slots: make(chan struct{}, maxConnections), liveSlots: make(chan struct{}, maxLive),
		engineAt: func(uint16) *dbengine.Instance { return nil },
	}
}

// Learn takes a world's names, authority, patience and tunnel.
func (n *Network) Learn(world wire.World) (err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names.pin(world.Hosts)
	if world.Patience > 0 {
		n.patience = world.Patience
	}
	if world.Authority != nil {
		n.issuer, err = newIssuer(*world.Authority)
	}
	if world.Tunnel != nil && err == nil {
		err = n.openTunnel(*world.Tunnel)
	}
	return err
}

// Answer replaces what the decoys say.
func (n *Network) Answer(answers []wire.Answer) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answers = answers
}

func (n *Network) currentAnswers() []wire.Answer {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.answers
}

// NameOf returns the name that last resolved to addr, if any did.
func (n *Network) NameOf(addr netip.Addr) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.names.reverse[addr]
}

// OpenTCP prepares for a connection to addr. The error is EADDRINUSE if the
// server listens there itself; after any other, the connection just fails.
func (n *Network) OpenTCP(addr netip.AddrPort) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.isLive(thisMachine(addr)) {
		return nil // and no sync waits for it: a pool keeps such a connection open
	}
	d, err := n.open(addr, false)
	if err == nil && len(d.expected) < maxConnections {
		d.expected = append(d.expected, n.feed.Begin())
	}
	return err
}

// OpenUDP prepares for datagrams to addr, where that is possible.
func (n *Network) OpenUDP(addr netip.AddrPort) {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, _ = n.open(addr, true)
}

// thisMachine reads addr as the kernel does, to which no address means loopback.
func thisMachine(addr netip.AddrPort) netip.AddrPort {
	switch addr.Addr() {
	case netip.IPv4Unspecified():
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), addr.Port())
	case netip.IPv6Unspecified():
		return netip.AddrPortFrom(netip.IPv6Loopback(), addr.Port())
	}
	return addr
}

// open finds or makes a decoy. The caller holds mu.
func (n *Network) open(addr netip.AddrPort, udp bool) (*decoy, error) {
	addr = thisMachine(addr)
	if i := slices.IndexFunc(n.decoys, func(d *decoy) bool { return d.addr == addr && d.udp == udp }); i >= 0 {
		return n.decoys[i], nil
	}
	if len(n.decoys) >= maxDecoys {
		oldest := n.decoys[0]
		n.close(func(d *decoy) bool { return d == oldest })
	}
	if ip := addr.Addr(); ip.IsMulticast() || ip.Is6() && ip.IsLinkLocalUnicast() {
		return nil, net.InvalidAddrError(ip.String())
	} else if !ip.IsLoopback() && !n.uses(ip) {
		if err := claim(ip); err != nil {
			return nil, err
		}
	}
	d := &decoy{addr: addr, udp: udp}
	if udp {
		conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
		if err != nil {
			return nil, err
		}
		d.socket = conn
		go n.serveUDP(conn, addr)
	} else {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(addr))
		if err != nil {
			return nil, err
		}
		d.socket = listener
		go n.serveTCP(listener, d)
	}
	n.decoys = append(n.decoys, d)
	return d, nil
}

func (n *Network) uses(ip netip.Addr) bool {
	return slices.ContainsFunc(n.decoys, func(d *decoy) bool { return d.addr.Addr() == ip }) ||
		slices.Contains(n.served, ip) ||
		slices.ContainsFunc(n.live, func(to wire.Destination) bool { return to.Addr.Addr() == ip })
}

// close removes the matching decoys. The caller holds mu.
func (n *Network) close(match func(*decoy) bool) {
	for {
		i := slices.IndexFunc(n.decoys, match)
		if i < 0 {
			return
		}
		d := n.decoys[i]
		n.decoys = slices.Delete(n.decoys, i, i+1)
		_ = d.socket.Close()
		n.kept.hangUp(d.addr)
		for _, end := range d.expected {
			end()
		}
		if ip := d.addr.Addr(); !ip.IsLoopback() && !n.uses(ip) {
			release(ip)
		}
	}
}

// Yield frees a port that the server wants to listen on.
func (n *Network) Yield(port uint16) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.close(func(d *decoy) bool { return d.addr.Port() == port })
}

// Quiesce removes all decoys. They come back on demand.
func (n *Network) Quiesce() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.close(func(*decoy) bool { return true })
}

func (n *Network) serveTCP(listener *net.TCPListener, d *decoy) {
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		n.mu.Lock()
		end := func() {}
		if len(d.expected) > 0 {
			end, d.expected = d.expected[0], d.expected[1:]
		}
		n.mu.Unlock()
		n.serve(conn, d.addr, end)
	}
}

// serve starts to answer a connection to addr, once there is room, and calls end after it.
func (n *Network) serve(accepted *net.TCPConn, addr netip.AddrPort, end func()) {
	conn := &clientConn{TCPConn: accepted, addr: addr, feed: n.feed, pool: &n.kept, end: end}
	n.mu.Lock()
	talk := conversation{
		feed:     n.feed,
		addr:     addr,
		host:     n.names.reverse[addr.Addr()],
		answers:  n.answers,
		issuer:   n.issuer,
		patience: n.patience,
		conn:     conn,
		current:  n.currentAnswers,
		engine:   n.engineAt(addr.Port()),
		handOver: n.handOver,
	}
	n.mu.Unlock()
	n.slots <- struct{}{}
	go func() {
		talk.hold(conn)
		conn.finish()
		<-n.slots
	}()
}

func (n *Network) serveUDP(conn *net.UDPConn, addr netip.AddrPort) {
	buffer := make([]byte, 64<<10)
	for {
		size, from, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		if addr.Port() == dnsPort {
			if reply := n.resolve(buffer[:size]); reply != nil {
				_, _ = conn.WriteToUDPAddrPort(reply, from) // the client may have gone
				continue
			}
		}
		n.feed.Send(wire.Event{Kind: wire.Received, Addr: addr, Host: n.NameOf(addr.Addr()), Data: slices.Clone(buffer[:size])})
	}
}
