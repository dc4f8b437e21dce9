package vmm

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	"proofcell/internal/fault"
	"proofcell/internal/journal"
)

// A Config describes a VM.
type Config struct {
	Programs Programs
	Kernel   string
	// Drives are EROFS files, which the guest sees read-only as /dev/vda,
	// /dev/vdb and so on. The first is its root, and holds /init and /dev.
	// A jail links a file that all may read, and has to copy any other.
	Drives []string
	// InitArgs are the arguments of /init: printable ASCII without spaces or quotes.
	InitArgs  []string
	VCPUs     int
	MemoryMiB int
	// CPUs bounds the host CPU time of the whole VM, where a cgroup can be made.
	// Zero is no bound.
	CPUs float64
	// Port is the vsock port of the host (CID 2) that the guest dials.
	Port uint32
	// Savable allows [VM.Save], at the cost of tracking the guest's writes.
	Savable bool
	// From, if not empty, is the folder of a snapshot to restore in place of a
	// boot. The guest finds its connection broken, and must dial again. Drives
	// that it had not yet read may differ, if they are no larger than before.
	From string
	// Run records what the VM takes from the host. Close it after the VM.
	Run *journal.Run
}

const (
	maxVCPUs     = 32
	minMemoryMiB = 32
	maxMemoryMiB = 1 << 20
	maxDrives    = 15   // of x86's 19 interrupt lines, vsock, entropy, VMGenID and VMClock take four
	maxInitArgs  = 30   // the kernel's INIT_ENV_ARG_LIMIT, less the program's name
	maxInitBytes = 1024 // of a command line of 2048
)

func (c Config) check() error {
	switch {
	case c.Run == nil:
		return errors.New("it has no journal")
	case c.Programs.Firecracker == "":
		return errors.New("it has no firecracker program")
	case c.Savable && c.From != "":
		return errors.New("a restored VM cannot be saved")
	case c.Kernel == "":
		return errors.New("it has no kernel")
	case c.Port == 0 || c.Port == math.MaxUint32:
		return fmt.Errorf("%d is no vsock port that a guest can dial", c.Port)
	case len(c.Drives) == 0 || len(c.Drives) > maxDrives:
		return fmt.Errorf("it has %d drives, and needs 1 to %d", len(c.Drives), maxDrives)
	case c.VCPUs < 1 || c.VCPUs > maxVCPUs:
		return fault.Input("it cannot have %d CPUs: give 1 to %d", c.VCPUs, maxVCPUs)
	case c.MemoryMiB < minMemoryMiB || c.MemoryMiB > maxMemoryMiB:
		return fault.Input("it cannot have %d MiB of memory: give %d to %d", c.MemoryMiB, minMemoryMiB, maxMemoryMiB)
	case len(c.InitArgs) > maxInitArgs || len(strings.Join(c.InitArgs, " ")) > maxInitBytes:
		return fmt.Errorf("init can have at most %d arguments of %d bytes in all", maxInitArgs, maxInitBytes)
	}
	for _, arg := range c.InitArgs {
		unfit := func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII || r == '"' }
		if arg == "" || arg == "--" || strings.ContainsFunc(arg, unfit) {
			return fmt.Errorf("the kernel's command line cannot carry the argument %q to init", arg)
		}
	}
	return nil
}
