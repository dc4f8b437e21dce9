package vmm

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"proofcell/internal/cache"
)

// Programs are the absolute paths of Firecracker and its jailer.
type Programs struct {
	Firecracker string
	Jailer      string // needed only by root, and may be empty for others
}

// Find returns the firecracker on PATH, or else the installed one, passing over a
// version that is known not to work. One that is out of support, or does not tell
// its version, yields to a better one. A jailer must match its Firecracker, so root
// takes both from the same of these sources.
func Find(store *cache.Store) (Programs, error) {
	return find(store, os.Geteuid() == 0)
}

func find(store *cache.Store, needJailer bool) (Programs, error) {
	onPath := Programs{program("firecracker"), program("jailer")}
	own := installed(store)
	var unfit error
	var best Programs
	var bestSupport support
	for _, p := range []Programs{onPath, {program(own.Firecracker), program(own.Jailer)}} {
		if p.Firecracker == "" || p.Jailer == "" && needJailer {
			continue
		}
		version := versionOf(p.Firecracker)
		if unfit = p.checkVersions(version, needJailer); unfit != nil {
			continue
		}
		if best == (Programs{}) || supportOf(version) > bestSupport {
			best = p
			bestSupport = supportOf(version)
		}
		if bestSupport == supported {
			break
		}
	}
	if best != (Programs{}) {
		return best, nil
	}
	if unfit != nil {
		return Programs{}, fmt.Errorf("%w: run `proofcell setup`", unfit)
	}
	if onPath.Firecracker != "" {
		return Programs{}, errors.New("firecracker is on PATH but jailer is not, and root needs both: add it, or run `proofcell setup`")
	}
	return Programs{}, errors.New("firecracker is not installed: run `proofcell setup`, or put firecracker and jailer on PATH")
}

func installed(store *cache.Store) Programs {
	tools := filepath.Join(store.Home(), "tools")
	return Programs{filepath.Join(tools, "firecracker"), filepath.Join(tools, "jailer")}
}

// program returns the path of an executable, or nothing.
func program(name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		return ""
	}
	return path
}
