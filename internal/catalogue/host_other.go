//go:build !linux

package catalogue

import "syscall"

func boundSilence(_, _ string, _ syscall.RawConn) error { return nil }

func freeDisk(string) int64 { return 0 }

func freeMemory() int64 { return 0 }
