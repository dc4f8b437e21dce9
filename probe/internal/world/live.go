package world

import (
	"net/netip"
	"slices"

	"proofcell/guest/wire"
)

// Admit makes room for real hosts: the private decoy keeps clear of their
// addresses in the cell, and their authorities are trusted beside the decoys'.
func (w *World) Admit(addrs []netip.AddrPort, roots []byte) {
	for slices.ContainsFunc(addrs, func(addr netip.AddrPort) bool { return addr.Addr() == w.PrivateAddr }) {
		w.PrivateAddr = w.PrivateAddr.Next()
	}
	file := &w.files[slices.IndexFunc(w.files, func(f wire.File) bool { return f.Path == bundle })]
	file.Content = append(file.Content, roots...)
}
