//go:build linux

package rootfs

import (
	"os"
	"testing"

	"proofcell/internal/cache"
	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs/internal/part"
)

// ClientPart returns a part that has a real client's package at its top.
func ClientPart(t *testing.T, store *cache.Store, client string) part.Part {
	t.Helper()
	dir := buildtest.ClientFolder(t, client)
	parts := &part.Store{Cache: store}
	t.Cleanup(func() { buildtest.Must(t, parts.Close()) })
	part, err := parts.Part(t.Context(), part.ToolchainRole, client, []string{dir}, func() (part.FileSet, error) {
		return part.ReadFileSet(os.DirFS(dir), nil)
	})
	buildtest.Must(t, err)
	return part
}
