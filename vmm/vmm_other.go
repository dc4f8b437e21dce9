//go:build !linux

package vmm

import (
	"context"
	"errors"
	"fmt"
)

// Check fails: Firecracker needs Linux.
func Check() error {
	return errors.New("microVMs need Linux with KVM: run proofcell in Lima or WSL2")
}

// Start fails: Firecracker needs Linux.
func Start(_ context.Context, config Config) (*VM, error) {
	return nil, fmt.Errorf("start a microVM: %w", errors.Join(Check(), config.check()))
}
