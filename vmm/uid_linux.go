package vmm

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"golang.org/x/sys/unix"
)

// Jails take their ids from above the ranges that systemd and useradd hand to
// containers, and below 2^31, which some programs take for negative.
const (
	firstUID = 0x7100_0000
	uidCount = 1 << 24
)

// A lease reserves a number as one VM's uid and gid. It is an abstract socket
// name, which holds across homes and which the kernel frees when we end. The
// number is random, so a clash with another network namespace is unlikely too.
type lease struct {
	uid    int
	socket int
}

func leaseUID() (*lease, error) {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("reserve a uid for the jail: %w", err)
	}
	for range 100 {
		uid := firstUID + rand.IntN(uidCount)
		if err = unix.Bind(socket, &unix.SockaddrUnix{Name: fmt.Sprint("@proofcell/uid/", uid)}); err == nil {
			return &lease{uid, socket}, nil
		}
		if !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	return nil, errors.Join(fmt.Errorf("reserve a uid for the jail: %w", err), unix.Close(socket))
}

func (l *lease) release() error { return unix.Close(l.socket) }
