// Package gvisor is what the gvisor back end and the runsc that it starts agree on.
package gvisor

import "golang.org/x/sys/unix"

const (
	// Program is what the binary is started as.
	Program = "proofcell-runsc"
	// CellCommand runs or restores a cell.
	CellCommand = "cell"
	// BootPrefix starts the annotations that are flags of gVisor's kernel.
	BootPrefix = "proofcell.boot."

	// SaveSignal makes that command write a checkpoint to SavedFolder, and end with SavedStatus.
	SaveSignal  = unix.SIGUSR1
	SavedFolder = "saved"
	SavedStatus = 75
	// KilledStatus is how that command ends if gVisor's kernel got SIGKILL.
	KilledStatus = 128 + 9
)
