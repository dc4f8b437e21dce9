package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"proofcell/guest/internal/cellfs"
	"proofcell/guest/wire"
)

// No tracer may run on the agent's first thread, which never ends. Only an init
// can claim that thread.
func init() {
	if Invoked() {
		runtime.LockOSThread()
	}
}

// Invoked reports whether this process was started as the agent.
func Invoked() bool { return len(os.Args) == 2 && os.Args[0] == wire.AgentPath }

// Main runs the agent until the host hangs up, and then ends the cell.
func Main() {
	var err error
	switch role := os.Args[1]; role {
	case wire.IdleRole:
	case cellfs.HolderRole:
		err = cellfs.Hold()
	default:
		err = serve(wire.Machine(role))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "agent:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(machine wire.Machine) error {
	if os.Getpid() != 1 {
		return errors.New("it runs only as process 1 of a cell")
	}
	unix.Umask(0)
	conn, err := connect(machine)
	if err != nil {
		return err
	}
	newAgent(machine, wire.NewSession(conn, wire.Agent)).run()
	if machine == wire.MicroVM {
		return unix.Reboot(unix.LINUX_REBOOT_CMD_RESTART) // Firecracker exits on it
	}
	return nil
}

func connect(machine wire.Machine) (io.ReadWriteCloser, error) {
	switch machine {
	case wire.Sentry, wire.Namespaces:
		return stdio{os.Stdin, os.Stdout}, nil
	case wire.MicroVM:
		fd, err := unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err == nil {
			err = unix.Connect(fd, &unix.SockaddrVM{CID: unix.VMADDR_CID_HOST, Port: wire.VsockPort})
		}
		if err == nil {
			err = unix.SetNonblock(fd, true)
		}
		if err != nil {
			return nil, fmt.Errorf("dial the host over vsock: %w", err)
		}
		return os.NewFile(uintptr(fd), "vsock"), nil
	}
	return nil, fmt.Errorf("%q is not a kind of machine", machine)
}

type stdio struct {
	io.Reader
	io.WriteCloser
}
