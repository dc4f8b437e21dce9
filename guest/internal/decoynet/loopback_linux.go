package decoynet

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"proofcell/guest/wire"
)

// Start brings loopback up, and lists all interfaces and routes.
func Start() (*wire.Network, error) {
	links, err := netlink.LinkList()
	if err != nil {
		return nil, fmt.Errorf("list the interfaces: %w", err)
	}
	listing, names := new(wire.Network), map[int]string{}
	for _, link := range links {
		attrs := link.Attrs()
		i := wire.Interface{Name: attrs.Name, Loopback: attrs.Flags&net.FlagLoopback != 0, Up: attrs.Flags&net.FlagUp != 0}
		if i.Loopback && !i.Up {
			if err := netlink.LinkSetUp(link); err != nil {
				return nil, fmt.Errorf("bring up loopback: %w", err)
			}
			i.Up = true
		}
		listing.Interfaces = append(listing.Interfaces, i)
		names[attrs.Index] = attrs.Name
	}
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	if err != nil {
		return nil, fmt.Errorf("list the routes: %w", err)
	}
	for _, r := range routes {
		route := wire.Route{To: r.Dst.String(), Interface: names[r.LinkIndex]}
		if r.Gw != nil && !r.Gw.IsUnspecified() {
			route.Gateway = r.Gw.String()
		}
		listing.Routes = append(listing.Routes, route)
	}
	return listing, nil
}

func onLoopback(addr netip.Addr) *netlink.Addr {
	return &netlink.Addr{IPNet: &net.IPNet{IP: addr.AsSlice(), Mask: net.CIDRMask(addr.BitLen(), addr.BitLen())}}
}

// claim makes addr one of the cell's own.
func claim(addr netip.Addr) error {
	lo, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	if err := netlink.AddrAdd(lo, onLoopback(addr)); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	// Linux finishes adding an IPv6 address in the background.
	for wait := 50 * time.Microsecond; addr.Is6() && wait < time.Second; wait *= 2 {
		if conn, err := net.ListenUDP("udp6", &net.UDPAddr{IP: addr.AsSlice()}); err == nil {
			return conn.Close()
		}
		time.Sleep(wait)
	}
	return nil
}

func release(addr netip.Addr) {
	if lo, err := netlink.LinkByName("lo"); err == nil {
		_ = netlink.AddrDel(lo, onLoopback(addr)) // one that stays is only clutter
	}
}
