package rootfs

import (
	"context"

	"proofcell/internal/cache"
	"proofcell/rootfs/internal/folder"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

// These are defined and documented in the packages below this one, and callers need them.
type (
	Options    = plugin.Options
	Provenance = plugin.Provenance
	Signer     = plugin.Signer

	Part    = part.Part
	Launch  = part.Launch
	Step    = part.Step
	Runner  = part.Runner
	Watcher = part.Watcher

	StepError      = part.StepError
	IntegrityError = part.IntegrityError
	MismatchError  = part.MismatchError

	Certified  = folder.Certified
	Comparison = folder.Comparison
)

// The places, addresses and owners that a cell and its parts agree on.
const (
	AppDir     = part.AppDir
	ProxyAddr  = part.ProxyAddr
	RootID     = part.RootID
	ServerID   = part.ServerID
	HostIDBase = part.HostIDBase
)

// Tree returns p unpacked on the host, with the entry's Dir as its root. When the caller is root,
// the files belong to [HostIDBase] plus their owner in the part, and otherwise to the caller.
func Tree(ctx context.Context, store *cache.Store, p Part) (*cache.Entry, error) {
	return part.Tree(ctx, store, p)
}
