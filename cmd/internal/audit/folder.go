package audit

import (
	"slices"

	"proofcell/internal/clientconfig"
	"proofcell/rootfs"
)

// WithOwnSettings returns a request to audit a folder with the settings of that folder's .env,
// if its server loads the file. The entry of a config has them already.
func WithOwnSettings(r Request) Request {
	target, err := rootfs.ParseTarget(r.Target)
	if err != nil || target.Folder() == "" || r.Config != "" {
		return r
	}
	own := clientconfig.Folder(target.Folder(), r.Launch.Names())
	r.Launch = own.Launch().With(r.Launch)
	r.Changes = slices.Concat(r.Changes, own.Changes)
	r.Unauditable = own.Unauditable
	return r
}
