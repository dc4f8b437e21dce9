package catalogue

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// boundSilence makes a TCP connection fail once sent data goes unacknowledged, which keep-alives do not cover.
func boundSilence(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(fd uintptr) {
		// The option does not exist on a Unix socket, which needs none.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(silence.Milliseconds()))
	})
}
