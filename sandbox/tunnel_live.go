package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"proofcell/guest/wire"
	"proofcell/internal/egress"
	"proofcell/internal/fault"
)

const (
	// maxRelayed is above the agent's own limit, and leaves streams for our requests.
	maxRelayed = 96
	maxNotices = 16
	maxOpening = 4 << 10 // the event that a stream begins with
)

// A Tunnel leads from cells to the hosts that a gate allows. A cell only says
// which of them it wants. It is safe for concurrent use.
type Tunnel struct {
	gate         *egress.Gate
	destinations []wire.Destination
	endpoints    map[netip.AddrPort]egress.Endpoint // by address in the cell

	mu      sync.Mutex
	notify  func(string)
	noticed []string
}

// NewTunnel gives each of the gate's endpoints a place in the cell. notify is
// told, once each and one at a time, why connections fail and what would help.
func NewTunnel(gate *egress.Gate, notify func(string)) (*Tunnel, error) {
	t := &Tunnel{gate: gate, notify: notify, endpoints: map[netip.AddrPort]egress.Endpoint{}}
	var local, named []egress.Endpoint
	loopbacks := []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	taken := map[netip.Addr]bool{}
	for _, e := range gate.Allowed() {
		addr, err := netip.ParseAddr(e.Name)
		switch {
		case e.Name == "localhost" || slices.Contains(loopbacks, addr):
			local = append(local, e)
		case err != nil:
			named = append(named, e)
		case !addr.IsGlobalUnicast() && !addr.IsLoopback() && (addr.Is6() || !addr.IsLinkLocalUnicast()):
			return nil, fault.Input("--allow-host %s: no TCP connection can be relayed to that address", e.Name)
		}
		if err == nil {
			taken[addr] = true
			t.place(addr, e)
		}
	}
	// A server may take either loopback address for localhost.
	for _, e := range local {
		for _, addr := range loopbacks {
			t.place(addr, e)
		}
	}
	// This is public space, so a guard against private addresses lets it by. No decoy name resolves into it.
	addrs, next := map[string]netip.Addr{}, netip.AddrFrom4([4]byte{23, 64, 0, 1})
	for _, e := range named {
		for ; !addrs[e.Name].IsValid(); next = next.Next() {
			if !taken[next] {
				addrs[e.Name] = next
			}
		}
		t.place(addrs[e.Name], e)
	}
	return t, nil
}

func (t *Tunnel) place(addr netip.Addr, e egress.Endpoint) {
	at := netip.AddrPortFrom(addr, e.Port)
	if _, used := t.endpoints[at]; !used {
		t.endpoints[at], t.destinations = e, append(t.destinations, wire.Destination{Name: e.Name, Addr: at})
	}
}

// Addrs returns the addresses in a cell that lead out.
func (t *Tunnel) Addrs() []netip.AddrPort {
	var addrs []netip.AddrPort
	for _, to := range t.destinations {
		addrs = append(addrs, to.Addr)
	}
	return addrs
}

// Connect opens a tunnel until the cell ends. watched says whether its program
// will be started with Watch, which gives it decoys for all other hosts.
func (c *Cell) Connect(ctx context.Context, t *Tunnel, watched bool) error {
	if err := c.Plant(ctx, wire.World{Tunnel: &wire.Tunnel{Destinations: t.destinations, Undecoyed: !watched}}); err != nil {
		return fmt.Errorf("open the tunnel: %w", err)
	}
	go t.serve(c.Accept)
	return nil
}

func (t *Tunnel) serve(accept func() (*wire.Stream, error)) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	slots := make(chan struct{}, maxRelayed)
	for {
		stream, err := accept()
		if err != nil {
			return
		}
		select {
		case slots <- struct{}{}:
			go func() {
				t.handle(ctx, stream)
				<-slots
			}()
		default:
			_ = stream.Close()
		}
	}
}

func (t *Tunnel) handle(ctx context.Context, stream *wire.Stream) {
	defer func() { _ = stream.Close() }()
	e, err := wire.Read[wire.Event](stream, maxOpening)
	if err != nil {
		return
	}
	if e.Kind == wire.Lookup {
		// Only a plain name is offered for pasting into a command.
		if _, err := egress.ParseHost(e.Host + ":1"); err == nil {
			t.notice("the server looked up %s, which is not allowed; --allow-host %[1]s would allow ports 80 and 443, and --allow-host %[1]s:PORT another", e.Host)
		}
		return
	}
	to, ok := t.endpoints[e.Addr]
	if !ok || e.Kind != wire.Connect {
		return
	}
	conn, err := t.gate.Dial(ctx, to.String())
	if refusal, ok := errors.AsType[*egress.Refusal](err); ok {
		t.notice("%s was refused, since it leads to a loopback, private or link-local address; add --allow-host %s if that is meant", to, refusal.Address)
		return
	} else if err != nil {
		if ctx.Err() == nil {
			t.notice("%s could not be reached: %v", to, err)
		}
		return
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = wire.Write(stream, wire.Response{}) // a failure ends the splice
	wire.Splice(stream, conn)
}

// notice words each kind of trouble once for each subject.
func (t *Tunnel) notice(format string, args ...any) {
	key := fmt.Sprint(format, args[0])
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.noticed) < maxNotices && !slices.Contains(t.noticed, key) {
		t.noticed = append(t.noticed, key)
		t.notify(fmt.Sprintf(format, args...))
	}
}
