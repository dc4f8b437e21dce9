// Package gvisor is what the gvisor back end and the runsc that it starts agree on.
package gvisor

import "runtime"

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
	// NoSpinning is the flag that keeps the kernel and the program from spinning while they wait for each other.
	// Spinning shortens a system call only where each has a core to itself.
	NoSpinning = "--systrap-disable-fast-path"
)

// Args returns the arguments that make the binary run one of gVisor's
// commands as every cell does. It must head new PID and mount namespaces.
func Args(command ...string) []string {
	if runtime.NumCPU() <= 2 {
		command = append([]string{NoSpinning}, command...)
	}
	return append([]string{
		Program, "--root=/proc/1/cwd/state", // short enough for a socket, wherever the home is
		"--network=none", "--platform=systrap", "--gofer-network-namespace=new", "--overlay2=none", "--ignore-cgroups",
		// No file of the host is shared, so the kernel can be nobody, and be refused all paths.
		"--directfs=false",
		"--net-raw",                        // for the agent, which alone has the capability, to see the connections that are refused
		"--restore-spec-validation=ignore", // a clone differs in its folder alone
		"--sidecar-usage-policy=LEGACY_DEPRECATED_SLOW_EMBEDDED_FALLBACK",
	}, command...)
}
