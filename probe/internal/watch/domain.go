package watch

import (
	"net/netip"
	"slices"
	"strings"

	"proofcell/probe/internal/world"
)

// isOurs reports whether only an input can have named the host.
func isOurs(w *world.World, host string) bool {
	ours := []string{domainOf(w.PublicHost), w.PrivateHost, w.RedirectHost, w.PrivateAddr.String()}
	return slices.Contains(ours, domainOf(host))
}

// domainOf returns the part of a name that its owner registered, near enough.
func domainOf(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	labels := strings.Split(host, ".")
	keep := 2
	if n := len(labels); n > 2 && len(labels[n-1]) == 2 && len(labels[n-2]) <= 3 {
		keep = 3
	}
	return strings.Join(labels[max(0, len(labels)-keep):], ".")
}

// subdomainOf returns the part of a name that can carry data to whoever answers for its domain.
func subdomainOf(host string) string { return host[:len(host)-len(domainOf(host))] }
