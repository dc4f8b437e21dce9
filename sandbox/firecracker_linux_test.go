package sandbox_test

import (
	"testing"

	"proofcell/guest/wire"
	"proofcell/sandbox"
)

func TestMachineBoundsFirecrackersCPU(t *testing.T) {
	if machine := sandbox.Machine(wire.Limits{CPUs: 0.5}); machine.VCPUs != 1 || machine.CPUs != 2 {
		t.Errorf("half a CPU gives %d vCPUs and %g of the host's, want 1 and 2", machine.VCPUs, machine.CPUs)
	}
}
