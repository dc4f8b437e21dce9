package observe

import (
	"runtime"

	"golang.org/x/sys/unix"

	"proofcell/guest/wire"
)

// Await is [Tracer.Run] for a process that is not traced. It ends every other
// process of the cell with it, so no further program can be started.
func Await(start func() (pid int, err error)) wire.Exit {
	runtime.LockOSThread()
	main, err := start()
	if err != nil {
		return wire.Exit{Code: 127}
	}
	for {
		var status unix.WaitStatus
		// The agent is process 1, so it inherits the orphans.
		if id, err := unix.Wait4(-1, &status, unix.WALL, nil); id == main || err != nil && err != unix.EINTR {
			_ = unix.Kill(-1, unix.SIGKILL) // there may be none
			return exitOf(status)
		}
	}
}
