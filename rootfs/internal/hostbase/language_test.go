//go:build linux

package hostbase

import (
	"os"
	"testing"

	"proofcell/internal/testing/buildtest"
)

func TestChooseRuntime(t *testing.T) {
	shim := func(version string) string {
		name := buildtest.Files{"node": "#!/bin/sh\necho >> \"$0.asked\"; echo '{\"exe\":\"/bin/sh\",\"version\":\"" + version + "\"}'"}.Folder(t) + "/node"
		buildtest.Must(t, os.Chmod(name, 0o755))
		return name
	}
	store, candidates := buildtest.NewStore(t), []string{"/bin/false", shim("18.1.0"), shim("22.3.0")}
	for versions, want := range map[string]string{"": "18.1.0", ">=16": "18.1.0", ">= 20": "22.3.0", "^20 || ^22": "22.3.0", ">=99": "18.1.0", "any": "18.1.0"} {
		found, err := Node.Choose(t.Context(), store, candidates, versions)
		buildtest.Must(t, err)
		if found.Version != want {
			t.Errorf("%q chose %s, want %s", versions, found.Version, want)
		}
	}
	if asked, err := os.ReadFile(candidates[1] + ".asked"); len(asked) != 1 {
		t.Errorf("a runtime was asked %d times (%v), want once", len(asked), err)
	}
}
