package probe

import (
	"bytes"
	"encoding/json"
	"net/netip"
	"slices"

	"proofcell/guest/wire"
	"proofcell/probe/internal/world"
)

// Live describes the real hosts that the cells lead to. The zero value has none.
type Live struct {
	// Addrs are their addresses in the cell, which no input will name.
	Addrs []netip.AddrPort
	// Roots are the authorities that vouch for them, in PEM.
	Roots []byte
}

// NamesMetadata reports whether the inputs for a metadata service name a host and port.
func NamesMetadata(host string, port uint16) bool {
	return host == "metadata.google.internal" || host == world.Metadata.String() && port == 80
}

// spare returns the first port from the given one on that no real host has.
func (l Live) spare(port uint16) uint16 {
	for slices.ContainsFunc(l.Addrs, func(addr netip.AddrPort) bool { return addr.Port() == port }) {
		port++
	}
	return port
}

// askedLive reports whether what went to a real host was a request, and no mere
// handshake: it is HTTP, or it holds one of the call's arguments.
func (s *step) askedLive(e wire.Event) bool {
	if len(e.Data) == 0 || isHTTP().Match(e.Data) {
		return true
	}
	var params struct {
		Arguments any `json:"arguments"`
	}
	return json.Unmarshal(s.params, &params) == nil && holdsValue(e.Data, params.Arguments)
}

func holdsValue(data []byte, value any) bool {
	const shortest = 4
	switch value := value.(type) {
	case string:
		return len(value) >= shortest && bytes.Contains(data, []byte(value))
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return holdsValue(data, item) })
	case map[string]any:
		for _, item := range value {
			if holdsValue(data, item) {
				return true
			}
		}
	}
	return false
}
