package runsc

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/runsc/cli"
	"gvisor.dev/gvisor/runsc/cmd"
	"gvisor.dev/gvisor/runsc/cmd/sentry/sentrycmd"
	"gvisor.dev/gvisor/runsc/cmd/util"
	"gvisor.dev/gvisor/runsc/config"

	"proofcell/internal/gvisor"
)

// Dispatch returns unless this process was started as a part of gVisor, which
// it then runs to its end.
func Dispatch() {
	switch os.Args[0] {
	case gvisor.Program:
		// runsc would prefer the kernel of any gVisor that is installed beside this binary.
		_ = os.Setenv("GVISOR_SIDECAR_BINARIES_DIR", os.DevNull) // which fails only for a malformed name
		if err := ownProc(); err != nil {
			fmt.Fprintln(os.Stderr, "mount /proc for gVisor:", err)
			os.Exit(1)
		}
	case "runsc-sandbox", "runsc-gofer", "runsc-exec", "/proc/self/exe": // the names that runsc gives its children
		if err := withoutRseq(); err != nil {
			fmt.Fprintln(os.Stderr, "restart gVisor without rseq:", err)
			os.Exit(1)
		}
	default:
		return
	}
	cli.Run(nil, map[util.SubCommand]string{
		new(cellCommand): "", new(cmd.Run): "", // plain runsc, which the benchmark compares with
		new(cmd.Gofer): "", new(bootCommand): "", new(sentrycmd.Umount): "",
	}, nil)
}

// withoutRseq restarts a binary that has glibc, unless that is told to use no
// restartable sequences: gVisor's stubs unmap the memory that they live in.
// runsc clears the environment of its children, and glibc reads it only at the start.
func withoutRseq() error {
	const name, value = "GLIBC_TUNABLES", "glibc.pthread.rseq=0"
	if !config.CgoEnabled || os.Getenv(name) != "" {
		return nil
	}
	return unix.Exec("/proc/self/exe", os.Args, append(os.Environ(), name+"="+value))
}

// ownProc makes /proc show the PID namespace that this process heads.
func ownProc() error {
	if os.Getpid() != 1 {
		return errors.New("this process has no namespaces of its own")
	}
	if err := unix.Mount("none", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	return unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
}
