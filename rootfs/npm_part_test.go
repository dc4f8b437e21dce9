//go:build linux

package rootfs

import (
	"os"
	"strings"
	"testing"

	"proofcell/internal/cache"
	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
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

func TestWorkspacesPastTheLimitsAreRefused(t *testing.T) {
	for text, files := range map[string]buildtest.Files{
		"patterns of its workspaces are over": {"package.json": `{"workspaces":[` + strings.Repeat(`"packages/a",`, 2000) + `"last"]}`},
		"pnpm-workspace.yaml is over":         {"package.json": "{}", "pnpm-workspace.yaml": strings.Repeat("#\n", 128<<10) + "packages: [last]"},
	} {
		_, err := recognise(&plugin.Code{Files: os.DirFS(files.Folder(t))}, plugin.Options{})
		buildtest.WantInputFault(t, err, text)
	}
}
