//go:build !linux

package catalogue

import "syscall"

func boundSilence(_, _ string, _ syscall.RawConn) error { return nil }
