package cni

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/containernetworking/cni/pkg/types"
)

const (
	dnsPort       = 53
	serverTimeout = 5 * time.Second
)

// A Namespace is attached to a network until [Detach]. It is safe for concurrent use.
type Namespace struct {
	path    string
	servers []netip.AddrPort
	search  []string
}

// Dial makes a TCP connection from the namespace.
func (n *Namespace) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return n.dial(ctx, "tcp", to)
}

func (n *Namespace) dial(ctx context.Context, network string, to netip.AddrPort) (conn net.Conn, err error) {
	// Given an address and no name, a Dialer makes its socket on the calling thread.
	err = inNamespace(n.path, func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, to.String())
		return err
	})
	return conn, err
}

// useDNS takes the name servers that ADD gave, or else the host's.
func (n *Namespace) useDNS(dns types.DNS) error {
	if len(dns.Nameservers) == 0 {
		dns = hostDNS("/etc/resolv.conf", "/run/systemd/resolve/resolv.conf")
	}
	for _, text := range dns.Nameservers {
		addr, err := netip.ParseAddr(text)
		if err != nil {
			return fmt.Errorf("its name server %q is not an address", text)
		}
		n.servers = append(n.servers, netip.AddrPortFrom(addr, dnsPort))
	}
	if n.search = dns.Search; len(n.search) == 0 && dns.Domain != "" {
		n.search = []string{dns.Domain}
	}
	return nil
}

// hostDNS reads the first of the files that has a name server off loopback,
// since the namespace has a loopback of its own.
func hostDNS(files ...string) types.DNS {
	for _, file := range files {
		var dns types.DNS
		content, _ := os.ReadFile(file) // one that is absent has no server
		for line := range strings.Lines(string(content)) {
			switch words := strings.Fields(line); {
			case len(words) < 2:
			case words[0] == "search", words[0] == "domain":
				dns.Search = words[1:]
			case words[0] == "nameserver":
				if addr, err := netip.ParseAddr(words[1]); err == nil && !addr.IsLoopback() && addr.Zone() == "" {
					dns.Nameservers = append(dns.Nameservers, words[1])
				}
			}
		}
		if len(dns.Nameservers) > 0 {
			return dns
		}
	}
	return types.DNS{}
}

// Resolve looks a name up in the host's /etc/hosts, and then asks the name servers from the namespace.
func (n *Namespace) Resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	addrs, err := lookUp(ctx, name, func(context.Context, string) (net.Conn, error) {
		return nil, errors.New("the CNI network has no name server")
	})
	if err == nil || len(n.servers) == 0 {
		return addrs, err
	}
	var candidates []string
	for _, domain := range n.search {
		candidates = append(candidates, name+"."+strings.Trim(domain, ".")+".")
	}
	at := 0
	if !strings.Contains(name, ".") {
		at = len(candidates)
	}
	for _, candidate := range slices.Insert(candidates, at, name+".") {
		if addrs, err = n.ask(ctx, candidate); !isNotFound(err) {
			break
		}
	}
	return addrs, err
}

// ask returns the answer of the first server that has one.
func (n *Namespace) ask(ctx context.Context, name string) (addrs []netip.Addr, err error) {
	for _, server := range n.servers {
		addrs, err = lookUp(ctx, name, func(ctx context.Context, network string) (net.Conn, error) { return n.dial(ctx, network, server) })
		if failure, ok := errors.AsType[*net.DNSError](err); ok {
			err = &net.DNSError{Name: name, Server: server.String(), Err: failure.Err, IsNotFound: failure.IsNotFound}
		}
		if err == nil || isNotFound(err) {
			break
		}
	}
	return addrs, err
}

// lookUp sends Go's resolver through dial, whichever server it would have asked.
func lookUp(ctx context.Context, name string, dial func(ctx context.Context, network string) (net.Conn, error)) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) { return dial(ctx, network) }}
	addrs, err := resolver.LookupNetIP(ctx, "ip", name)
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		err = &net.DNSError{Name: name, Err: failure.Err, IsNotFound: failure.IsNotFound} // without the server that was not asked
	}
	return addrs, err
}

func isNotFound(err error) bool {
	failure, ok := errors.AsType[*net.DNSError](err)
	return ok && failure.IsNotFound
}
