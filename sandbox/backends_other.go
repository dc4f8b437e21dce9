//go:build !linux

package sandbox

import (
	"errors"
	"runtime"
)

func newBackend(Host, string) (backend, error) { return nil, Supported() }

// Supported fails on an operating system that has no cells.
func Supported() error {
	if runtime.GOOS == "windows" {
		return errors.New("cells need Linux: run proofcell inside WSL2 (`wsl --install`)")
	}
	return errors.New("cells need Linux: run proofcell inside a Lima VM (`limactl start`, then `lima`)")
}
